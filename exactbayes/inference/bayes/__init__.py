"""Bayes' rule: the posterior, and what can be read from its weights."""
