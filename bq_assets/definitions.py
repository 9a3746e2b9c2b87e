"""Dagster's entry point. The data directory is BQ_ASSETS_DATA, else ./data."""

from bq_assets.defs.build import build_definitions

defs = build_definitions()
