"""From a model with sequences to the finitely many draws that one question needs."""
