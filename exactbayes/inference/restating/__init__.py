"""An answer in another, equal form: in the names that a problem gives its statistics, or as weighted sums."""
