"""The text of an answer, with its cases and provisos in order, does not depend on the hash seed."""

import os
import subprocess
import sys

PROBLEMS = [
    "assume a > 0; assume b > 0; x ~ Uniform(0, a); y ~ Uniform(0, b); find P(x < y); find x + y",
    "assume a in Reals; assume b in Reals; assume c in Reals; x ~ Uniform(a, b); y ~ Bernoulli(c); find E(x*y)",
    "assume p in Reals; assume q in Reals; x ~ {1: p, 2: q, 3: 1 - p - q}; find E(x); find Var(x)",
    "assume a > 0; assume b > 0; assume c > 0; x ~ Exponential(rate=1); find P(x > a and x > b and x < c)",
    "assume n in {1..oo}; assume 0 <= p <= 1; x ~ Binomial(n, p); find P(x >= 2); find mode(x)",
    "assume 0 < p < 1; assume 0 < q < 1; x ~ Geometric(p, count=trials); y ~ Poisson(q); find P(x > y)",
    "assume a > 0; x ~ Uniform(-1, 2); y ~ Uniform(0, 1); find abs(x) + y; find E(max(x, y, a))",
    "assume m > 0; n ~ Poisson(m); x ~ Exponential(rate=m); find P(n mod 2 = 0); find E(floor(x))",
    "assume u > 0; assume v > 0; s ~ Pareto(minimum=1, shape=2); x[i] ~ Uniform(0, s); observe x = [u, v]; find s",
    "assume a > 0; assume b > 0; x ~ {a: 1/4, b: 1/4, 1: 1/2}; find x; find median(x)",
    "assume 0 < p < 1; x ~ Bernoulli(p); find solve(P(x = 1) < 1/4 or P(x = 0) > 1/2, p)",
    "assume a > 0; assume b > 0; p ~ Beta(a, b); y[i] ~ Bernoulli(p); find Var(sum(y[1..9])); find E(var(y[1..9]))",
]


def test_two_seeds_give_the_same_text(tmp_path):
    paths = [tmp_path / f"{number}.bayes" for number in range(len(PROBLEMS))]
    for path, problem in zip(paths, PROBLEMS, strict=True):
        path.write_text(problem)

    def text(seed):
        environment = os.environ | {"PYTHONHASHSEED": seed}
        command = [sys.executable, "-m", "exactbayes", "solve", *paths]
        run = subprocess.run(command, env=environment, capture_output=True, check=False)
        assert run.returncode == 0, run.stderr.decode()
        return run.stdout

    assert text("1") == text("2")
