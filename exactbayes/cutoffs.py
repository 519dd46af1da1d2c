"""Fixed bounds on effort that can change an answer. Each comment says what happens past it.

They count work, never time, so the same problem gets the same answer on any machine. The budgets that a user can raise
are in `limits.py`.
"""

# Algebra, signs and normal forms
# -------------------------------

MOST_EXPANDED_TERMS = 3000  # past it, a polynomial is not multiplied out, and its caller declines or refuses
MOST_RING_ATOMS = 200  # past it, a formula is not read as a polynomial in its parts
HIGHEST_OPENED_POWER = 200  # past it, a power counts as one opaque part
HIGHEST_OPENED_CONSTANT_POWER = 100  # past it, a power that is free of the variable counts as one opaque part
HIGHEST_SQUARE_FREE_DEGREE = 2000  # past it, a polynomial is not factored at all
HIGHEST_FACTORED_DEGREE = 60  # past it, only repeated factors are split off
MOST_FACTORED_TERMS = 600  # past it, only repeated factors are split off

INTERVAL_END_BITS = 4000  # past it, an end of an interval is rounded outwards
DEEPEST_SIGN_PROOF = 4  # past this many nested arguments, a sign stays unknown
MOST_SQUARED_SYMBOLS = 16  # past it, no square is completed to prove a sign
MOST_SIGN_CASES = 50  # past it, the sign of a piecewise formula is not proven case by case
MOST_TANGENT_ATOMS = 6  # past it, no function in a sum is replaced by a line that bounds it
MOST_HOLE_PASSES = 8  # past it, no more facts `!=` make a weak bound strict
MOST_JOINED_LOGS = 4  # past it, a sum of logarithms is not made one to prove its sign
HIGHEST_JOINED_LOG_POWER = 12  # past it, a multiple of a logarithm is not made a power to prove a sign
MOST_SLACK_SUBSTITUTIONS = 6  # past it, no more linear facts are put into a polynomial to prove its sign
MOST_PAIRED_SLACKS = 4  # past it, no more such facts are tried two at a time
MOST_POSITIVITY_WORK = 200_000  # past it, the sign of a polynomial in several atoms stays unknown
HIGHEST_SIGNED_DEGREE = 60  # past it, the sign of a polynomial in one atom stays unknown
MOST_ELIMINATION_PAIRS = 2500  # past it, the linear facts about an atom are dropped, so less is proven
MOST_WITNESS_STEPS = 150  # past it, the search for a point that the facts allow gives up
MOST_STAIRCASE_STEPS = 120  # past it, a floor, ceiling or mod is not split into its steps

LONGEST_GAMMA_SHIFT = 40  # past it, two Γ of symbols that differ by a whole number count as unrelated
LONGEST_NUMERIC_GAMMA_SHIFT = 100_000  # past it, two Γ of numbers that differ by a whole number count as unrelated
LONGEST_RECURRENCE = 120  # past it, no recurrence or finite sum is written out to prove two formulas equal
MOST_SPECIAL_TERMS = 40  # past it, a special function of a symbol is not written as a finite sum
MOST_SYMBOLIC_SPECIAL_TERMS = 7  # past it, one whose parameters hold symbols too is not
MOST_NUMERIC_SPECIAL_TERMS = 60_000  # past it, a special function of numbers is not worked out
MOST_SPECIAL_VALUE_BITS = 3_000_000  # past it, a special function of numbers is not worked out

MOST_COMPARED_VALUES = 200  # past it, two formulas are not compared at each value of a whole symbol
DEEPEST_ISOLATION = 40  # past this many nested rules, a condition counts as unsolved
MOST_HALF_TURNS = 8  # past it, a condition on a sine, cosine or tangent counts as unsolved
MOST_POINTS_TRIED = 2000  # past it, an unsolved condition on a whole variable is refused
HIGHEST_PERIODIC_DEGREE = 12  # past it, the remainders of a polynomial are not listed
HIGHEST_ROOT_DEGREE = 5000  # past it, a polynomial's roots are sought by bisection, which may fail
ROOT_SEARCH_BITS = 192  # roots that this precision cannot tell apart are refused

GROEBNER_LIMITS = (60, 400, 2000)  # past so many polynomials, terms or bits, a basis is left incomplete
MOST_GROEBNER_UNKNOWNS = 14  # past it, no consequences are drawn from nonlinear statements
MOST_PROJECTED_INEQUALITIES = 1500  # past it, bounds that hold symbols are refused
MOST_UNROUNDING_POINTS = 8  # past it, no more points give equations for an answer's rounded decimals
LARGEST_UNROUNDING_EQUATION = 400  # past this many operations it is not solved, so a verdict may be undecided

# Integrals, sums, proven digits and naming
# -----------------------------------------

