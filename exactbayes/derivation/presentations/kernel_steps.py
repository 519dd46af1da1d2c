"""From the factors that hold an unknown to the name of its law: collect powers, complete the square, read it off.

For a normal mean the factors are exp(-n(θ - ȳ)²/(2σ²)) and exp(-(θ - μ₀)²/(2τ²)). The new precision and the new mean
get letters, and two more lines lead to exp(-λₙ(θ - μₙ)²/2). Nothing is shown unless it gives the engine's law.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import sympy as sp

from exactbayes.calculus.proving.facts import Facts
from exactbayes.calculus.solving.equality import same
from exactbayes.derivation.kernels import Kernel, Term, holds, number, opened, shared
from exactbayes.derivation.reading.replay import NotRecorded
from exactbayes.derivation.shapes import is_numerical
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Word, Work
from exactbayes.derivation.written import Minus, Over, Plus, Raised, Slot, Times, carried_out, meaning
from exactbayes.inference.grounding.statistics import raw
from exactbayes.inference.restating.shorthands import shorthand
from exactbayes.model.answers import Distribution
from exactbayes.model.laws import Named

WITH_SHAPES = ("Gamma", "InverseGamma", "Beta")
"""The families whose kernels show a parameter in an exponent, beside a 1."""


def derived(
    stage: Stage,
    left: sp.Expr,
    opening: Sequence[Line],
    factors: Sequence[sp.Expr | Kernel],
    x: sp.Expr,
    law: Named | None,
    facts: Facts,
    subscript: str = "n",
) -> Steps:
    """The chain from `left`, through the `opening` lines and the product of the factors, to the name of the law."""
    kernel = Kernel.product(factors, (x,))
    if law and not kernel.is_like(law.family.density(x, *law.arguments), facts):
        raise NotRecorded
    if not (law and law.family.name == "Normal" and len(kernel.terms) > 1 and not kernel.powers):
        yield Calculation(
            left, [*opening, Line(read_off(stage, kernel, law, facts), "collect powers", proportional=True)]
        )
        yield named(law)
        return
    if opening:
        yield Calculation(left, opening)
    square = Square.of(stage, kernel, x, subscript)
    yield Note("The exponent is quadratic in ", x, ".", title="Complete the square")
    yield from square.definitions
    lines = [
        Line(sp.exp(-square.front * Plus(*square.powers)), "collect powers of ", x, proportional=True),
        Line(sp.exp(-square.term.value), *square.reason, proportional=True),
    ]
    yield Calculation(left, lines)
    restate(stage, law, (square.centre, square.variance), facts)
    yield named(law)


def read_off(stage: Stage, kernel: Kernel, law: Named | None, facts: Facts) -> sp.Expr:
    """A gamma, an inverse gamma or a beta kernel, written so that each parameter stands in one piece."""
    if law is None or law.family.name not in WITH_SHAPES:
        return kernel.written
    is_inverse = law.family.name == "InverseGamma"
    shapes = [-exponent - 1 if is_inverse else exponent + 1 for _, exponent in kernel.powers]
    exponents = (Plus(Minus(shape) if is_inverse else shape, Minus(sp.S.One)) for shape in map(number, shapes))
    kernel = replace(kernel, powers=tuple(zip(dict(kernel.powers), exponents, strict=True)))
    if kernel.terms:
        scale = kernel.variables[0] ** (-1 if is_inverse else 1)
        rates = [term.value / scale for term in kernel.terms]
        rate = (
            Plus(*rates) if any(holds(term.deviation, *stage.model.owners) for term in kernel.terms) else sp.Add(*rates)
        )
        rate = rate if meaning(rate).free_symbols else number(meaning(rate))
        kernel = replace(kernel, terms=(Term(rate, scale),))
        if len(shapes) == 1:
            restate(stage, law, (*shapes, rate), facts)
    return kernel.written


def named(law: Named | None) -> Note:
    """The sentence before the answer."""
    if law is None:
        return Note("Dividing by its total gives the distribution:")
    return Note(f"This is the kernel of {law.family.in_prose}:")


def closing(found: Distribution) -> Note:
    """The sentence after the kernel of a distribution that may have no name."""
    if is_numerical(found):
        return Note("Its normalizing constant has no simple form, and is found numerically.")
    return named(found.law)


def restate(stage: Stage, law: Named, arguments: Sequence[sp.Expr], facts: Facts) -> None:
    """Have the law printed with these arguments, where they are proven to be its own."""
    for own, written in zip(law.arguments, arguments, strict=True):
        if not _is_arithmetic(stage, own) and same(raw(meaning(written)), raw(own), facts):
            stage.restate(own, carried_out(written))


def _is_arithmetic(stage: Stage, value: sp.Expr) -> bool:
    """Whether it is a number, or a formula in one constant such as n. Either says more than a letter does."""
    return len(value.free_symbols) <= 1 and value.free_symbols <= set(stage.model.symbols)


def split(deviations: sp.Expr, size: sp.Expr, mean: sp.Expr, spread: sp.Expr, centre: sp.Expr) -> list[Word]:
    """Why a sample's squared `deviations` from a centre are its `spread` about its own mean, and one square more."""
    parts = Plus(spread, size * Raised(centre - mean, 2))
    return ["The deviations from ", mean, " sum to zero, so ", sp.Eq(deviations, parts, evaluate=False), "."]


