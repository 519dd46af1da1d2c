"""Answers with matrices, sums over unknowns, squares and limits, in a book's forms and with its usual slips."""

import pytest
from answer_sheets import judge_of, listed

from exactbayes.render.documents.answer_blocks import answer_blocks, answer_text, printed
from exactbayes.render.documents.blocks import Equation
from exactbayes.render.documents.style import Style
from exactbayes.render.formulas.latex import latex
from exactbayes.render.formulas.plain_text import text

LINE = "X = [[1, 0], [1, 1], [1, 2]]; w ~ MultivariateNormal(zeros(2), cov=identity(2))"
LINE += "; t ~ MultivariateNormal(X @ w, cov=identity(3))"
DESIGN = "assume n, p in {1..oo}; assume a, b, g > 0; assume X in Matrices(n, p); sigma^2 ~ InverseGamma(a, b)"
NOISE = "y ~ MultivariateNormal(X @ w, cov=sigma^2*identity(n)); observe y"
RIDGE = f"{DESIGN}; assume V in PositiveDefinite(p); w ~ MultivariateNormal(zeros(p), cov=sigma^2*V); {NOISE}"
G_PRIOR = f"{DESIGN}; w ~ MultivariateNormal(zeros(p), cov=g*sigma^2*inverse(transpose(X) @ X)); {NOISE}"
ONE_DRAW = "y[i] ~ MultivariateNormal(mu, cov=S); observe y = [[0, 0]]"
VECTORS = "assume N, d in {1..oo}; assume m0 in Vectors(d); assume S0 in PositiveDefinite(d)"
MEAN = f"{VECTORS}; assume S in PositiveDefinite(d); mu ~ MultivariateNormal(m0, cov=S0)"
MEAN += "; x[i] ~ MultivariateNormal(mu, cov=S); observe x[1..N]"
SPREAD = f"{VECTORS}; assume nu > d; Sigma ~ InverseWishart(nu, scale=S0)"
SPREAD += "; x[i] ~ MultivariateNormal(m0, cov=Sigma); observe x[1..N]"
GROUPS = "assume m in {2..oo}; assume k[1..m] in {1..oo}; assume a, b > 0; mu ~ Normal(0, 1)"
GROUPS += "; tau^2 ~ InverseGamma(a, b); sigma^2 ~ InverseGamma(a, b); theta[j] ~ Normal(mu, sd=tau)"
GROUPS += "; y[j, i] ~ Normal(theta[j], sd=sigma); observe y[j, 1..k[j]] for j in 1..m"
LABELS = "assume n in {2..oo}; w ~ Beta(1, 1); c ~ Normal(0, 1); z[i] ~ Bernoulli(w)"
LABELS += "; y[i] ~ Normal(c if z[i] = 1 else 0, 1); observe y[1..n]"
SCHOOLS = "assume m in {2..oo}; assume s[1..m] > 0; assume tau > 0; mu ~ proportional 1 on (-oo, oo)"
SCHOOLS += "; theta[j] ~ Normal(mu, sd=tau); y[j] ~ Normal(theta[j], sd=s[j]); observe y[1..m]"
SLOPE = "assume n in {3..oo}; assume x[1..n] in Reals; (a, b) ~ proportional 1 on (-oo, oo), (-oo, oo)"
SLOPE += "; y[i] ~ Normal(a + b*x[i], 1); xbar = mean(x[1..n]); Sxx = sum((x[1..n] - xbar)^2); observe y[1..n]"
COIN = "assume n in {2..oo}; assume k in {1..n - 1}; p ~ Uniform(0, 1); y ~ Binomial(n, p); observe y = k"
MODELS = "H ~ Uniform{1, 2}; x ~ Binomial(2, H/3); observe x = 2"

