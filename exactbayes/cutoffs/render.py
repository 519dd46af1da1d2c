"""Cut-offs in reading tables, judging answers, drawing and printing."""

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
MOST_DROPPED_VALUES = 12  # leaving out any later value of a sample is not tried as a mistake

MOST_PLOTTED_VARIABLES = 12  # a question about more is not drawn
MOST_PLOTTED_LABELS = 40  # a distribution of more labels is not drawn
LONGEST_JSON_EXACT = 10_000  # characters; a longer `exact` is null, unless it is asked for in full
