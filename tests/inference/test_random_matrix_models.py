"""Random networks of whole vectors, solved in symbols and compared with numpy's joint covariance at small sizes."""

import numpy as np
import pytest
from matrix_numbers import at, definite, holds, law_at, value_at
from scipy import special, stats
from solving import answers

SIZES = {"n": 3, "p": 2, "1": 1}
A, B, NU = 2.5, 1.5, 5.5


class Network:
    """Each node is a constant, plus slopes times earlier nodes, plus noise. `spread` scales every covariance."""

    def __init__(self, seed, spread):
        self.source = source = np.random.default_rng(seed)
        self.spread = spread
        self.point = {"n": 3, "p": 2, "a": A, "b": B, "nu": NU, "c": 0.7}
        self.lines = ["assume n, p in {2..oo}", "assume a, b, c > 0", "assume nu > p + 3"]
        self.lines += {"known": [], "variance": ["v ~ InverseGamma(a, b)"], "precision": ["t ~ Gamma(a, rate=b)"]}.get(
            spread, []
        )
        if spread == "matrix":
            self.lines.append(f"Sigma ~ InverseWishart(nu, scale={self.symbol('S', 'p')})")
        count = source.integers(2, 6)
        self.sizes = ["p" if spread == "matrix" else source.choice(["n", "p", "p", "1"]) for _ in range(count)]
        self.sizes[0] = "p"
        ends = np.cumsum([0, *(SIZES[size] for size in self.sizes)])
        self.places = [np.arange(ends[k], ends[k + 1]) for k in range(count)]
        slopes, noise, shift = np.zeros((ends[-1],) * 2), np.zeros((ends[-1],) * 2), np.zeros(ends[-1])
        for k, own in enumerate(self.places):
            terms = []
            for parent in range(k):
                if parent == k - 1 or source.random() < 0.4:
                    text, slopes[np.ix_(own, self.places[parent])] = self.slope(k, parent)
                    terms.append(text)
            if not terms or source.random() < 0.4:
                terms.append(self.symbol(f"m{k}", self.sizes[k], "1"))
                shift[own] = self.point[f"m{k}"]
            text, noise[np.ix_(own, own)] = self.noise(k)
            family = "Normal" if self.sizes[k] == "1" else "MultivariateNormal"
            self.lines.append(f"x{k} ~ {family}({' + '.join(terms)}, {text})")
            self.point[f"x{k}"] = source.normal(size=len(own)) if self.sizes[k] != "1" else 0.5
        gain = np.linalg.inv(np.eye(ends[-1]) - slopes)
        self.mean, self.cov = gain @ shift, gain @ noise @ gain.T
        self.asked, *others = source.permutation(count)
        self.seen = sorted(others[: source.integers(1, count)])
        self.lines += [f"observe x{k}" + (" = 0.5" if self.sizes[k] == "1" else "") for k in self.seen]

    def symbol(self, name, rows, columns=None):
        if columns is None:
            kind, self.point[name] = f"PositiveDefinite({rows})", definite(self.source, SIZES[rows])
        elif rows == columns == "1":
            kind, self.point[name] = "Reals", self.source.normal()
        elif columns == "1":
            kind, self.point[name] = f"Vectors({rows})", self.source.normal(size=SIZES[rows])
        else:
            kind, self.point[name] = (
                f"Matrices({rows}, {columns})",
                self.source.normal(size=(SIZES[rows], SIZES[columns])),
            )
        self.lines.append(f"assume {name} in {kind}")
        return name

    def slope(self, child, parent):
        rows, columns, name = self.sizes[child], self.sizes[parent], f"A{child}{parent}"
        if rows == columns and (self.spread == "matrix" or rows == "1" or self.source.random() < 0.6):
            factor = self.source.choice([1, 1, -1, 2])
            return f"({factor})*x{parent}", factor * np.eye(SIZES[rows])
        if rows == "1":
            return f"transpose({self.symbol(name, columns, '1')}) @ x{parent}", self.point[name].reshape(1, -1)
        self.symbol(name, rows, columns)
        return f"{name}{'*' if columns == '1' else ' @ '}x{parent}", self.point[name].reshape(SIZES[rows], -1)

    def noise(self, k):
        size, kind = self.sizes[k], self.source.integers(3)
        if self.spread == "matrix":
            return [("cov=Sigma", np.eye(2)), ("cov=c*Sigma", 0.7 * np.eye(2)), ("cov=Sigma/3", np.eye(2) / 3)][kind]
        factor = {"known": "1", "variance": "v", "precision": "(1/t)"}[self.spread]
        if size == "1":
            return f"var=c*{factor}", 0.7
        if kind == 0:
            return f"cov=c*{factor}*identity({size})", 0.7 * np.eye(SIZES[size])
        name = self.symbol(f"C{k}", size)
        if kind == 1:
            return f"cov={factor}*{name}", self.point[name]
        return f"precision={name}/{factor}", np.linalg.inv(self.point[name])

    def text(self, *questions):
        return "\n".join([*self.lines, *(f"find {question}" for question in questions)])

    def conditioned(self):
        """The asked node's mean and covariance at unit spread, and the data's residual and covariance."""
        own, seen = self.places[self.asked], np.concatenate([self.places[k] for k in self.seen])
        away = np.hstack([self.point[f"x{k}"] for k in self.seen]) - self.mean[seen]
        data = self.cov[np.ix_(seen, seen)]
        gain = self.cov[np.ix_(own, seen)] @ np.linalg.inv(data)
        return self.mean[own] + gain @ away, self.cov[np.ix_(own, own)] - gain @ self.cov[np.ix_(seen, own)], away, data


