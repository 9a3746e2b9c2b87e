# Read by `dagster dev` in this folder. It shares its runs with `bq-assets run` on ./data.
storage:
  sqlite:
    base_dir: data/warehouse/dagster
telemetry:
  enabled: false
nux:
  enabled: false
run_monitoring:
  enabled: true
retention:
  sensor:
    purge_after_days:
      skipped: 1
