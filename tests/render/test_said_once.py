"""A handout says each thing once, and gives each letter one meaning."""

import pytest

from exactbayes.cli import main

FLAT = """assume n in {2..oo}
(mu, v) ~ proportional 1/v on (-oo, oo), (0, oo); y[i] ~ Normal(mu, var=v)
s = sd(y[1..n]); observe y[1..n]; find v; find mu"""
GROUPS = "lam[j] ~ Gamma(2, rate=1); y[j, i] ~ Poisson(lam[j]); observe y = [[4, 5], [3]]\n"
NORMAL = "assume t, s > 0; x ~ Normal(0, sd=t); y ~ Normal(x, sd=s); observe y = 1\n"
CAUCHY = "t ~ Uniform(0, 1); y[i] ~ Cauchy(t, 1); observe y = [-2, -1, 0, 1.5, 2.5]\n"
LONG = "x ~ Normal(1/7, var=3/11); y ~ Normal(x, var=1237/1009); observe y = 1013/997; find x"


@pytest.mark.parametrize(
    ("problem", "counts"),
    [
        (FLAT, {"provided that": 1, "from here on": 1, "squared scale": 1}),
        (FLAT.removesuffix("; find mu"), {"provided that": 1, "from here on": 0}),
        (FLAT + "; check n > 2", {"provided that": 2, "from here on": 0}),
        (GROUPS + "find KL(lam[1], prior(lam[1]))", {"(4, 5)": 1, "its prior": 1, r"(f \parallel g)": 1}),
        (NORMAL + "check Var(x) < s^2/2", {"Wrong": 1, "The answer": 0}),
        (CAUCHY + "find derivative(log(likelihood(t)), t)", {"boxed": 1}),
        ("x ~ Gamma(5, rate=1); find normal_approximation(x)", {"is an approximation": 0, r"\ell": 0}),
        ("c[i] ~ draw from {red_ace: 2, other: 3}; find P(c[1] = red_ace)", {r"red}\_": 0, "how many": 1}),
        (LONG, {"parameters are rounded": 1}),
        ("A = [[2, 1], [1, 3]]; find det(A)", {r"\det\begin{pmatrix}": 1}),
    ],
)
def test_how_often_a_page_says(problem, counts, tmp_path):
    (tmp_path / "p.bayes").write_text(problem, "utf-8")
    main(["notes", str(tmp_path / "p.bayes"), "--no-figures", "-o", str(tmp_path / "p.tex")])
    page = (tmp_path / "p.tex").read_text("utf-8").partition(r"\begin{document}")[2]
    assert {words: page.count(words) for words in counts} == counts
