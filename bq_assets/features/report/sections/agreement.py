"""How the benchmarks agree: each with the rest, with its peers, and in pairs."""

import numpy as np

from bq_assets.features.agreement.compute import ADVISED_MODELS, MIN_Z
from bq_assets.features.agreement.lines import suite_sentences
from bq_assets.features.agreement.requests import agreement_study
from bq_assets.features.agreement.tables import AGREEMENT, Agreement
from bq_assets.features.quality.reader import WarehouseReader
from bq_assets.metrics.cbrc import peer_taus
from bq_assets.warehouse.database import Row
from bq_assets.wording import listing

# The pairs grow with the square of the benchmarks, so the page holds only some of them.
MOST_IN_MATRIX, MOST_PEERS, TWINS_NAMED = 60, 60, 5


class Pairs:
    """The table `agreement_pairs`, as two square arrays in the order of `names`."""

    def __init__(self, reader: WarehouseReader) -> None:
        self.reader, self.names = reader, sorted(reader.quality)
        stored = reader.db.arrow(
            """WITH places AS (SELECT unnest($1::VARCHAR[]) AS name, unnest(range(len($1::VARCHAR[]))) AS place)
            SELECT a.place AS one, b.place AS two, coalesce(tau, 'nan') AS tau, n_models
            FROM agreement_pairs JOIN places a ON a.name = benchmark JOIN places b ON b.name = other""",
            self.names,
        )
        size, cells = (len(self.names),) * 2, (stored["one"].to_numpy(), stored["two"].to_numpy())
        # A pair that is not stored shares -1 models.
        self.tau, self.shared = np.full(size, np.nan), np.full(size, -1)
        self.tau[cells], self.shared[cells] = stored["tau"].to_numpy(), stored["n_models"].to_numpy()

    def agreement(self) -> Row:
        """What `agree` prints, with the best first, and the matrix of those that agree least."""
        rows = self.reader.db.read(AGREEMENT, "ORDER BY agreement DESC NULLS LAST, benchmark")
        place = {name: index for index, name in enumerate(self.names)}
        is_paired = ~np.isnan(self.tau).all(axis=1)
        paired = [row for row in rows if row.benchmark in place and is_paired[place[row.benchmark]]]
        least = {row.benchmark for row in sorted(paired, key=_least_first)[:MOST_IN_MATRIX]}
        names = [row.benchmark for row in paired if row.benchmark in least]
        cells = np.ix_(*[np.array([place[name] for name in names], int)] * 2)
        return {
            "rows": [
                vars(row) | {"redundant_with": listing(row.redundant_with, TWINS_NAMED) or None}
                for row in rows
            ],
            "min_z": MIN_Z,
            "advised_models": ADVISED_MODELS,
            "sentences": suite_sentences(agreement_study(self.reader), rows) if rows else [],
            "matrix": {
                "names": names,
                "n_paired": len(paired),
                "tau": self.tau[cells].round(3).tolist(),
                "shared": self.shared[cells].tolist(),
            },
        }

    def peers(self) -> dict[str, Row]:
        """By benchmark, the peers that CBRC counts, as (name, τ, shared models), the least alike first.

        Of too many, those in the middle are left out.
        """
        reader, settings = self.reader, self.reader.config.settings.metrics
        samples = [reader.samples[name] for name in self.names]
        domains = np.array([reader.quality[name].domain or "" for name in self.names])
        of_bias = np.array([sample.measures_bias for sample in samples], bool)
        are_peers = (domains[:, None] == domains) & ~np.eye(len(samples), dtype=bool)
        for row, sample in enumerate(samples):
            if sample.parts:
                is_part = np.isin(self.names, sample.parts)
                are_peers[row, is_part] = are_peers[is_part, row] = False
        are_peers &= (self.shared < 0) | (self.shared >= settings.min_shared_models)
        # CBRC asks for fewer shared models than the table does, and has its own rule for measures of bias.
        unstored = are_peers & (np.isnan(self.tau) | of_bias[:, None] | of_bias)
        found = {}
        for row, sample in enumerate(samples):
            taus, shared = np.where(are_peers[row], self.tau[row], np.nan), self.shared[row].copy()
            if columns := np.flatnonzero(unstored[row]).tolist():
                others = peer_taus(sample, [samples[column] for column in columns], settings)
                taus[columns] = np.array([each.tau for each in others], float)
                shared[columns] = [each.shared_models for each in others]
            order = np.argsort(taus, kind="stable")[: (~np.isnan(taus)).sum()].tolist()
            half = MOST_PEERS // 2
            kept = order if len(order) <= MOST_PEERS else order[:half] + order[-half:]
            names = [self.names[column] for column in kept]
            found[sample.name] = {
                "peers": list(zip(names, taus[kept].round(3).tolist(), shared[kept].tolist(), strict=True)),
                "n_peers": len(order),
            }
        return found


def _least_first(row: Agreement) -> tuple[bool, float]:
    return row.agreement is None, row.agreement or 0
