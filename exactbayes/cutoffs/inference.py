"""Of removing variables, reading weights, and summaries."""

MOST_TERMS_ADDED_AT_ONCE = 2000  # a longer sum goes to the rules first, and is refused if it cannot be set up for them
LONGEST_REMAINDER_PERIOD = 100  # a sum with a longer period is not split by remainders
MOST_NESTED_REMAINDERS = 4  # after these splits by remainders, a `mod` is treated as a floor
MOST_NESTED_FLOORS = 3  # a variable under more floors cannot be removed
