"""What must be said wherever suspects are shown."""

from bq_assets.features.items.subjects import Cluster

# `python -m perf.keys` measures it, and docs/real-results.md has the figures.
PRECISION = (
    "On MMLU, most suspects were sound: experts found a flaw in 32% of them, and a wrong key in 19%. "
    "Your benchmark's shares may be far higher or lower, so read each one before you change it."
)


def cluster_sentence(cluster: Cluster) -> str:
    return (
        f"The subject {cluster.subject} stands out: {cluster.n_suspect:,} of its {cluster.n_items:,} items are "
        f"suspects ({cluster.n_suspect / cluster.n_items:.1%}), against {cluster.elsewhere:.1%} elsewhere."
    )
