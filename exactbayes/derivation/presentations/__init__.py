"""The ways in which a textbook sets a solution out. Each declines where the trace does not bear it out."""
