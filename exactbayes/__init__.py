"""Exact Bayesian inference."""
