"""Asking the engine, and the objects that its answers and verdicts come back as."""
