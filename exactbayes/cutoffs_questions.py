"""Cut-offs of marking and of summaries. Each comment says what happens past it."""

LUMPED_TAIL_BITS = (10, 30)  # a count's values in tails of 2^-bits are not lumped; if they could matter, it is refused
MOST_LUMPED_RIVALS = 6  # more values of a function of a count that are too close to call are not weighed exactly

MISTAKE_GUESS_EFFORT = 1200  # a problem's size times the variants of one kind of mistake; later ones are not tried
MOST_UNKNOWNS_WITH_SURDS = 6  # among more, a mistake's square root is rounded, so no exact answer matches it
MOST_MISTAKEN_ESTIMATES = 12  # the joint mle of more variables is not tried as a mistake
