"""Data files: text, tables and Bayesian networks."""
