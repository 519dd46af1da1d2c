"""Frozen descriptions of problems and answers. Nothing here infers anything."""
