"""The rules behind `integrate` and `summate`. Each is a small function that declines with None."""
