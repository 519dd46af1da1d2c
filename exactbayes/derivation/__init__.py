"""Worked solutions as data, put together from the engine's own quantities. `tutor.Tutor` is the way in."""
