"""Worked solutions as data, put together from the engine's own quantities. `explainer.Explainer` is the way in."""
