"""What the two ways of bounding a formula share: a small vocabulary to rewrite it in, and a walk over its program.

`boundable` rewrites a formula in few functions and without differences that cancel: 1 + erf(z) is erfc(-z), and |z| is
a choice. An `Arithmetic` then passes bounds through it, as plain evaluation passes numbers. `discs` is the arithmetic
that bounds it near a point, and `tails` the one that bounds it all the way to infinity.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Generic, TypeVar

import sympy as sp
from flint import arb

from exactbayes.calculus.algebra.nodes import Choice, fresh
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.numerics.ball_functions import MAYBE, ErfWindow, Rising, Sharper, Square, StudentShare
from exactbayes.calculus.numerics.programs import BallProgram, Instruction
from exactbayes.calculus.numerics.risings import RisingProduct, Risings, rising_product

Value = TypeVar("Value")


class Unbounded(Exception):
    """No bound was found here; a smaller region may have one."""


class Arithmetic(Generic[Value]):
    """Bounds that pass through a program. A step goes to the method that `_RULES` names, or else to `other`."""

    def run(self, program: BallProgram, *inputs: Value, kept: Sequence[dict[int, Any]] = ()) -> Value:
        """The bound of the program's result. Raises `Unbounded` if there is none.

        `kept` holds values from earlier runs, by place: constants, then steps in just the first or the second input.
        A value is a bound, or None where there is none, or the ball of a condition.
        """
        values: list[Any] = list(inputs)
        balls = program.balls()
        for place in range(len(inputs), len(program.nodes)):
            used = program.uses[place]
            known = kept[used] if used < len(kept) else {}
            if place not in known:
                if used:
                    step = program.steps[place - len(inputs) - len(balls)]
                    known[place] = self._try(step, [values[i] for i in step.operands])
                else:
                    known[place] = self._constant(program.nodes[place], balls[place - len(inputs)])
            values.append(known[place])
        if values[program.result] is None:
            raise Unbounded
        return values[program.result]  # type: ignore[no-any-return]

    def _constant(self, node: sp.Basic, ball: arb) -> Any:
        if not isinstance(node, sp.Expr):
            return ball
        return self.constant(node, ball) if ball.is_finite() else None

    def _try(self, step: Instruction, operands: list[Any]) -> Any:
        try:
            return self._apply(step, operands)
        except Unbounded:
            return None  # which does no harm in a branch that is not taken

    def _apply(self, step: Instruction, operands: list[Any]) -> Any:
        node = step.node
        if isinstance(node, Choice):
            truth, then, otherwise = operands
            if isinstance(truth, arb) and truth.is_exact():
                return then if truth == 1 else otherwise
            return None if then is None or otherwise is None else self.either(then, otherwise)
        if isinstance(node, Sharper):
            gap, sharp, plain = operands
            return sharp if gap is not None and sharp is not None and self.sign(gap) > 0 else plain
        if not isinstance(node, sp.Expr):
            return self._truth(step, operands)
        if None in operands:
            return None
        if node.is_Pow:
            return self.power(operands[0], node.exp)
        if node.is_Add and _is_never_negative(node):
            return self.add_sizes(*operands)
        if isinstance(node, Risings):
            return self.risings(operands[0], rising_product(node.args[1]))
        rule = _RULES.get(type(node))
        return getattr(self, rule)(*operands) if rule else self.other(step, operands)

    def _truth(self, step: Instruction, operands: list[Any]) -> arb:
        if step.node.is_Relational:
            side = 0 if operands[0] is None else self.sign(operands[0])
            return step.function(arb(side)) if side else MAYBE
        return step.function(*[truth if isinstance(truth, arb) else MAYBE for truth in operands])

    def constant(self, node: sp.Basic, ball: arb) -> Value:
        raise NotImplementedError

    def sign(self, value: Value) -> int:
        """1 or -1 if that is its sign throughout, and otherwise 0."""
        raise NotImplementedError

    def either(self, one: Value, another: Value) -> Value:
        raise NotImplementedError

    def add(self, *terms: Value) -> Value:
        raise NotImplementedError

    def add_sizes(self, *terms: Value) -> Value:
        """A sum of terms that are known not to be negative."""
        return self.add(*terms)

    def square(self, value: Value) -> Value:
        return self.power(value, sp.Integer(2))

    def power(self, base: Value, exponent: sp.Expr) -> Value:
        raise NotImplementedError

    def risings(self, value: Value, product: RisingProduct) -> Value:
        raise NotImplementedError

    def other(self, step: Instruction, operands: list[Value]) -> Value:
        raise NotImplementedError


_RULES = {
    sp.Add: "add",
    sp.Mul: "multiply",
    sp.exp: "exp",
    sp.log: "log",
    sp.erfc: "erfc",
    ErfWindow: "erf_window",
    GammaFn: "gamma",
    Rising: "rising",
    Square: "square",
}

# Functions that are the integral of their derivative along any real segment on which that is finite.
_SMOOTH = (
    *(sp.atan, sp.asin, sp.acos, sp.asinh, sp.acosh, sp.atanh, sp.erfi, sp.Ei),
    *(LowerGamma, UpperGamma, BetaRatio, StudentShare),
)


@lru_cache(maxsize=4096)
def _is_never_negative(node: sp.Expr) -> bool:
    if node.is_Add or node.is_Mul:
        return all(map(_is_never_negative, node.args))
    if node.is_Pow:
        return bool(node.exp.is_even)
    return bool(node.p > 0) if node.is_Rational else type(node) in (sp.exp, Square)


@lru_cache(maxsize=256)
def derivative_program(node: sp.Basic) -> BallProgram | None:
    """The derivative of a function in its last argument, if it has a simple one and the others are constant."""
    if not isinstance(node, _SMOOTH) or any(parameter.free_symbols for parameter in node.args[:-1]):
        return None
    z = fresh()
    return boundable(node.func(*node.args[:-1], z).fdiff(len(node.args)), [z])


def derivative(node: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """The derivative. sympy's own asks of each part whether it is 0, which takes minutes on a long regression."""
    if x not in node.free_symbols:
        return sp.S.Zero
    if node.is_Add:
        return sp.Add(*(derivative(term, x) for term in node.args))
    if node.is_Mul:
        slopes = ((place, derivative(factor, x)) for place, factor in enumerate(node.args))
        return sp.Add(*(sp.Mul(*node.args[:i], slope, *node.args[i + 1 :]) for i, slope in slopes if slope != 0))
    if node.is_Pow and x not in node.exp.free_symbols:
        return node.exp * node.base ** (node.exp - 1) * derivative(node.base, x)
    if isinstance(node, sp.log):
        return score(node.args[0], x)
    if isinstance(node, sp.exp | sp.erfc):
        return node.fdiff() * derivative(node.args[0], x)
    if isinstance(node, BetaFn | Choose):
        return node * score(_SPELLINGS[type(node)](*node.args), x)
    return node.diff(x)


