"""The steps of the main job. They know nothing of Dagster."""
