"""Naming a distribution, by fitting each family's own density to it."""
