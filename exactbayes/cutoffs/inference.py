"""Of removing variables, reading weights, and summaries."""

MOST_TERMS_ADDED_AT_ONCE = 2000  # a longer sum goes to the rules first, and is refused if it cannot be set up for them
LONGEST_REMAINDER_PERIOD = 100  # a sum with a longer period is not split by remainders
MOST_NESTED_REMAINDERS = 4  # after these splits by remainders, a `mod` is treated as a floor
MOST_NESTED_FLOORS = 3  # a variable under more floors cannot be removed
MOST_TERMS_IN_CONSTANT = 300  # a longer sum of irrational numbers has proven digits and no formula
MOST_ROWS_OF_MASS_FUNCTION = 5000  # on more whole numbers it stays a formula, and is no table
HIGHEST_DEGREE_BY_SYMMETRY = 4  # the mean of a higher power of sums needs the law of the sums
MOST_TERMS_OF_URN_SUM = 400  # a longer sum of an urn's draws is not averaged term by term
MOST_MENDED_POINTS = 6  # if a formula fails at more points, provisos leave them out
MOST_SPECIAL_CASES = 24  # further cases that provisos leave out get no answer
MOST_CORNERS_TRIED = 24  # further corners of the symbols' ranges are not tried for a zero
TERMS_PER_SOLVED_MODEL = 10  # what a search pays for each value that it tries; out of budget, it gives up
MOST_EVENTS_FOR_DEPENDENCE = 3  # of each variable; if none of their pairs is dependent, the question is refused
MOST_BRANCHES_IN_SUMMARY = 5  # with more cases, a summary is that of the first, under provisos
MOST_CASES_OF_SUMMARY = 24  # a summary with more is refused
MOST_SUPPOSITIONS = 6  # the same, for the open conditions in one case
HIGHEST_DEGREE_INVERTED = 12  # past it, a quantile has proven digits and no formula
MOST_BITS_OF_WHOLE_QUANTILE = 1000  # a whole quantile that lies farther out is refused
MOST_TERMS_IN_ENTROPY = 300  # a longer sum has proven digits and no formula
MOST_WHOLE_VALUES_COMPARED = 64  # among more, maxima are found by reasoning, and ties are given as a range
FARTHEST_WHOLE_SOLUTION = 10**60  # the search for a whole solution is refused there
EVALUATIONS_PER_SEARCH_STEP = 20  # what that search pays for a step; out of budget, it is refused
