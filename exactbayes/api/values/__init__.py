"""Python's, numpy's and sympy's values on their way in and out, and what each object carries with it."""
