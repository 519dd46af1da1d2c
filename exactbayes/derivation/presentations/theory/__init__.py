"""Presentations of the questions of a graduate course: information, approximations, limits, chains and risk."""
