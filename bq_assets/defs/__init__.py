"""The wiring that shows and runs the pipeline in Dagster."""
