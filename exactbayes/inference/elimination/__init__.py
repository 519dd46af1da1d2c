"""Summing and integrating a product of factors."""
