"""Cut-offs in polynomial algebra, proofs of signs, normal forms and the solving of equations."""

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
