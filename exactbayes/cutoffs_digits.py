"""Fixed cut-offs of the search for proven digits."""

SPARE_EVALUATIONS = 150_000  # for a number in all; then no digit past the sixth is sought, unless it was asked for
MOST_CORNER_WEDGES = 150  # a corner in which both variables are infinite has no bound yet, or no sharper one
EVALUATIONS_NEAR_ZERO = 150_000  # a quantile that these cannot tell from 0 is refused, since it may be exactly 0
