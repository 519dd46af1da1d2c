"""Cut-offs of integrals and sums, of proven digits and of naming. Each comment says what happens past it."""

# The search for a closed form. A rule that declines leaves the next its turn; after the last there is no closed form.
DEEPEST_INNER_INTEGRAL = 8  # a rule that needs an integral or a sum nested more deeply declines
MOST_INNER_INTEGRALS = 1000  # every rule that needs one more integral or sum declines
MOST_SIZE_WITHOUT_RULE = 600  # likewise, once the formulas on which all rules failed have this size in total
MOST_SUBSTITUTIONS = 3  # no further change of variable is tried
MOST_INNER_FUNCTIONS = 3  # the other functions in an integrand are not tried as the new variable
HIGHEST_FACTORED_BASE = 60  # a sum of higher degree is one base of a kernel, unfactored
MOST_LEADING_TERM_STEPS = 4000  # the limit or the convergence at an end is undecided
MOST_LEADING_TERM_CANCELLATIONS = 8  # likewise

# Rules for integrals.
SMALL_DEGREE = 24  # a polynomial, a finite sum or a product of waves is not written out term by term
HIGHEST_MOMENT = 30_000  # a kernel's polynomial factor is not expanded, and the rule declines
HIGHEST_MOMENT_WITH_SYMBOLIC_END = 2500  # likewise, where an end is not a rational number
HIGHEST_MOMENT_WITH_SYMBOLS = 60  # likewise, where a coefficient is not
LONGEST_ANTIDERIVATIVE_RECURRENCE = 12  # the value stays a special function, or the rule declines
HIGHEST_PARTIAL_FRACTION = 60  # a rational function of higher degree is not split
HIGHEST_PARTIAL_FRACTION_WITH_SYMBOLS = 8  # likewise, where a coefficient is not a rational number
LARGEST_PARTIAL_FRACTIONS = 600  # a value with symbols and more nodes is dropped, and the rule declines
LARGEST_PARTIAL_FRACTIONS_WITH_PROVISOS = 150  # likewise, where it needs provisos
MOST_EXPONENTIAL_INTEGRALS = 6  # an exponential over more lines is not split: its terms would nearly cancel
FEW_INTEGRAND_TERMS = 12  # a longer sum is split only after all other rules, and a mixture of large kernels never
MOST_INTEGRAND_TERMS = 400  # a product of sums is not multiplied out
HIGHEST_INTEGRAND_EXPANSION = 40  # a polynomial or a ratio of gamma functions is not written out as monomials
MOST_INTEGRAND_LOGARITHMS = 6  # a product of more logarithms is not found by differentiating a parameter
DEEPEST_CANCELLED_POLE = 4  # a pole of this order or more is not integrated by parts
LONGEST_BETA_COMPARISON = 200_000  # P(a > b) for two beta variables is a hypergeometric value, not a finite sum
HIGHEST_INCOMPLETE_BETA = 2500  # an incomplete beta function with whole shapes is not written as a polynomial

# Rules for sums.
MOST_ADDED_TERMS = 2000  # a finite sum that no rule closes stays a sum
MOST_ADDED_TERMS_WITH_SYMBOLS = 200  # likewise, where its terms hold symbols
MOST_SUMMAND_TERMS = 100  # a product of sums is not multiplied out
MOST_SERIES_PARAMETERS = 8  # a term is not read as that of a hypergeometric series
WIDEST_SUMMAND_GAMMA_GAP = 12  # Γ(a + gap)/Γ(a) in a term is not read as a polynomial
LONGEST_TELESCOPE = 100  # two zeta or digamma values further apart do not cancel

# Proven digits.
MOST_PRECISION_FOR_BALL = 8  # times the bits asked for: the ball is returned as wide as it is
MOST_PRECISION_FOR_SIGN = 64  # times the first bits: the sign is undecided
MOST_PRECISION_FOR_DECIMAL = 512  # times the bits asked for: no digits are proven
FARTHEST_TAIL = {1: 10**7, 2: 10**5}  # of log x, by the number of variables: no digits; x^-0.999 at 0 needs 10^5
MOST_TAIL_WEDGES = 40  # a corner in which both variables are infinite has no bound yet
LARGEST_ODD_INTEGRAND = 300  # with more operations, an integral is not seen to be 0 by symmetry
MOST_CLIMBING_STEPS = 300  # there is no guess at a peak, and so no joint mode
MOST_PEAK_RESTARTS = 8  # no highest point is proven

# Naming.
MOST_MIXTURE_PARTS = 8  # a sum of more terms is not named as a mixture
MOST_NAMED_SYMBOLIC_ROWS = 200  # a table with symbols in it gets no name
MOST_TERMS_IN_NAMED_DENSITY = 12  # a density that holds a longer sum, other than a polynomial, fits no family
LONGEST_GAMMA_STRIDE = 50  # Γ(stride × x) does not cancel in the ratio of consecutive masses, so they fit no family
