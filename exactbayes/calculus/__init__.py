"""Exact algebra, integration and proven digits. This layer knows no probability."""
