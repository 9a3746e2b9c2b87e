"""One data directory as Dagster knows it: the keys, names and tag that set it apart from another."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import dagster as dg

# On our job's runs and on our op. Its value says which data directory they work on.
DATA_TAG = "bq-assets/data"


@dataclass(frozen=True)
class Monitor:
    root: Path
    prefix: tuple[str, ...] = ()
    # The team's own assets that write the drops.
    upstream: tuple[dg.AssetKey, ...] = ()
    # Whether the schedule and the sensors start switched on.
    is_on: bool = True

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([*self.prefix, asset])

    def name(self, base: str) -> str:
        """The name of a job, op, group, sensor, schedule, resource or set of partitions."""
        return re.sub(r"\W", "_", "_".join([*self.prefix, base]), flags=re.ASCII)

    @cached_property
    def id(self) -> str:
        """The same for a run from the command line and one from Dagster, whatever the prefix."""
        return sha256(os.fsencode(os.path.realpath(self.root))).hexdigest()[:12]

    @property
    def tags(self) -> dict[str, str]:
        return {DATA_TAG: self.id}

    @property
    def sensor_status(self) -> dg.DefaultSensorStatus:
        return dg.DefaultSensorStatus.RUNNING if self.is_on else dg.DefaultSensorStatus.STOPPED

    @property
    def schedule_status(self) -> dg.DefaultScheduleStatus:
        return dg.DefaultScheduleStatus.RUNNING if self.is_on else dg.DefaultScheduleStatus.STOPPED
