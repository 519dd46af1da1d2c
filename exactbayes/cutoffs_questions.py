"""Cut-offs of marking and of summaries. Each comment says what happens past it."""

LUMPED_TAIL_BITS = (10, 30)  # a count's values in tails of 2^-bits are not lumped; if they could matter, it is refused
MOST_LUMPED_RIVALS = 6  # more values of a function of a count that are too close to call are not weighed exactly