def expected(network):
    """The degrees of freedom, centre and scale matrix of the asked node, and the evidence."""
    mean, cov, away, data = network.conditioned()
    if network.spread == "known":
        return np.inf, mean, cov, stats.multivariate_normal(cov=data).pdf(away)
    if network.spread != "matrix":
        df = 2 * A + len(away)
        scale = (2 * B + away @ np.linalg.solve(data, away)) / df * cov
        return df, mean, scale, stats.multivariate_t(shape=B / A * data, df=2 * A).pdf(away)
    rows, between, prior = away.reshape(-1, 2), data[::2, ::2], network.point["S"]
    scatter, df = prior + rows.T @ np.linalg.solve(between, rows), NU + len(rows)
    gammas = np.exp(special.multigammaln(df / 2, 2) - special.multigammaln(NU / 2, 2))
    volumes = np.linalg.det(prior) ** (NU / 2) / np.linalg.det(scatter) ** (df / 2) / np.linalg.det(between)
    return df - 1, mean, cov[0, 0] * scatter / (df - 1), gammas * volumes / np.pi ** len(rows)


def check_network(seed, spread):
    network = Network(seed, spread)
    name, point = f"x{network.asked}", network.point
    is_scalar = network.sizes[network.asked] == "1"
    entry = name if is_scalar else f"{name}[2]"
    found = answers(network.text(name, "evidence", f"E({name})", f"Var({name})", f"P({entry} > 1)"))
    law, evidence, mean, variance, chance = found
    df, centre, scale, density = expected(network)
    assert all(holds(answer, point) for answer in found)
    assert value_at(evidence, point) == pytest.approx(density)
    assert np.allclose(value_at(mean, point), centre)
    assert np.allclose(value_at(variance, point), scale / (1 - 2 / df))
    assert value_at(chance, point) == pytest.approx(
        stats.t(df, centre[-1 if is_scalar else 1], scale[(-1, -1) if is_scalar else (1, 1)] ** 0.5).sf(1)
    )
    if not is_scalar:
        family, arguments = law_at(law, point)
        assert family == ("MultivariateNormal" if spread == "known" else "MultivariateT")
        wanted = (centre, scale) if spread == "known" else (df, centre, scale)
        assert all(np.allclose(ours, theirs) for ours, theirs in zip(arguments, wanted, strict=True))
        height = stats.multivariate_t(centre, scale, df).pdf(point[name])
        assert at(law.marginal.pieces[0].formula, point) == pytest.approx(height)
    return found


@pytest.mark.parametrize("spread", ["known", "variance", "precision", "matrix"])
@pytest.mark.parametrize("seed", range(3))
def test_a_random_network_agrees_with_its_joint_covariance(seed, spread):
    check_network(seed, spread)
