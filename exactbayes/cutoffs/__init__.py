"""Fixed bounds on effort. Past one, a method declines and another is tried."""
