"""Inference on whole vectors and matrices. `matrix_answers.py` is the way in."""
