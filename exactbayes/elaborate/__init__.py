"""Checked constructors, which the problem language and Python share.

Each takes sympy values or laws, with the `Site` at which they were written, and gives a value, a law, a variable, an
observation, a statement or a question; or else it refuses with a `Fault`, which that site words in its own syntax.
Nothing here knows a syntax tree or a Python operand, so a problem means the same by either way in.
"""
