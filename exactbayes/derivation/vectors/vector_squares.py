"""The sum Q of a model's quadratic forms, as one square in the unknown vector and a remainder that is free of it.

For a regression, Q = (y - Xw)ᵀ(y - Xw) + wᵀV⁻¹w becomes (w - mₙ)ᵀVₙ⁻¹(w - mₙ) + R. A sample counts through its mean
and its scatter matrix. Each line is an identity of matrix algebra, so it holds by construction.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import sympy as sp

from exactbayes.calculus.matrices.matrix_notation import Reader
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.vectors.linear_model import LinearModel, NormalFactor
from exactbayes.derivation.vectors.matrix_letters import Letters
from exactbayes.derivation.vectors.matrix_lines import (
    ONE,
    add,
    form,
    inverted,
    less,
    mul,
    outer,
    split,
    total,
    trace,
    transposed,
)
from exactbayes.derivation.work import Calculation, Line, Note, Work
from exactbayes.derivation.written import Minus, meaning
from exactbayes.model.matrices import MatrixSummary
from exactbayes.model.sequences import SLICE_INDEX, Aggregate, Summary


@dataclass
class Squares:
    """Q, and what completing its square leaves. An unknown variance is a common factor, and no part of these."""

    counts: list[sp.Expr]
    """For each normal law, how many times it holds the scale: as a determinant, or once for each entry."""
    terms: list[sp.Expr]
    """Those of Q."""
    splits: list[Work] = field(default_factory=list)
    """The steps that bring a sample to those terms."""
    remainder: sp.Expr = sp.S.Zero
    scatters: list[sp.MatrixExpr] = field(default_factory=list)
    """Under an unknown covariance Σ, the remainder is the trace of Σ⁻¹ times their sum."""
    completed: Completed | None = None


@dataclass(frozen=True)
class Completed:
    """The square in the `vectors`, as a function of the factor in front of it, and their law given the scale."""

    vectors: tuple[sp.Expr, ...]
    size: sp.Expr
    square: Callable[[sp.Expr], sp.Expr]
    volume: sp.Expr
    """The root of the determinant of `cov`."""
    mean: sp.MatrixExpr
    cov: sp.MatrixExpr
    lines: list[Line]
    """From Q to the square and the remainder."""
    afterwards: list[Work] = field(default_factory=list)


@dataclass(frozen=True)
class _Form:
    """(aim - slope w)ᵀ weight (aim - slope w)."""

    aim: sp.MatrixExpr
    slope: sp.MatrixExpr
    weight: sp.MatrixExpr


def squares_of(model: LinearModel, variance: sp.Expr) -> Squares:
    """`variance` is the unknown number that scales every covariance, the unknown covariance matrix, or 1."""
    found, forms, constants = Squares([], []), [], []
    for factor in model.factors:
        weight = _weight(model, factor, variance)
        value, count = factor.value, ONE
        is_linked = model.vector is not None and factor.has(model.vector)
        if factor.ends:
            count = model.letters.number("n", factor.ends[1] - factor.ends[0] + 1)
            value, scatter = _summarized(model.letters, factor, weight, count, is_linked, found.splits)
            constants.append(trace(weight, scatter))
            found.terms.append(constants[-1])
            found.scatters.append(mul(split(weight)[0], scatter))
        name = "d" if factor.ends or factor.value == model.vector or factor is not model.factors[0] else "n"
        found.counts.append(count if variance.is_Matrix else count * model.letters.number(name, sp.S(value.rows)))
        if factor.ends and not is_linked:
            continue
        away, weight = less(value, factor.mean), mul(count, weight)
        found.terms.append(form(away, weight))
        if not is_linked:
            constants.append(found.terms[-1])
            found.scatters.append(mul(split(weight)[0], outer(away)))
        elif value == model.vector:
            forms.append(_Form(factor.mean, sp.Identity(value.rows), weight))
        else:
            slope, offset = model.apart(factor.mean)
            forms.append(_Form(less(value, offset), slope, weight))
    found.remainder = total(*constants)
    if model.vector is not None:
        is_alike = all(one.slope.is_Identity for one in forms) and len({mul(*split(x.weight)[1]) for x in forms}) == 1
        if is_alike and len(forms) <= 2:
            _weighted_mean(model, forms, found, variance)
        elif variance.is_Matrix or not forms:
            raise NotRecorded
        else:
            _regression(model, forms, found)
    return found


def _weight(model: LinearModel, factor: NormalFactor, variance: sp.Expr) -> sp.MatrixExpr:
    """Its precision, less an unknown variance. Nothing else in the law may hold the scale."""
    unknown = variance.free_symbols
    number, matrices = split(factor.precision)
    if variance.is_Matrix:
        if matrices != [inverted(variance)]:
            raise NotRecorded
        is_prior = factor.value == model.vector
        weight = mul(model.letters.number("kappa_0", number) if is_prior else number, *matrices)
        others = sp.Tuple(number, factor.mean)
    else:
        weight = mul(sp.cancel(number * variance), *matrices)
        others = sp.Tuple(weight, factor.mean)
    if unknown & meaning(others).free_symbols or meaning(weight).free_symbols & set(model.components):
        raise NotRecorded
    return weight


def _summarized(
    letters: Letters, factor: NormalFactor, weight: sp.MatrixExpr, count: sp.Expr, is_linked: bool, steps: list[Work]
) -> tuple[sp.MatrixExpr, sp.MatrixExpr]:
    """The centre of a sample, and its scatter about that: the sample's own mean if the law's mean is unknown."""
    assert factor.ends
    ends = (ONE, count) if factor.ends[0] == 1 else factor.ends

    def summed(body: sp.Expr) -> sp.Expr:
        run = Aggregate(Summary.SUM, body, SLICE_INDEX, *ends)
        return MatrixSummary(run) if body.is_Matrix else run

    away, centre = less(factor.value, factor.mean), factor.mean
    if is_linked:
        centre = letters.new(f"{factor.name.name}bar", mul(1 / count, summed(factor.value)))
    scatter = letters.new("S", summed(outer(less(factor.value, centre))))
    lines = [Line(trace(weight, summed(outer(away))), "the trace is cyclic"), Line(trace(weight, scatter))]
    if is_linked:
        parts = total(trace(weight, scatter), form(less(centre, factor.mean), weight, count))
        lines[1] = Line(parts, "deviations from ", centre, " sum to zero")
    steps += [Note(title="Likelihood"), Calculation(summed(form(away, weight)), lines)]
    return centre, scatter


def _regression(model: LinearModel, forms: list[_Form], found: Squares) -> None:
    letters, w = model.letters, model.vector
    assert w is not None
    precision = add(*(mul(transposed(one.slope), one.weight, one.slope) for one in forms))
    pull = add(*(mul(transposed(one.slope), one.weight, one.aim) for one in forms))
    constants = [*(form(one.aim, one.weight) for one in forms), found.remainder]
    if len(forms) == 1:  # least squares
        cov = inverted(precision)
        mean = letters.new(f"{w.name}_hat", mul(cov, pull))
    else:
        cov = letters.new("V_n", inverted(precision))
        mean = letters.new("mu_n" if w.name == "mu" else "m_n", mul(cov, pull))
    saved = form(mean, inverted(cov))
    remainder = found.remainder = letters.new("R", total(*constants, Minus(saved)))

    def square(front: sp.Expr) -> sp.Expr:
        return form(less(w, mean), inverted(cov), front)

    powers = total(form(w, precision), trace(sp.Integer(-2), transposed(w), pull), *constants)
    lines = [Line(powers, "collect powers of ", w), Line(total(square(ONE), remainder), "add and subtract ", saved)]
    size = letters.number("d", sp.S(w.rows))
    simpler = _collapsed(letters, precision, cov, mean, remainder) if len(forms) > 1 else []
    if len(forms) == 1 and forms[0].weight.is_Identity and not found.splits:
        simpler = [
            Note("Here ", mean, " is the least squares estimate, and ", remainder, " the residual sum of squares.")
        ]
    found.completed = Completed((w,), size, square, root_determinant(cov, size), mean, cov, lines, simpler)


def _collapsed(letters: Letters, precision: sp.MatrixExpr, *named: sp.Expr) -> list[Work]:
    """Where the prior's precision is a multiple of the data's, as under a g-prior, the letters have short forms."""
    reader = Reader(letters.signs)
    if (
        len(reader.matrix(precision).terms) > 1
        or letters.is_number(precision)
        or meaning(precision).has(sp.ImmutableMatrix)
    ):
        return []
    short = (Calculation(letter, [Line(letters.simplified(letter))]) for letter in named)
    return [Note("The two precisions are multiples of one matrix, so"), *short]


def _weighted_mean(model: LinearModel, forms: list[_Form], found: Squares, variance: sp.Expr) -> None:
    """The forms differ only in their centres and in the numbers in front of them."""
    letters, w = model.letters, model.vector
    assert w is not None
    weight, numbers = mul(*split(forms[0].weight)[1]), [split(one.weight)[0] for one in forms]
    count, mean, lines = numbers[0], forms[0].aim, []
    if len(forms) == 2:
        count = letters.new("kappa_n", total(*numbers))
        pull = add(*(mul(number, one.aim) for number, one in zip(numbers, forms, strict=True)))
        mean = letters.new("mu_n" if w.name == "mu" else "m_n", mul(1 / count, pull))
        gap, share = less(forms[0].aim, forms[1].aim), numbers[0] * numbers[1] / count
        constants = [*(form(one.aim, one.weight) for one in forms), found.remainder]
        powers = total(form(w, weight, count), trace(-2 * count, transposed(w), weight, mean), *constants)
        found.remainder = total(form(gap, weight, share), found.remainder)
        found.scatters.append(mul(share, outer(gap)))
        completed = total(form(less(w, mean), weight, count), found.remainder)
        lines = [Line(powers, "collect powers of ", w), Line(completed, "add and subtract ", form(mean, weight, count))]

    def square(front: sp.Expr) -> sp.Expr:
        return form(less(w, mean), weight, front * count)

    size = letters.number("d", sp.S(w.rows))
    cov = mul(1 / count, sp.Identity(w.rows) if variance.is_Matrix else inverted(weight))
    volume = count ** (-size / 2) * (ONE if variance.is_Matrix else root_determinant(inverted(weight), size))
    found.completed = Completed((w,), size, square, volume, mean, cov, lines)


def root_determinant(matrix: sp.MatrixExpr, size: sp.Expr) -> sp.Expr:
    number, matrices = split(matrix)
    inner, half = mul(*matrices), sp.S.Half
    root = ONE if inner.is_Identity else sp.Determinant(inner.arg if inner.is_Inverse else inner)
    top, bottom = number.as_numer_denom()
    return top ** (size / 2) * bottom ** (-size / 2) * root ** (-half if inner.is_Inverse else half)