def score(product: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """The derivative of its logarithm, with a term for each factor."""
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(product) if x in factor.free_symbols)
    terms = (derivative(n * sp.log(base), x) if n.has(x) else n * derivative(base, x) / base for base, n in powers)
    return sp.Add(*terms)


def boundable(expression: sp.Expr, variables: Sequence[sp.Symbol]) -> BallProgram:
    """A program in the small vocabulary, equal to the expression wherever it is finite."""
    return BallProgram(_paired(sp.Mul(*map(_in_few_words, sp.Mul.make_args(expression)))), variables)


@lru_cache(maxsize=2048)
def _in_few_words(factor: sp.Expr) -> sp.Expr:
    """Kept, since the charts of a total and the totals of a mean share most of their factors."""
    return bottom_up(steadied(factor), _basic)


def steadied(expression: sp.Expr) -> sp.Expr:
    """The same function, without the differences that cancel in the tails of the usual likelihoods."""
    return bottom_up(expression, _steady)


def bottom_up(expression: sp.Basic, rule: Callable[[sp.Basic], sp.Basic]) -> sp.Basic:
    """Apply a rule to every part that holds a symbol, innermost first."""
    done: dict[sp.Basic, sp.Basic] = {}

    def visit(node: sp.Basic) -> sp.Basic:
        if not node.args or not node.free_symbols or isinstance(node, sp.Integral | sp.Sum):
            return node
        if node not in done:
            arguments = tuple(map(visit, node.args))
            done[node] = rule(node if arguments == node.args else node.func(*arguments))
        return done[node]

    return visit(expression)


