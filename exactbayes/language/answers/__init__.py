"""Someone's answer, read as a chain of claims."""
