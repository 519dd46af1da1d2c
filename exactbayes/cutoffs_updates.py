"""Cut-offs of sequential updates. They choose a route, so they change an answer's form at most."""

MOST_OBSERVATIONS_APART = 5  # past this, consecutive observations are joined before a question is solved
QUESTIONS_BEFORE_CARRYING = 6  # past this many, each with more data than the last, the posterior is carried forward
MOST_CARRIED_LAWS = 3  # past this many variables with a named law each, the posterior is not carried by name
MOST_CARRIED_CELLS = 20_000  # past this many in the matrix of one step, the posterior is not carried as a table
MOST_DRAWS_STEPPED = 500  # past this many new draws at once, a model with no chain is solved from its prior again
