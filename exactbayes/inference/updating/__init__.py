"""Sequential updates: going on from a posterior that is already known."""
