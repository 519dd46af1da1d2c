"""Cut-offs in stating a problem."""

MOST_RADICAND_BITS = 3400  # a root of a longer number is refused: sympy's search for square factors would take minutes
LARGEST_ANGLE = 10**1000  # the sine of a larger one is refused: its sign needs as many digits of pi
TRIALS_OF_A_FORMULA = 40  # a user's function that differs from its formula only at further values passes for it
TRIALS_OF_A_RANDOM_FORMULA = 4  # the same, for a formula that is built on the random variable itself
MOST_TRIAL_DIGITS = 3000  # a value at which a user's function would give a longer number is not tried
MOST_TYPED_FLOAT_DIGITS = 12  # a double with more significant digits is refused as a parameter, as having been rounded
