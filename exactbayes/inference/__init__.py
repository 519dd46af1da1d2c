"""From a model and its data to answers."""