def letter(stage: Stage, name: str, written: sp.Expr, definitions: list[Work]) -> sp.Expr:
    """A letter for a compound value. If there are numbers in it, their arithmetic joins the `definitions`."""
    value = meaning(written)
    if value == 0 or written.is_Atom:
        return written
    if value.free_symbols and not written.has(Slot) and (found := stage.letter(name, written)).is_Atom:
        return found
    key = ("worked letter", name, written)
    if known := next((one[-1] for one in stage.memory.shown if one[:-1] == key), None):
        return known
    new = shorthand(
        stage.unused(stage.memory.letters.names_like(name)).name,
        carried_out(written) if value.free_symbols else value,
    )
    stage.memory.shown.add((*key, new))
    stage.reserve(new)
    if value.free_symbols and not written.has(Slot):
        return new  # the explainer defines it
    stage.memory.shown.add(("letter", new))
    worked = [Line(stage.tidy(value))] if _is_arithmetic(stage, value) else []
    definitions.append(Calculation(new, [Line(written), *worked]))
    return new


@dataclass(frozen=True)
class Square:
    """Terms that are quadratic in x, as `front * (precision * (x - centre)**2 + remainder)`."""

    x: sp.Expr
    front: sp.Expr
    given: tuple[sp.Expr, ...]
    """The terms as they were, without the front."""
    precision: sp.Expr
    centre: sp.Expr
    constants: tuple[sp.Expr, ...]
    """What multiplying them out leaves that is free of x."""
    remainder: tuple[sp.Expr, ...]
    definitions: list[Work]

    @staticmethod
    def of(stage: Stage, kernel: Kernel, x: sp.Expr, subscript: str = "n") -> Square:
        terms = kernel.split(x)[0].terms
        squares = [term._replace(deviation=opened(term.deviation)) for term in terms if holds(term.deviation, x)]
        linear = [term.value / x for term in terms if not holds(term.deviation, x)]
        if not squares or holds(sp.Tuple(*linear, *(term.scale for term in squares)), x):
            raise NotRecorded
        front = shared([*(term.weight * term.scale for term in squares), *linear])
        front = front.as_coeff_Mul()[1] / 2
        # Each square is w (c x - m)^2.
        rows = [
            (term.weight * term.scale / front, term.deviation.diff(x), -term.deviation.xreplace({x: sp.S.Zero}))
            for term in squares
        ]
        rows = [(w, -c, -m) if c.could_extract_minus_sign() else (w, c, m) for w, c, m in rows]
        definitions: list[Work] = []
        is_relative = front != sp.S.Half
        total = Plus(*(w * c**2 for w, c, _ in rows))
        precision = letter(stage, f"{'kappa' if is_relative else 'lambda'}_{subscript}", total, definitions)
        pulls = [*(_product(w * c, m) for w, c, m in rows if m != 0), *(-one / (2 * front) for one in linear)]
        mean = Over(Plus(*pulls), precision) if pulls else sp.S.Zero
        is_mu = str(x) == "mu" or not (linear or "mu" in stage.own_names)
        centre = letter(stage, f"{'mu' if is_mu else 'm'}_{subscript}", mean, definitions)
        constants = tuple(w * m**2 for w, _, m in rows if m != 0)
        remainder = (*constants, -precision * centre**2)
        if not linear:  # Lagrange's identity
            pairs = combinations(rows, 2)
            remainder = tuple(v * w / precision * (d * m - c * k) ** 2 for (v, c, m), (w, d, k) in pairs)
        given = tuple(term.value / front for term in terms)
        completed = precision * (x - centre) ** 2 + sp.Add(*remainder)
        if holds(sp.Tuple(precision, centre, *remainder), x) or not same(
            meaning(sp.Add(*given)), meaning(completed), stage.facts
        ):
            raise NotRecorded
        return Square(x, front, given, precision, centre, constants, remainder, definitions)

    @property
    def powers(self) -> list[sp.Expr]:
        cross = [Minus(2 * self.precision * self.centre * self.x)] if self.centre != 0 else []
        return [self.precision * self.x**2, *cross]

    @property
    def reason(self) -> list[Word]:
        return ["add and subtract ", self.precision * self.centre**2] if self.centre != 0 else []

    @property
    def term(self) -> Term:
        deviation = Plus(self.x, Minus(self.centre)) if self.centre != 0 else self.x
        return Term(self.front * self.precision, deviation=deviation)

    @property
    def variance(self) -> sp.Expr:
        return 1 / (2 * self.front * self.precision)

    @property
    def identity(self) -> Calculation:
        """With the remainder kept, as the other unknowns need it."""
        remainder = [one for one in self.remainder if one != 0]
        lines = [
            Line(Plus(*self.powers, *self.constants), "collect powers of ", self.x),
            Line(Plus(self.term.value / self.front, *remainder), *self.reason),
        ]
        return Calculation(Plus(*self.given), lines)


def _product(weight: sp.Expr, value: sp.Expr) -> sp.Expr:
    """With a dot between two numbers."""
    is_plain = weight == 1 or meaning(weight).free_symbols or meaning(value).free_symbols
    return weight * value if is_plain or not weight.is_Atom else Times(weight, value)
