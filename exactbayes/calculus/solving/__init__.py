"""Equations, inequalities, regions and equality."""
