"""Of statements about events."""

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