def _steady(node: sp.Basic) -> sp.Basic:
    if node.is_Pow and node.base.is_Rational and node.base < 0:  # real at whole exponents only
        return (-node.base) ** node.exp * sp.cos(sp.pi * node.exp)
    if isinstance(node, sp.exp) and node.exp.is_Add:
        return sp.Mul(*map(sp.exp, node.exp.args))
    if isinstance(node, BetaRatio) and node.args[0] == node.args[1] and node.args[0].is_Rational:
        side = 2 * node.args[2] - 1  # Student's distribution function has w/sqrt(1 + w²) here
        if not side.is_rational_function() and (side**2).is_rational_function():
            return StudentShare(node.args[0], side * sp.sqrt(sp.cancel(1 / (1 - side**2))))
    if not node.is_Add or len(node.args) != 2:
        return node
    number, term = node.as_coeff_Add()
    scale, part = term.as_coeff_Mul()
    if isinstance(part, sp.erf) and abs(number) == abs(scale):
        return number * sp.erfc(-part.args[0] * scale / number, evaluate=False)
    if isinstance(part, sp.erfc) and number == -2 * scale:
        return -scale * sp.erfc(-part.args[0], evaluate=False)
    top, bottom = sp.fraction(part, exact=True)
    if not (number and bottom.is_Add):
        return node
    joined = number * bottom + scale * top  # as in 1 - 1/(1 + z)
    if joined.has(sp.exp) and joined in bottom.args:  # a share of the sum, in a form that is seen to be at most 1
        return 1 / sp.Add(*(part / joined for part in bottom.args))
    return joined / bottom if len(sp.Add.make_args(joined)) < len(bottom.args) else node


def _basic(node: sp.Basic) -> sp.Basic:
    """The node in the small vocabulary."""
    if node.is_Pow and node.exp.free_symbols:
        return sp.exp(node.exp * sp.log(node.base), evaluate=False)
    if node.is_Add and (window := _as_window(node)) is not None:
        return window
    if node.is_Add and (angle := _as_angle(node)) is not None:
        return angle
    if node.is_Add and node.as_coeff_Add()[0] and _is_never_negative(node):
        parts = (part for term in node.args for part in sp.Mul.make_args(term))
        return node.xreplace({part: Square(part.base) for part in parts if part.is_Pow and part.exp == 2})
    if isinstance(node, sp.Piecewise):
        result = sp.nan
        for value, condition in reversed(node.args):
            result = Choice(condition, value, result)
        return result
    if isinstance(node, sp.Min | sp.Max):
        result, *others = node.args
        for other in others:
            result = Choice((sp.Lt if isinstance(node, sp.Min) else sp.Gt)(other, result), other, result)
        return result
    spelling = _SPELLINGS.get(type(node))
    return spelling(*node.args) if spelling else node


def _as_window(terms: sp.Expr) -> sp.Expr | None:
    """The sum as a multiple of one `ErfWindow`, if it is a normal probability of an interval."""
    number, rest = terms.as_coeff_Add()
    parts = [term.as_coeff_Mul() for term in sp.Add.make_args(rest)]
    if len(parts) != 2 or not all(isinstance(part, sp.erfc) for _, part in parts):
        return None
    (scale, first), (other_scale, second) = parts
    if abs(scale) != abs(other_scale) or number + scale + other_scale != 0:
        return None
    low, high = first.args[0], -other_scale / scale * second.args[0]
    middle, half = (sp.factor_terms(sp.expand_mul(part / 2)) for part in (high + low, high - low))
    return scale * ErfWindow(middle, half)


def _as_angle(terms: sp.Expr) -> sp.Expr | None:
    """The sum with one arctangent for where it cancels, if it is a Cauchy probability of a tail or an interval."""
    angles = sorted(terms.atoms(sp.atan), key=sp.default_sort_key)
    weights = [terms.coeff(angle) for angle in angles]
    if not 1 <= len(angles) <= 2 or len(terms.args) != 2 or any(own == 0 or own.free_symbols for own in weights):
        return None
    if len(angles) == 1:
        side = (terms - weights[0] * angles[0]) / (weights[0] * sp.pi / 2)
        if side not in (1, -1):
            return None
        gap = -side * angles[0].args[0]
        return Sharper(gap, side * weights[0] * sp.atan(1 / gap), terms)
    side = -weights[1] / weights[0]
    if side not in (1, -1) or terms != weights[0] * angles[0] + weights[1] * angles[1]:
        return None
    u, v = angles[0].args[0], side * angles[1].args[0]
    return Sharper(1 + u * v, weights[0] * sp.atan(sp.factor_terms(sp.expand_mul(u - v)) / (1 + u * v)), terms)


