"""Full conditionals, and models with a symbolic number of groups: each question is reduced to a small problem."""
