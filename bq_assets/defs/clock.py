"""Waking the schedule and the sensors after the clock has jumped back."""

import dagster as dg

_LEEWAY_SECONDS = 60


def forget_future_ticks(instance: dg.DagsterInstance, names: set[str], now: float) -> None:
    """Dagster lets each of them sleep until the clock has passed its last tick, be that years away."""
    for state in instance.all_instigator_state():
        data = state.instigator_data
        if data is None or state.instigator_name not in names:
            continue
        ahead = {
            name: moment
            for name, moment in data._asdict().items()
            if name.endswith("_timestamp") and moment and moment > now + _LEEWAY_SECONDS
        }
        if ahead:
            # Ticks can only be purged from the oldest on. They are a log, and decide nothing else.
            instance.purge_ticks(state.instigator_origin_id, state.selector_id, max(ahead.values()) + 86_400)
            instance.update_instigator_state(state.with_data(data._replace(**dict.fromkeys(ahead, now))))  # type: ignore[arg-type]
