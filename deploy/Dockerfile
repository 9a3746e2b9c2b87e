# Build it in a clone: docker build -f deploy/Dockerfile -t bq-assets .
FROM python:3.12-slim

# For a cluster: --build-arg EXTRAS=[dask,s3,postgres] --build-arg LOCK=requirements-cluster.lock
ARG EXTRAS=""
ARG LOCK=requirements.lock

WORKDIR /src
COPY pyproject.toml README.md LICENSE requirements.lock requirements-cluster.lock ./
COPY bq_assets bq_assets
# As constraints, the lock pins each version without bringing in the tools for development.
RUN python -m venv /opt/bq-assets \
    && /opt/bq-assets/bin/pip install --no-cache-dir --constraint "$LOCK" ".$EXTRAS"

ENV PATH="/opt/bq-assets/bin:$PATH" BQ_ASSETS_DATA=/data
# A new named volume starts as a copy of this data directory.
RUN useradd --uid 1000 --create-home bq-assets && bq-assets init && chown -R bq-assets: /data
USER 1000
WORKDIR /data
VOLUME /data
EXPOSE 3000

# Docker allows no status but 0 and 1.
HEALTHCHECK --interval=5m --timeout=1m --start-period=10m CMD ["sh", "-c", "bq-assets health --check || exit 1"]
ENTRYPOINT ["bq-assets"]
CMD ["up", "--host", "0.0.0.0"]
