"""The manual's Python, for `mypy --strict`. It is checked and never run; an ignore marks a call that must not pass."""

from fractions import Fraction
from typing import assert_type

import exactbayes as eb
from exactbayes import Bernoulli, Binomial, Cases, E, Normal, P, Table, given, iid, rv

post = eb.Uniform(0, 1).update(Bernoulli, [0]).update(lambda p: Binomial(10, p), 7)
assert_type(post, eb.Distribution)
assert_type(post.predictive().truncated(low=0), eb.Distribution)
assert_type(post.steps.latex(digits=6), str)
assert_type(post.check(eb.Beta(2, "1/2")).mistake, str | None)
assert_type(post.plot("coin.png"), eb.Plot)
print(post.mean(), post.interval(Fraction(9, 10)), post.P(lambda p: p > 0.5), post.cdf(0.5))
Table({"fair": 0.5, "trick": 0.5}).update({"fair": 0.25, "trick": 1})
eb.Mixture((0.3, eb.Density(lambda t: 3 * t**2, (0, 1))), (0.7, eb.Point(0.5)))

v = rv("v", eb.InverseGamma(2, 3))
mu = rv("mu", Normal(0, var=v))
y = iid("y", Normal(mu, var=v))
assert_type(2 * eb.exp(mu) / v, eb.Term)
assert_type((mu > 0) & ~(y[1] == 2), eb.Event)
seen = given(y == [1.2, 0.7, 2.1], (y.draws(4, 20) > 12).all(), eb.require(mu < 5))
assert_type(seen[mu | v], eb.Distribution)
assert_type(seen.given(y[:10].sum() == 7), eb.Given)
print(seen.E(y.next), seen.quantile(mu, "90%", given=[v > 1]), seen.argmin(lambda d: E(abs(mu - d)), among=[0, 1]))

spam, victory = eb.events("spam victory")
mail = given(P(spam) == 0.6, P(victory, given=spam) == 0.11, eb.independent(spam, victory))
assert_type(mail.check(P(spam), "3/5"), eb.Verdict)

weather = {"rain": Table({"rain": 0.7, "sun": 0.3}), "sun": Table({"rain": 0.3, "sun": 0.7})}
sky = eb.chain("sky", weather["rain"], lambda before: Cases(before, weather))
iid("umbrella", lambda i: Bernoulli(eb.lookup(sky[i], {"rain": 0.9, "sun": 0.2})))
assert_type(eb.notes(post, eb.solve("coin.bayes"), title="Week 2"), str)
assert_type(eb.mark("coin.bayes", {"first": ["Beta(1, 2)", 0.5, None]}), eb.Marks)

score = iid("score", lambda j, i: Normal(mu * eb.covariates("x", 5)[j], sd=eb.sqrt(v)))
assert_type(given(score[:2, :3])[mu | eb.rest].normal_approximation(), eb.Distribution)
w = rv("w", eb.MultivariateNormal(eb.zeros(2), cov=v * eb.identity(2)))
assert_type(given().check(eb.estimator("size", E(w.T @ w | v)) < 2), eb.Verdict)
print(eb.F(3, 5).kl(eb.Logistic(0, 1)), seen.information(y[:5], mu, v), seen.prior(mu))

Normal(None, sd=1)  # type: ignore[arg-type]
P(3 > 2)  # type: ignore[arg-type]
E([mu, v])  # type: ignore[arg-type]
rv("x", {"a": 1})  # type: ignore[call-overload]
seen.quantile(mu)  # type: ignore[call-arg]
given(0.5)  # type: ignore[arg-type]
