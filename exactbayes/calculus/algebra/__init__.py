"""Expression nodes, exact numbers, polynomials and intervals."""
