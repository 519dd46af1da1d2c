"""A class's answer sheet and its marks."""
