"""Normal forms, and the arrangement that a book would give a formula."""
