"""Where pure tasks run: parsing a drop, and measuring a benchmark. Only their caller ever writes."""

from bq_assets.workers.pool import Workers, open_workers
from bq_assets.workers.side_processes import SideProcesses

__all__ = ["SideProcesses", "Workers", "open_workers"]
