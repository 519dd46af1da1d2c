"""Modes, quantiles, highest-density regions, entropies, Bayes actions and the solutions of equations."""
