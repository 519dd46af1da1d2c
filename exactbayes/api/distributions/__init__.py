"""Distributions as objects: stated, updated and summarized."""
