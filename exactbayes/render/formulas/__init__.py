"""One formula, laid out once and printed as text or LaTeX."""