ANSWERS = rf"""
@ {LINE}; observe t = [1, 2, 4]
? E(w)
correct [4/5, 19/15]
rounded [0.8, 1.27]
wrong [19/15, 4/5]
wrong 4/5
? Var(w)
correct 1/15*[[6, -3], [-3, 4]]
correct (X'X + identity(2))^-1
correct $\frac{{1}}{{15}}\begin{{bmatrix}} 6 & -3 \\ -3 & 4 \end{{bmatrix}}$
wrong [[6, -3], [-3, 5]]/15
? w
rounded N([4/5, 19/15], cov=[[0.4, -0.2], [-0.2, 0.267]])
correct MultivariateNormal([4/5, 19/15], precision=[[4, 3], [3, 6]])
wrong MultivariateNormal([4/5, 19/15], cov=[[4, 3], [3, 6]])
@ {LINE}; observe t
? E(w)
correct inverse(X'X + identity(2)) X' t
wrong inverse(X'X) X' t
@ {RIDGE}
? E(w)
correct $(X^T X + V^{{-1}})^{{-1}} X^T y$
correct V Xᵀ (identity(n) + X V Xᵀ)⁻¹ y
wrong inverse(X'X + V) X'y
wrong E(w)
wrong y
? sigma^2
correct InverseGamma(a + n/2, b + y' inverse(identity(n) + X V X') y/2)
wrong InverseGamma(a + n/2, b + y'y/2)
? w | sigma^2
correct N(inverse(X'X + V^-1) X'y, precision=(X'X + V^-1)/sigma^2)
wrong N(inverse(X'X + V^-1) X'y, cov=inverse(X'X + V^-1))
wrong MultivariateT(3, inverse(X'X + V^-1) X'y, V)
correct ∝ exp(-((y - X w)'(y - X w) + w' V^-1 w)/(2 sigma^2))
wrong ∝ exp(-(y - X w)'(y - X w)/(2 sigma^2))
@ {G_PRIOR}
? E(w | sigma^2)
correct g/(g + 1) * (X'X)^-1 X'y provided that X has full column rank
wrong (X'X)^-1 X'y
@ {MEAN}
? E(mu)
correct inverse(S0^-1 + N S^-1) (S0^-1 m0 + S^-1 sum(x))
correct m0 + S0 inverse(S0 + S/N) (mean(x) - m0)
wrong inverse(S0^-1 + N S^-1) (S0^-1 m0 + S^-1 mean(x))
@ {SPREAD}
? Sigma
correct InverseWishart(nu + N, scale=S0 + sum((x[1..N] - m0) @ transpose(x[1..N] - m0)))
correct $\operatorname{{InverseWishart}}(\nu + N, S_0 + \sum_{{i=1}}^N (x_i - m_0)(x_i - m_0)^\top)$
wrong InverseWishart(nu + N, scale=S0 + sum(x[1..N] @ transpose(x[1..N])))
@ {GROUPS}
? tau^2 | rest
correct InverseGamma(a + m/2, b + (sum(theta^2) - 2 mu sum(theta) + m mu^2)/2)
correct $\operatorname{{InverseGamma}}(a + m/2, b + \frac12 \sum_j (\theta_j - \mu)^2)$
wrong InverseGamma(a + m/2, b + sum((theta[1..m] - mean(theta[1..m]))^2)/2)
correct ∝ (tau^2)^(-a - m/2 - 1) exp(-(b + sum((theta[1..m] - mu)^2)/2)/tau^2)
? theta[2] | rest
correct N((k[2] mean(y[2, 1..k[2]])/sigma^2 + mu/tau^2)/(k[2]/sigma^2 + 1/tau^2), precision=k[2]/sigma^2 + 1/tau^2)
wrong N((sum(y[1, 1..k[1]])/sigma^2 + mu/tau^2)/(k[2]/sigma^2 + 1/tau^2), precision=k[2]/sigma^2 + 1/tau^2)
? E(1/sigma^2 | rest)
correct (2a + sum(k))/(2b + sum((y[j, i] - theta[j])^2 for i in 1..k[j] for j in 1..m))
correct (2a + sum(k))/(2b + sum(sum(y[j, 1..k[j]]^2) - 2 theta[j] sum(y[j, 1..k[j]]) + k[j] theta[j]^2 for j in 1..m))
wrong (2a + sum(k))/(2b + sum((y[j, i] - mu)^2 for i in 1..k[j] for j in 1..m))
@ {LABELS}
? w | rest
correct Beta(1 + count(z[1..n] = 1), 1 + sum((1 - z)^2))
wrong Beta(1 + sum(z), 1 + n)
? E(c | rest)
correct sum(y[i] if z[i] = 1 else 0 for i in 1..n)/(1 + sum(z^2))
wrong sum(y)/(1 + sum(z))
@ {SCHOOLS}
? E(mu)
correct sum(y/(s^2 + tau^2))/sum(1/(s^2 + tau^2))
correct sum(y/s^2/(1 + tau^2/s^2))/sum(2/(2s^2 + 2tau^2))
wrong sum(y/s^2)/sum(1/s^2)
@ {SLOPE}
? E(b)
correct sum((x - xbar)*y)/Sxx
correct (sum(x*y) - n mean(x) mean(y))/((n - 1) var(x))
wrong sum(x*y)/sum(x^2)
@ (mu, sigma) ~ Jeffreys on (-oo, oo), (0, oo); y[i] ~ Normal(mu, sd=sigma)
? prior(mu, sigma)
correct ∝ 3/sigma^2
wrong ∝ 1/sigma
? information(y[1], mu, sigma)
correct [[1, 0], [0, 2]]/sigma^2
wrong [[2, 0], [0, 1]]/sigma^2
@ {COIN}
? normal_approximation(p)
correct N(k/n, var=k(n - k)/n^3)
wrong N(k/n, sd=k(n - k)/n^3)
? derivative(log(likelihood(p)), p)
correct k/p - (n - k)/(1 - p)
wrong k/p + (n - k)/(1 - p)
@ assume tau > 0; m ~ Normal(0, sd=tau); y ~ Normal(m, 1); observe y = 3
? limit(m, tau, oo)
correct N(3, 1)
wrong N(0, 1)
@ sigma^2 ~ InverseGamma(3, 7)
? sigma
correct 343 exp(-7/sigma^2)/sigma^7 for sigma > 0
wrong ∝ exp(-7/sigma^2)/sigma^8
@ {MEAN}
? E(mu[1] | x[1..N])
wrong (m0 - mean(x[1..N]))[1]
@ assume a > 0; S ~ InverseWishart(4, scale=[[a, 0], [0, 1]])
? mode(S)
correct [[a/7, 0], [0, 1/7]]
wrong [[a/6, 0], [0, 1/7]]
@ S ~ InverseWishart(4, scale=identity(2)); mu ~ MultivariateNormal(zeros(2), cov=identity(2)); {ONE_DRAW}
? S | rest
correct InverseWishart(5, scale=identity(2) + mu @ transpose(mu))
wrong InverseWishart(5, scale=identity(2) + 2*mu @ transpose(mu))
@ {MODELS}
? evidence | H = 1
correct 1/9
wrong 1/18
"""
ROWS = listed(ANSWERS)


@pytest.mark.parametrize(("problem", "question", "answer", "grade"), ROWS, ids=[row[2] for row in ROWS])
def test_verdict(problem, question, answer, grade):
    verdict = judge_of(problem, question).typed(answer)
    assert verdict.grade == grade, answer_text(verdict)
    assert answer_text(verdict, "latex")


@pytest.mark.parametrize(("problem", "question"), dict.fromkeys(row[:2] for row in ROWS), ids=lambda text: text[-30:])
def test_what_is_printed_reads_back(problem, question):
    judge = judge_of(problem, question)
    first, *rest = (block for block in answer_blocks(judge.exercise.right, Style()) if isinstance(block, Equation))
    form, where = first.rights[0][1], [block for block in rest if text(block.left).startswith("where")]
    alone = [] if where else [text(form), f"${latex(form)}$"]
    for typed in (*alone, *(printed([first, *where], output) for output in ("text", "latex"))):
        assert judge.typed(typed).passed, typed
