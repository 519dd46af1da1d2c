"""The objects that a model is written with: variables, sequences, functions, statements and questions."""
