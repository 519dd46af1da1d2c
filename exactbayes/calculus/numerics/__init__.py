"""Proven digits, signs and roots, by ball arithmetic."""
