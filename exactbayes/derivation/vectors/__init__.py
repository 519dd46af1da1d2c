"""The algebra of worked solutions in vectors and matrices: normal linear models, and their unknown scales."""
