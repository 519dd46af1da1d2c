"""Worked solutions as data, put together from the engine's own quantities. `explainer.Tutor` is the way in."""
