"""The machinery behind `balls` and `roots`: compiled formulas, bounds on them, and proven quadrature."""
