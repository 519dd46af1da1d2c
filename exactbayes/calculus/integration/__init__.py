"""Definite integrals and sums, by ordered rules."""
