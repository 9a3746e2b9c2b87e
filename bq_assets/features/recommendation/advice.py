"""A recommendation with its findings. Whatever shows one needs this, and not the code that computes it."""

from dataclasses import dataclass

from bq_assets.features.recommendation.tables import Recommendation
from bq_assets.findings import Finding


@dataclass(frozen=True)
class Advice:
    """A recommendation, and all the findings about its benchmark with the one that gives its reason first."""

    recommendation: Recommendation
    findings: list[Finding]

    def explaining(self, metric: str) -> Finding | None:
        """The finding that says what a low value of this metric means here."""
        return next((each for each in self.findings if each.explains == metric), None)
