"""What a name says about a model or a benchmark."""
