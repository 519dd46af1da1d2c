"""Answers, verdicts and worked solutions as blocks, printed as text, LaTeX or Markdown."""
