"""Hidden counts with no upper bound, summed out by their generating functions."""
