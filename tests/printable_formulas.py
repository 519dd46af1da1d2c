"""Random formulas with real values, and a point at which to compare two of them."""

import mpmath
import sympy as sp
from hypothesis import assume
from hypothesis import strategies as st

from exactbayes.calculus.algebra.nodes import Choice, symbol
from exactbayes.calculus.algebra.special_functions import BetaFn, Choose, GammaFn

x, theta, half = symbol("x"), symbol("theta"), sp.S.Half
NAMES = ["x", "theta", "lambda", "N", "B", "e", "e2", "gamma", "rate", "c"]
POINT = {name: sp.Rational(3 + 2 * place, 11) for place, name in enumerate(NAMES)}
leaves = st.sampled_from([*map(symbol, NAMES), sp.pi, sp.E, *map(sp.S, (1, 2, 6, "1/2", "3/4", "5/3"))])
exponents = st.sampled_from([*map(sp.S, (-2, -1, 2, 3, "1/2", "-1/2", "2/3")), x, -x, theta - 1, -symbol("B") - 1])


def grown(parts):
    """Each stays above 0, or is squared, so that every value is real."""
    return st.one_of(
        st.builds(sp.Add, parts, parts),
        st.builds(sp.Mul, parts, parts, parts),
        st.builds(lambda p, q: p / q, parts, parts),
        st.builds(lambda p, q: (p - q) ** 2 + 1, parts, parts),
        st.builds(lambda p, q: sp.Mul(p, q, evaluate=False), parts, parts),
        st.builds(sp.Pow, parts, exponents),
        st.builds(lambda p: sp.exp(-1 / (1 + p)), parts),
        st.builds(lambda p: sp.erfc(1 / (1 + p) / sp.sqrt(2)), parts),
        st.builds(lambda p: GammaFn(1 + 1 / (1 + p)), leaves),
        st.builds(BetaFn, leaves, leaves),
        st.builds(lambda p: Choose(p + 2, 2), leaves),
        st.builds(lambda p, q: Choice(x < theta, p, q), parts, parts),
    )


positives = st.recursive(leaves, grown, max_leaves=6)
expressions = st.builds(lambda p, q, r: p * (q - r), st.sampled_from([1, -1, -2, half]), positives, positives)


def value_of(expression):
    return expression.xreplace({s: POINT[s.name] for s in expression.free_symbols}).evalf(30)


def agree(got, expected):
    assume(expected.is_Float and abs(expected) > 1e-10)
    return mpmath.almosteq(got, expected, 1e-12)
