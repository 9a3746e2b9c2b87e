load_from:
  - python_module: bq_assets.definitions
