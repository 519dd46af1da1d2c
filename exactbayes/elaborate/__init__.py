"""Checked constructors for laws, data and questions, under both the text language and Python."""
