"""Answers as text, LaTeX, Markdown, JSON and figures."""