# The search for a closed form. A rule that declines leaves the next its turn; after the last there is no closed form.
DEEPEST_INNER_INTEGRAL = 8  # a rule that needs an integral or a sum nested more deeply declines
MOST_INNER_INTEGRALS = 1000  # every rule that needs one more integral or sum declines
MOST_SIZE_WITHOUT_RULE = 600  # likewise, once the formulas on which all rules failed have this size in total
MOST_SUBSTITUTIONS = 3  # no further change of variable is tried
MOST_INNER_FUNCTIONS = 3  # the other functions in an integrand are not tried as the new variable
HIGHEST_FACTORED_BASE = 60  # a sum of higher degree is one base of a kernel, unfactored
MOST_LEADING_TERM_STEPS = 4000  # the limit or the convergence at an end is undecided
MOST_LEADING_TERM_CANCELLATIONS = 8  # likewise
LEADING_TERM_STEPS_PER_NODE = 5  # of those steps, what L'Hôpital's rule in a `limit` costs for each node of a formula
SERIES_DEPTHS = (2, 4, 7)  # terms that cancel further than the last of these leave a `limit` to L'Hôpital's rule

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
LARGEST_ODD_INTEGRAND = 300  # with more operations, an integral is not seen to be 0 by symmetry
MOST_CLIMBING_STEPS = 300  # there is no guess at a peak, and so no joint mode
MOST_PEAK_RESTARTS = 8  # no highest point is proven
SPARE_EVALUATIONS = 150_000  # for a number in all; then no digit past the sixth is sought, unless it was asked for
MOST_CORNER_WEDGES = 150  # a corner in which both variables are infinite has no bound yet, or no sharper one
EVALUATIONS_NEAR_ZERO = 150_000  # a quantile that these cannot tell from 0 is refused, since it may be exactly 0

# Naming.
MOST_MIXTURE_PARTS = 8  # a sum of more terms is not named as a mixture
MOST_NAMED_SYMBOLIC_ROWS = 200  # a table with symbols in it gets no name
MOST_TERMS_IN_NAMED_DENSITY = 12  # a density that holds a longer sum, other than a polynomial, fits no family
LONGEST_GAMMA_STRIDE = 50  # Γ(stride × x) does not cancel in the ratio of consecutive masses, so they fit no family

# Writing a model out
# -------------------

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

# Elimination, Bayes' rule and questions
# --------------------------------------

MOST_VALUES_IN_LARGE_TABLE = 60  # where a table is too large, a law with more values is summed by rule
MOST_SUMS_BY_RULE = 6  # past these, a table that is too large is refused
MOST_REGIONS_IN_SUMS = 200  # the same, for the regions that those sums cut
MOST_REORDERED_INTEGRALS = 3  # among more linked integrals, the first order is kept even if it leaves one standing
MOST_ORDERS_TRIED = 40  # the same, for the orders tried in one elimination
MOST_BLOCK_PARAMETERS = 2  # normal variables that depend on more other unknowns are integrated one at a time
MOST_NORMAL_FORMS = 30  # so are those of which the rest of the model needs more linear forms
HIGHEST_ORTHANT_DEGREE = 4  # a higher moment of normal variables on a cone has digits at best
MOST_HELD_VALUES = 500  # a held variable with more stays a symbol in one formula
TERMS_BEFORE_ALGEBRA = 1500  # spent on trying values of a symbol that sets the model's size, before formulas are tried
MOST_CONDITIONS_ON_ATOMS = 24  # where more are needed to keep point masses apart, a summary is refused

# Generating functions
# --------------------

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
MOST_COUNT_CHANCE_TERMS = 200  # a count whose summary needs the chances of more values is refused

# Runs of updates, where a cut-off chooses a route and so changes an answer's form at most
# ----------------------------------------------------------------------------------------

MOST_OBSERVATIONS_APART = 5  # past this, consecutive observations are joined before a question is solved
QUESTIONS_BEFORE_CARRYING = 6  # past this many, each with more data than the last, the posterior is carried forward
MOST_CARRIED_LAWS = 3  # past this many variables with a named law each, the posterior is not carried by name
MOST_CARRIED_CELLS = 20_000  # past this many in the matrix of one step, the posterior is not carried as a table
MOST_DRAWS_STEPPED = 500  # past this many new draws at once, a model with no chain is solved from its prior again

# Removing variables, reading weights, and summaries
# --------------------------------------------------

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
MOST_FUNCTIONS_INVERTED = 40  # likewise, if the mass of the pieces before it holds more values of functions
MOST_BITS_OF_WHOLE_QUANTILE = 1000  # a whole quantile that lies farther out is refused
MOST_DIGAMMA_FRACTIONS = 2000  # past it, digamma functions stay in a slope, whose far roots may go unproven
MOST_TERMS_IN_ENTROPY = 300  # a longer sum has proven digits and no formula
MOST_WHOLE_VALUES_COMPARED = 64  # among more, maxima are found by reasoning, and ties are given as a range
FARTHEST_WHOLE_SOLUTION = 10**60  # the search for a whole solution is refused there
EVALUATIONS_PER_SEARCH_STEP = 20  # what that search pays for a step; out of budget, it is refused
LUMPED_TAIL_BITS = (10, 30)  # a count's values in tails of 2^-bits are not lumped; if they could matter, it is refused
MOST_LUMPED_RIVALS = 6  # more values of a function of a count that are too close to call are not weighed exactly