def _binomial(n: sp.Expr, k: sp.Expr) -> sp.Expr:
    return GammaFn(n + 1) / (GammaFn(k + 1) * GammaFn(n - k + 1))


def _beta(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    return GammaFn(a) * GammaFn(b) / GammaFn(a + b)


_SPELLINGS: dict[type, Callable[..., sp.Expr]] = {
    sp.Abs: lambda z: Choice(sp.Gt(z, 0, evaluate=False), z, -z),
    sp.sign: lambda z: Choice(sp.Gt(z, 0), sp.S.One, Choice(sp.Lt(z, 0), -sp.S.One, sp.S.Zero)),
    sp.tan: lambda z: sp.sin(z) / sp.cos(z),
    sp.cot: lambda z: sp.cos(z) / sp.sin(z),
    sp.sec: lambda z: 1 / sp.cos(z),
    sp.csc: lambda z: 1 / sp.sin(z),
    sp.sinh: lambda z: (sp.exp(z) - sp.exp(-z)) / 2,
    sp.cosh: lambda z: (sp.exp(z) + sp.exp(-z)) / 2,
    sp.tanh: lambda z: 1 - 2 / (sp.exp(2 * z) + 1),
    sp.coth: lambda z: 1 + 2 / (sp.exp(2 * z) - 1),
    sp.sech: lambda z: 2 / (sp.exp(z) + sp.exp(-z)),
    sp.csch: lambda z: 2 / (sp.exp(z) - sp.exp(-z)),
    sp.erf: lambda z: 1 - sp.erfc(z, evaluate=False),
    sp.expint: lambda n, z: z ** (n - 1) * UpperGamma(1 - n, z),
    sp.lowergamma: LowerGamma,
    sp.uppergamma: UpperGamma,
    sp.gamma: GammaFn,
    sp.loggamma: lambda z: sp.log(GammaFn(z)),
    sp.factorial: lambda n: GammaFn(n + 1),
    sp.RisingFactorial: lambda z, n: GammaFn(z + n) / GammaFn(z),
    sp.harmonic: lambda n, order=1: sp.polygamma(0, n + 1) + sp.EulerGamma if order == 1 else sp.harmonic(n, order),
    sp.binomial: _binomial,
    Choose: _binomial,
    sp.beta: _beta,
    BetaFn: _beta,
}


def _paired(expression: sp.Expr) -> sp.Expr:
    """With each Γ(z + d) as Γ(z) times a rising factorial, so that the huge parts of a ratio cancel exactly."""
    shifts: dict[sp.Expr, list[tuple[sp.Expr, sp.Expr]]] = {}
    for gamma in expression.atoms(GammaFn):
        shift, z = sp.expand_mul(gamma.args[0]).as_coeff_Add()
        if z.free_symbols:
            shifts.setdefault(z, []).append((shift, gamma))
    changes = {}
    for group in shifts.values():
        least, first = min(group, key=lambda pair: pair[0])
        z = first.args[0]
        for shift, gamma in group:
            whole, part = divmod(shift - least, 1)
            steps = Risings(z, sp.Tuple((whole, 1))) if whole > 1 else z**whole
            changes[gamma] = first * steps * (Rising(z + whole, part) if part else 1)
    return _gathered(expression.xreplace(changes)) if changes else expression


def _gathered(product: sp.Expr) -> sp.Expr:
    """With the rising factorials of each base as one function above the line, and one below."""
    others = []
    groups: dict[tuple[sp.Expr, int], list[tuple[sp.Expr, sp.Expr]]] = {}
    for factor in sp.Mul.make_args(product):
        base, n = factor.as_base_exp()
        if isinstance(base, Risings) and n.is_Integer:
            z, ((length, _),) = base.args
            groups.setdefault((z, sp.sign(n)), []).append((length, abs(n)))
        else:
            others.append(factor)
    return sp.Mul(*others, *(Risings(z, sp.Tuple(*sorted(pairs))) ** side for (z, side), pairs in groups.items()))
