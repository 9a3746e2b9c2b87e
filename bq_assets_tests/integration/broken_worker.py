"""Preloaded into a Dask worker, it makes the reading of any file fatal, as a broken library would."""

import signal

from bq_assets.intake.gate import inspection


def dask_setup(worker):
    inspection.read_file = lambda path, options: signal.raise_signal(signal.SIGKILL)
