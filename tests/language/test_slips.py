import pytest
from language.reading import last, refusal

SLIPS = {
    "P(C/A) = 0.5": "P(C | A) = 0.5",
    "pr(C) = 0.3": "P(C) = 0.3",
    "find P(A U B)": "find P(A or B)",
    "P(C AND D) = 0.1": "P(C and D) = 0.1",
    "P(has a cold) = 0.01": "P(has_a_cold) = 0.01",
    "P(T+ | A) = 0.9": "P(Tpos | A) = 0.9",
    "P(C) = 1 in 1000": "P(C) = 1/1000",
    "P(C) = 0.3.": "P(C) = 0.3",
    "A and B are independent": "independent A, B",
    "A, B are mutually exclusive": "disjoint A, B",
    "y | theta ~ Binomial(10, theta)": "y ~ Binomial(10, theta)",
    "y[i] ~ iid Poisson(2)": "y[i] ~ Poisson(2)",
    "y[i] ~ Poisson(2) for i in 1..10": "y[i] ~ Poisson(2)",
    "y[i] ~ Poisson(2), i = 1..n": "y[i] ~ Poisson(2)",
    "y ~ density 2y for 0 < y < 1": "y ~ density 2y on [0, 1]",
    "f(y) = 2y": "y ~ density 2y on [0, 1]",
    "y ~ Uniform(1..6)": "y ~ Uniform{1..6}",
    "y ~ Uniform{1, ..., 6}": "y ~ Uniform{1..6}",
    "y ~ Beta(2; 3)": "y ~ Beta(2, 3)",
    "y <- Beta(2, 3)": "y ~ Beta(2, 3)",
    "y ~ {up = 0.5, down = 0.5}": "y ~ {up: 0.5, down: 0.5}",
    "y ~ {up: 0.5 down: 0.5}": "y ~ {up: 0.5, down: 0.5}",
    "if die = red then y ~ Poisson(1)": "y | die = red ~ Poisson(1)",
    "let m = 10  # tosses": "m = 10",
    "observe x = c(1, 0, 1)": "observe x = [1, 0, 1]",
    "observe x = 1, 0, 1": "observe x = [1, 0, 1]",
    "observe x = [1 0 1]": "observe x = [1, 0, 1]",
    "observe sum(x[1:10]) = 7": "observe sum(x[1..10]) = 7",
    "observe x = [1, 0,]": "observe x = [1, 0]",
    "observe 7 heads in 10 tosses": "observe sum(x[1..10]) = 7",
    "find 5 choose 2": "find choose(5, 2)",
    "find 3 x 4": "find 3*4",
    "find 1/log10(p)": "find 1/(log(p)/log(10))",
    "find: theta": "find theta",
    "find the posterior of theta": "find theta",
}


@pytest.mark.parametrize(("typed", "mended"), SLIPS.items())
def test_a_slip_is_mended_into_a_line_that_reads(typed, mended):
    error = refusal(typed)
    assert (error.place.line, error.advice) == (3, f"Write: {mended}")
    assert last(mended).place.line == 3


@pytest.mark.parametrize("line", ["y | A ~ Poisson(2A + rte)", "find P(theta/p > rte)", "m = [1, 2]; find rte"])
def test_another_fault_on_the_line_keeps_its_own_message(line):
    assert refusal(line).cause == "`rte` is not defined"


def test_a_list_of_data_for_one_value_asks_for_an_index():
    assert "`y[i] ~ ...`" in refusal("y ~ Bernoulli(theta); observe y = [1, 0]").advice
