"""Fixed bounds on effort for generating functions. Each comment says what happens past it."""

MOST_EXACT_COUNT_WORK = 300_000  # past so many products of short fractions, a count chain has digits and no formula
LONGEST_COUNT_FORMULA = 300  # likewise, past so many parts in its formula
LONGEST_COUNT_POINT = 30  # likewise, once its generating function is needed at a formula of more parts
MOST_COUNT_POINT_BITS = 50_000  # or at a longer fraction
MOST_COUNT_CHAIN_BITS = 10_000  # a weight that this precision cannot tell from 0 is left to the rules for sums
MOST_COUNT_SWITCH_SETTINGS = 2000  # a law that depends on more settings of finite variables is no part of a count chain
MOST_COUNT_PLATE_DRAWS = 2000  # nor is a plate of more observed draws
HIGHEST_COUNT_MULTIPLE = 20  # nor is a law that takes a larger multiple of a count
HIGHEST_DEGREE_BY_TRANSFORM = 60  # the mean of a higher power of sums needs the law of the sums
MOST_COUNT_MIXTURE_WORK = 10**7  # past it, a mixture of rates is left to the rules, which may give only digits
LONGEST_ROOTED_FRACTION = 6000  # past so many bits in a variance, a standard deviation has digits and no formula
