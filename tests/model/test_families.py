"""Every family agrees with scipy, has mass 1, and is recognized from its own kernel."""

import pickle

import pytest
import sympy as sp
from catalogue import EXAMPLES, NAMES, R, law, marginal_of, number, piece, x
from scipy import stats

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.calculus.integration.integrals import integrate
from exactbayes.calculus.integration.sums import summate
from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.simplify.tidy import tidy
from exactbayes.calculus.solving.equality import compare
from exactbayes.calculus.solving.regions import branches, slices
from exactbayes.inference.naming.compounds import compound
from exactbayes.inference.naming.fitting import FamilyInstance, blanks
from exactbayes.inference.naming.recognize import normalized, recognize
from exactbayes.model.answers import Marginal, Piece
from exactbayes.model.families import FAMILIES
from exactbayes.model.laws import Named

NOTHING = Facts()
VECTORS = [
    (law("Dirichlet", [2, R(1, 2), 3]), stats.dirichlet([2, 0.5, 3]).pdf, (R(1, 5), R(1, 2), R(3, 10))),
    (law("Multinomial", 4, [R(1, 2), R(1, 5), R(3, 10)]), stats.multinomial(4, [0.5, 0.2, 0.3]).pmf, (2, 0, 2)),
    (
        law("MultivariateNormal", [1, -2], [sp.Tuple(4, 1), sp.Tuple(1, 2)]),
        stats.multivariate_normal([1, -2], [[4, 1], [1, 2]]).pdf,
        (0, 1),
    ),
]
SYMBOLIC = [
    pytest.param(
        FamilyInstance(family, tuple(symbol(each.name) if each.is_Dummy else each for each in blank), (x,)),
        id=family.name,
    )
    for family in FAMILIES.values()
    if not family.size and family.name not in ("Categorical", "Hypergeometric")
    for blank in blanks(family, 1)
]


def mass(formula, variable, span, facts):
    if span.integer:
        return summate(formula, variable, span.low, span.high, facts).value
    parts = (
        integrate(part, variable, each.low, each.high, facts).value
        for cell, part in branches(formula, {variable}, facts)
        for _, each in slices(cell | set(span.conditions(variable)), variable, facts)
    )
    return sp.Add(*parts)


def interior(template):
    """The facts of a family's arguments, without degenerate values such as p = 0."""
    strict = {sp.Ge: sp.Gt, sp.Le: sp.Lt}
    return Facts(tuple(strict.get(each.func, each.func)(*each.args) for each in template.conditions if each.args))


def test_a_law_survives_pickling():
    assert pickle.loads(pickle.dumps(law("Beta", 2, 3))) == law("Beta", 2, 3)


def test_every_family_has_an_example():
    of_matrices = {"MultivariateT", "Wishart", "InverseWishart"}  # in test_matrix_families.py
    assert {*NAMES, *(example.family.name for example, _, _ in VECTORS), *of_matrices} == set(FAMILIES)


@pytest.mark.parametrize(("example", "reference"), EXAMPLES, ids=NAMES)
def test_density_and_support_agree_with_scipy(example, reference):
    (span,) = example.family.support(x, *example.arguments)
    assert (float(span.low), float(span.high)) == reference.support()
    for level in (0.1, 0.5, 0.95):
        point = reference.ppf(level)
        found = number(example.family.density(R(point), *example.arguments))
        assert found == pytest.approx((reference.pmf if span.integer else reference.pdf)(point))


@pytest.mark.parametrize(("example", "reference"), EXAMPLES, ids=NAMES)
def test_is_recognized_and_normalized_from_a_multiple_of_its_density(example, reference):
    marginal = marginal_of(example)
    assert recognize(marginal, NOTHING, example).arguments == example.arguments
    found = normalized(marginal, NOTHING)
    total = sp.Add(*found.atoms.values(), *(mass(each.formula, x, *each.spans, NOTHING) for each in found.pieces))
    assert compare(total, sp.S.One, NOTHING).equal


