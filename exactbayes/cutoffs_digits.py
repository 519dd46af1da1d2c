"""Fixed cut-offs of the search for proven digits."""

SPARE_EVALUATIONS = 150_000  # for the digits past the sixth, unless the user asked for them: fewer are given
MOST_CORNER_WEDGES = 150  # a corner in which both variables are infinite has no bound yet, or no sharper one
