"""Sensors, evaluated as the daemon and the UI's Preview evaluate them."""

from itertools import count

import dagster as dg
from dagster._core.remote_origin import RegisteredCodeLocationOrigin

from bq_assets.defs.build import definitions_for

LOCATION = RegisteredCodeLocationOrigin("bq_assets.definitions")


class Daemon:
    """It keeps each sensor's cursor. As in a code server, each tick opens the instance anew if it needs one."""

    def __init__(self, monitor, instance):
        self.monitor, self.instance, self.cursors, self._ids = monitor, instance, {}, count(1)
        self.restart()

    def restart(self):
        self.repository = definitions_for(self.monitor).get_repository_def()

    def tick(self, sensor):
        result = self._evaluate(sensor, self.cursors.get(sensor), str(next(self._ids)))
        self.cursors[sensor] = result.cursor
        return result

    def preview(self, sensor, cursor=None):
        return self._evaluate(sensor, cursor, None)

    def _evaluate(self, sensor, cursor, tick_id):
        name = self.monitor.name(sensor)
        with dg.SensorEvaluationContext(
            self.instance.get_ref(),
            cursor=cursor,
            log_key=tick_id and [self.repository.name, name, tick_id],
            repository_name=self.repository.name,
            repository_def=self.repository,
            sensor_name=name,
            code_location_origin=LOCATION,
        ) as context:
            return self.repository.get_sensor_def(name).evaluate_tick(context)
