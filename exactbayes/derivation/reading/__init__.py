"""What can be read from a trace, without solving anything."""
