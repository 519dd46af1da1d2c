"""Text to tokens, and tokens to syntax trees."""