@pytest.mark.parametrize("template", SYMBOLIC)
def test_has_mass_one_and_is_recognized_whatever_its_arguments(template):
    facts, example = interior(template), Named(template.family, template.arguments)
    assert compare(mass(template.density, x, *template.spans, facts), sp.S.One, facts).equal
    found = recognize(Marginal((x,), pieces=(Piece(5 * template.density, template.spans),)), facts, example)
    assert found.family is template.family
    assert all(compare(*pair, facts).equal for pair in zip(found.arguments, template.arguments, strict=True))


@pytest.mark.parametrize(("example", "reference", "point"), VECTORS, ids=lambda each: getattr(each, "__name__", ""))
def test_vector_families(example, reference, point):
    variables = tuple(symbol(f"x{i}") for i in range(len(point)))
    built = FamilyInstance(example.family, example.arguments, variables)
    found = built.density.xreplace(dict(zip(variables, map(sp.S, point), strict=True)))
    assert number(found) == pytest.approx(reference([float(each) for each in point]))
    total = built.density
    for place, span in reversed(list(enumerate(built.spans))):
        earlier = (c for pair in zip(built.spans[:place], variables, strict=False) for c in pair[0].conditions(pair[1]))
        total = mass(total, variables[place], span, Facts(tuple(earlier)))
    assert tidy(total, NOTHING) == 1
    assert recognize(Marginal(variables, pieces=(Piece(3 * built.density, built.spans),)), NOTHING) == example


@pytest.mark.parametrize(
    ("formula", "low", "high", "name"),
    [
        (sp.S.One, 0, 1, "Uniform"),
        (sp.exp(-3 * x), 0, sp.oo, "Exponential"),
        (x**2 * sp.exp(-x / 2), 0, sp.oo, "ChiSquared"),
        (x**-4 * sp.exp(-2 / x), 0, sp.oo, "InverseGamma"),
        (1 / (x**2 - 2 * x + 5), -sp.oo, sp.oo, "Cauchy"),
        (sp.expand(x**2 * (1 - x) ** 3), 0, 1, "Beta"),
        (x * (1 + x), 0, 1, None),
        (x * (1 - x), 0, R(1, 2), None),
        (sp.exp(-(x**4)), -sp.oo, sp.oo, None),
    ],
    ids=str,
)
def test_the_most_specific_family_is_named(formula, low, high, name):
    found = recognize(Marginal((x,), pieces=(piece(formula, low, high),)), NOTHING)
    assert (found and found.family.name) == name


def test_a_table_that_nearly_fits_has_no_name():
    rows = dict(marginal_of(law("Binomial", 6, R(1, 3))).atoms)
    rows[sp.Integer(6),] *= 2
    assert recognize(Marginal((x,), rows), NOTHING) is None


def test_a_mixture_has_the_weights_of_its_parts():
    found = compound(Marginal((x,), {(sp.S.Zero,): R(1, 2)}, (piece(x**2 + (1 - x) ** 5, 0, 1),)), NOTHING)
    assert [weight for weight, _ in found.parts] == [R(1, 2), R(1, 6), R(1, 3)]
    assert [part for _, part in found.parts[1:]] == [law("Beta", 1, 6), law("Beta", 3, 1)]


@pytest.mark.parametrize(
    "part", [piece(sp.exp(2 * x), 0, 3), piece(2 * sp.exp(-x) - sp.exp(-2 * x), 0, sp.oo)], ids=["growing", "negative"]
)
def test_no_compound_has_an_improper_part_or_a_negative_weight(part):
    assert compound(Marginal((x,), pieces=(part,)), NOTHING) is None


def test_pieces_that_may_be_empty_join_up_to_the_farther_end():
    a, b = symbol("a"), symbol("b")
    found = normalized(Marginal((x,), pieces=(piece(sp.sqrt(x), 0, a), piece(sp.sqrt(x), a, b))), Facts((a > 0, b > 0)))
    assert [each.spans[0].high for each in found.pieces] == [sp.Max(a, b)]