# Statements about events
# -----------------------

MOST_SPLIT_SYSTEMS = 200  # statements that split into more systems are refused as nonlinear
MOST_GROEBNER_ORDERS = 4  # if no basis in this many orders of the unknowns factors, the equations stay nonlinear
MOST_OPEN_INDEPENDENT_EVENTS = 7  # a product of more open chances, each of which doubles its terms, is refused
MOST_PROJECTED_ATOMS = 256  # bounds with symbols or irrational numbers are refused over more atoms
MOST_PROBED_VALUES = 4  # a formula with more values under nonlinear statements needs linear bounds, or is refused
MOST_PROBED_SYMBOLIC_VALUES = 1  # where the statements hold symbols, one with more values is refused
MOST_EXAMPLE_SEARCHES = 4  # if these find no assignment, it stays undecided whether there is one
MOST_COUNTEREXAMPLE_WORLDS = 16  # under nonlinear statements, a counterexample on more worlds comes without its table
MOST_LINES_FOR_SMALLEST_CLASH = 12  # among more, none of the lines that are named can be spared, but fewer may clash
MOST_CLASHES_TRIED = 300  # the same, for the smaller sets of lines that are tried
MOST_EVENTS_FOR_HINT = 6  # with more, the hint beside a range names no statement
MOST_HINTS_TRIED = 10  # the same, if none of this many statements settles the question

# Stating a problem
# -----------------

MOST_RADICAND_BITS = 3400  # a root of a longer number is refused: sympy's search for square factors would take minutes
LARGEST_ANGLE = 10**1000  # the sine of a larger one is refused: its sign needs as many digits of pi
TRIALS_OF_A_FORMULA = 40  # a user's function that differs from its formula only at further values passes for it
TRIALS_OF_A_RANDOM_FORMULA = 4  # the same, for a formula that is built on the random variable itself
MOST_TRIAL_DIGITS = 3000  # a value at which a user's function would give a longer number is not tried
MOST_TYPED_FLOAT_DIGITS = 12  # a double with more significant digits is refused as a parameter, as having been rounded

# Tables, verdicts, drawing and printing
# --------------------------------------

HEADING_ROWS = 50  # a column's heading further down is not found
NEIGHBOUR_ROWS = 1000  # later rows do not help to tell a decimal mark from a mark of thousands
USUAL_ROWS = 200  # later rows do not count towards what a row of data is like
LONGEST_SUMMARY_LABEL = 40  # characters; a longer text does not mark its row as a summary
MOST_STATISTIC_ROWS = 8  # a lone `Mean` further from the foot of a table is not enough to mark a summary
ROSTER_TOP_ROWS = 10  # further down an answer sheet, a header is known only by its heading for the names

LONGEST_MARKED_ANSWER = 5000  # characters; a longer cell is unreadable
MOST_MARKED_DIGITS = 100_000  # a cell with a longer number is refused
MARKED_CELL_SHARE = 12  # a cell that takes more than the time limit divided by this is undecided

FLOAT_ANSWER_DIGITS = 15  # a decimal this long is taken to come from floating point, and its last digits are ignored
ROUNDING_BITS = 160  # what balls of this precision cannot tell of a rounded answer is undecided
MOST_ROUNDING_BOXES = 200  # past it, whether rounded decimals can reach the exact value is undecided
MOST_SWING_BOXES = 100  # past it, whether rounded decimals change a formula too much is undecided
SWING_SAMPLE_PARTS = 8  # a formula's swing is tried on about this many parts of the support, and on no others
NO_VALUE_WITNESSES = 3  # a claim that is real at so many points is undecided, not wrong for having no value

MOST_MISTAKE_GUESSES = 24  # later variants of one kind of mistake are not tried
MOST_COSTLY_MISTAKE_GUESSES = 3  # the same, where the answer has no closed form
MISTAKE_EVALUATIONS = 100_000  # a mistake whose result needs more for one number is not named
MISTAKE_GUESS_EFFORT = 1200  # a problem's size times the variants of one kind of mistake; later ones are not tried
MOST_UNKNOWNS_WITH_SURDS = 6  # among more, a mistake's square root is rounded, so no exact answer matches it
MOST_MISTAKEN_ESTIMATES = 12  # the joint mle of more variables is not tried as a mistake
MOST_DROPPED_VALUES = 12  # leaving out any later value of a sample is not tried as a mistake

MOST_PLOTTED_VARIABLES = 12  # a question about more is not drawn
MOST_PLOTTED_LABELS = 40  # a distribution of more labels is not drawn
LONGEST_JSON_EXACT = 10_000  # characters; a longer `exact` is null, unless it is asked for in full
