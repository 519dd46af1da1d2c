"""Exact algebra of matrices that hold matrix symbols, of numeric or symbolic size."""
