"""Where pure tasks run: parsing a drop, and measuring a benchmark. Only their caller ever writes."""

from bq_assets.workers.pool import Workers, open_workers

__all__ = ["Workers", "open_workers"]
