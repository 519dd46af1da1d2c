"""From each kind of question to its answer."""
