"""The problem language: text to tokens, tokens to trees, trees to calls of `elaborate`."""
