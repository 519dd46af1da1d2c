"""Of elimination, Bayes' rule and questions."""

MOST_VALUES_IN_LARGE_TABLE = 60  # where a table is too large, a law with more values is summed by rule
MOST_SUMS_BY_RULE = 6  # past these, a table that is too large is refused
MOST_REGIONS_IN_SUMS = 200  # the same, for the regions that those sums cut
MOST_REORDERED_INTEGRALS = 3  # among more linked integrals, the first order is kept even if it leaves one standing
MOST_ORDERS_TRIED = 40  # the same, for the orders tried in one elimination
MOST_HELD_VALUES = 500  # a held variable with more stays a symbol in one formula
TERMS_BEFORE_ALGEBRA = 1500  # spent on trying values of a symbol that sets the model's size, before formulas are tried
