"""Cut-offs in writing a model out."""

# Past this many joint values of a slice's parents, its summary gets no law case by case, and its draws are written out.
MOST_PARENT_SETTINGS = 2000
# Draws with more classes of value than this are written out, not counted by one multinomial.
MOST_COUNTED_CLASSES = 8
# So are draws with more classes than the first, whose counts can fall in more ways than the second.
FEW_COUNTED_CLASSES, MOST_COUNT_COMPOSITIONS = 4, 20_000
# Where a draw's values lie more steps apart than this on average, their sum is not found as a power of a polynomial.
WIDEST_MEAN_VALUE_GAP = 50
# Past this many coefficients, a sum of draws with a piecewise polynomial density is written out.
MOST_SPLINE_COEFFICIENTS = 40_000
# With more kinds of ball than this, each draw from an urn depends on all earlier ones, not on one state.
MOST_URN_KINDS = 20
# A higher power in the body of a sum is not multiplied out, and so becomes a statistic of its own.
HIGHEST_EXPANDED_BODY_POWER = 12
# A sample variance in more symbols than this is not multiplied out, so its mean does not cancel.
MOST_EXPANDED_VARIANCE_SYMBOLS = 4
# A variable with more whole values than this is known by its range alone, so a claim is not tried at each value.
MOST_LISTED_SUPPORT_VALUES = 100
# Only this many symbolic ends are tried as the end of a union of ranges, before constant bounds are used.
MOST_TRIED_HULL_ENDS = 20
