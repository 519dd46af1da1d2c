"""From an expression or a condition to its form, as a book would set it.

The value stays as `tidy` left it. Only what a sympy expression cannot hold is decided here: the order of terms, what
goes below the line, and which numbers are written as typed or rounded. So sympy's `-sqrt(2)*(x - 1)/2` is set as
`(1 - x)/sqrt(2)`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Choice, Data, Implicit, Item, Label, Lookup, Whole
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.numerics import balls
from exactbayes.calculus.proving.domains import is_uncancelled
from exactbayes.inference.restating.shorthands import spelt_out
from exactbayes.model.matrices import Known, SameMatrix
from exactbayes.model.questions import NamedQuestion, Query, Rest
from exactbayes.model.sequences import (
    Aggregate,
    Element,
    GroupElement,
    GroupSymbol,
    Slice,
    Statistic,
    declared_symbol,
)
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.decimals import is_short_decimal, rounded
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.long_numbers import decimal_square, is_long, whole_factors
from exactbayes.render.formulas.matrix_forms import OF_MATRICES, array_form, matrix_form
from exactbayes.render.formulas.normal_cdf import InversePhi, Phi, with_inverse_phi, with_phi
from exactbayes.render.formulas.notation import Notation, renamed
from exactbayes.render.formulas.question_forms import DOTS, phrase, question_form, span_form
from exactbayes.render.formulas.slice_forms import SliceLayout, is_count
from exactbayes.render.formulas.structure import choice_rows, dummy_names, whole_ranges
from exactbayes.render.formulas.symbol_names import is_named_square, name_form
from exactbayes.render.formulas.term_order import (
    Factor,
    SplitProduct,
    as_fraction,
    content,
    is_written,
    ordered_terms,
    over_common_divisor,
)

_CALLS: dict[type, str] = {
    **dict.fromkeys((BetaFn, sp.beta), "B"),
    **dict.fromkeys((Choose, sp.binomial), "choose"),
    LowerGamma: "lowergamma",
    UpperGamma: "uppergamma",
    BetaRatio: "betainc",
    sp.Abs: "abs",
    sp.Min: "min",
    sp.Max: "max",
    sp.ceiling: "ceil",
}


class Layout:
    """To lay out nodes of your own, extend `form`."""

    def __init__(self, notation: Notation) -> None:
        self.notation = notation
        self._dummies: dict[sp.Symbol, str] = {}
        self._slices = SliceLayout(self)
        self._depth = 0

    def whole(self, value: sp.Basic) -> Form:
        """The form of a formula that stands by itself. `form` gives that of a part."""
        if not value.is_Rational:
            self._dummies = dummy_names(value, self.notation.indices)
            if self.notation.statistics and not value.has(Query):
                value = renamed(value, self.notation.statistics)
            value = with_phi(value)
            if value.has(sp.erfinv):  # the language has no name for the inverse of Φ
                return f.Spelt(self.form(value), self.form(with_inverse_phi(value)))
        return self.form(value)

    def form(self, value: sp.Basic) -> Form:
        match value:
            case sp.Rational():
                return self._rational(value)
            case Statistic():
                return self.form(value.definition)
            case sp.Symbol():
                return self._name(value)
            case sp.UnevaluatedExpr():
                return self.form(value.args[0])
            case sp.Add() | sp.Mul() | sp.Pow() if not value.is_Matrix:
                return self._written(value) if is_written(value) else self._arithmetic(value)
            case NamedQuestion():
                return f.Name(value.name)
            case Boolean():
                return self._condition(value)
            case Query():
                return question_form(value, self)
        self._depth += 1
        form = self._node(value) if value.args or isinstance(value, sp.Tuple) else self._leaf(value)
        self._depth -= 1
        return form

    def forms(self, values: Iterable[sp.Basic]) -> tuple[Form, ...]:
        return tuple(map(self.form, values))

    def _varies(self, value: sp.Basic) -> bool:
        known = self.notation.constants
        return any(not (isinstance(x, Statistic) or x in known) for x in _outside_summaries(spelt_out(value)))

    def _numeral(self, number: sp.Rational) -> str | None:
        if number in self.notation.numerals:
            return self.notation.numerals[number]
        if is_long(number, self.notation.longest):
            return rounded(number, self.notation.digits)
        if self.notation.decimals and is_short_decimal(number):
            whole, rest = divmod(number.p * 10**8 // number.q, 10**8)
            return f"{whole}.{rest:08}".rstrip("0")
        return None

    def _rational(self, number: sp.Rational) -> Form:
        form = self._fraction(SplitProduct(number))
        return f.negated(form) if number.p < 0 else form

    def _name(self, symbol: sp.Symbol) -> Form:
        return name_form(self._dummies.get(symbol, symbol.name), names=self.notation.names)

    def _leaf(self, value: sp.Basic) -> Form:
        names = self.notation.names
        match value:
            case Label():
                typed, shown = f.Upright(value.name), f.Upright(self.notation.label(value.name))
                if value.name in names:
                    return f.Spelt(f'"{value.name}"', shown)
                return typed if shown == typed else f.Spelt(typed, shown)
            case Rest():
                return f.Upright("rest")
            case Implicit():
                return f.number(balls.affordable(value, self.notation.digits, is_patient=False).text)
            case Data():
                return f.Group("[", self._shortened(value.values), "]")
            case sp.S.Pi:
                return f.Spelt(self.form(4 * sp.atan(1, evaluate=False)) if "pi" in names else f.Name("pi"), r"\pi")
            case sp.S.Exp1:
                return self._call(sp.exp(1, evaluate=False)) if "e" in names else f.Name("e")
            case sp.S.EulerGamma:
                return f.Spelt(f.Name("euler_gamma"), r"\gamma_{\mathrm{E}}")
            case sp.S.Infinity:
                return f.INFINITY
            case sp.S.NegativeInfinity:
                return f.negated(f.INFINITY)
        return f.Upright(str(value))

    def _shortened(self, values: Sequence[sp.Basic]) -> tuple[Form, ...]:
        if self.notation.longest is None or len(values) <= 12:
            return self.forms(values)
        return *self.forms(values[:6]), DOTS, *self.forms(values[-2:])

    def _node(self, value: sp.Basic) -> Form:
        if isinstance(value, OF_MATRICES):
            return matrix_form(value, self)
        match value:
            case sp.Tuple():
                return array_form(self._shortened(value.args))
            case Element() if isinstance(value.sequence, GroupSymbol):
                return self.form(GroupElement(value.sequence.sequence, value.sequence.group, value.index))
            case Element() | GroupElement():
                return name_form(
                    value.sequence.name, tuple(map(self._slices.index, value.args[1:])), self.notation.names
                )
            case Item():
                name = self.notation.lists.get(value.args[0]) or self.notation.vectors.get(value.args[0])
                items = f.Name(name) if name else self.form(value.args[0])
                return f.Indexed(items, (self._slices.index(value.args[1]),))
            case Lookup():
                key, keys, values = self.form(value.args[0]), self.forms(value.args[1]), self.forms(value.args[2])
                table = f.Group("{", tuple(f.joined(":", *row) for row in zip(keys, values, strict=True)), "}")
                rows = tuple((then, f.joined("=", key, case)) for case, then in zip(keys, values, strict=True))
                return f.Spelt(f.Indexed(table, (key,)), f.CaseRows(rows, None))
            case Choice() if is_uncancelled(value):
                return self.form(value.args[1])
            case Choice() | sp.Piecewise():
                return self._cases(value)
            case Aggregate():
                return self._slices.summary(value)
            case Slice():
                return self._slices.slice(value)
            case sp.Integral() | sp.Sum() | sp.Product():
                self._depth -= 1
                form = self.form(value.function)
                self._depth += 1
                for variable, low, high in map(self.forms, value.limits):
                    form = f.BigOperator(type(value).__name__.lower(), form, (variable, low, high))
                return form
            case Phi() | InversePhi() if value.args[0].is_Rational:  # tables of them are in decimals
                return f.Call(type(value).__name__, Layout(replace(self.notation, decimals=True)).forms(value.args))
            case sp.Mod():
                return f.joined("mod", *self.forms(value.args))
        return self._call(value)

    def _call(self, value: sp.Basic) -> Form:
        first = value.args[0]
        if isinstance(value, GammaFn | sp.gamma):
            if self._is_factorial(first):
                return f.Call("factorial", (self.form(first - 1),))
            return f.Call("Γ" if "gamma" in self.notation.names else "gamma", self.forms(value.args))
        if isinstance(value, sp.betainc_regularized) and value.args[2] == 0:
            return f.Call("betainc", self.forms(value.args[:2] + value.args[3:]))
        arguments = sorted(value.args, key=sp.default_sort_key) if isinstance(value, sp.Min | sp.Max) else value.args
        call = f.Call(_CALLS.get(type(value), type(value).__name__), self.forms(arguments))
        if not isinstance(value, sp.exp):
            return call
        exponent = over_common_divisor(first)
        shown = call.arguments if exponent is first else (self.form(exponent),)
        if "e" in self.notation.names:
            return f.Spelt(call, f.Call("Exp", shown))
        return call if exponent is first else f.Spelt(call, f.Call("exp", shown))

    def _is_factorial(self, argument: sp.Expr) -> bool:
        """Whether its Γ is set as a factorial. Γ(k + 1) is k!, but Γ(a + 1) stays if a need not be whole."""
        if argument.is_Integer:
            return bool(argument > 0)
        constant, terms = argument.as_coeff_add()
        wholes = [term.as_coeff_Mul() for term in terms]
        return bool(constant.is_Integer and constant > 0) and all(
            times.is_Integer and self.notation.is_whole(x) for times, x in wholes
        )

    def _cases(self, value: sp.Expr) -> Form:
        if isinstance(value, Choice) and value.args[1:] == (1, 0):
            condition = self.form(value.args[0])
            return f.Spelt(f.Group("(", (condition,), ")"), f.Call("indicator", (condition,)))
        rows = choice_rows(value) if isinstance(value, Choice) else [pair.args for pair in value.args]
        otherwise = self.form(rows.pop()[0]) if rows[-1][1] is sp.true else None
        return f.CaseRows(tuple((self.form(then), self.form(condition)) for then, condition in rows), otherwise)

    def _condition(self, value: Boolean) -> Form:
        match value:
            case sp.Eq() | sp.Ne() if value.lhs in self.notation.events and value.rhs in (0, 1):
                event = self.form(value.lhs)
                return event if isinstance(value, sp.Eq) == (value.rhs == 1) else f.Not(event)
            case sp.Ne() if declared_symbol(value.lhs) in self.notation.binary and value.rhs in (0, 1):
                return f.joined("=", *self.forms((value.lhs, 1 - value.rhs)))
            case sp.Eq() | sp.Ne() if value.rhs == 0 and is_count(value.lhs):
                return self._slices.quantified(value.lhs, isinstance(value, sp.Eq))
            case sp.Rel():
                if not (value.lhs.free_symbols or value.lhs.has(Query)) and value.rhs.free_symbols:
                    value = value.reversed
                return f.joined(value.rel_op.replace("==", "="), *self.forms(value.args))
            case Known():
                return self.form(value.args[0])
            case SameMatrix():
                return f.joined("=", *self.forms(value.args))
            case Whole():
                return f.joined("in", self.form(value.args[0]), f.Spelt("{-oo..oo}", r"\mathbb{Z}"))
            case sp.Not() if isinstance(value.args[0], Whole):
                return phrase(self.form(value.args[0].args[0]), "is not a whole number")
            case sp.Not():
                return f.Not(self.form(value.args[0]))
            case sp.And():
                return self._all_of(value)
            case sp.Or():
                return self._one_of(value) or f.joined("or", *self.forms(self._in_order(value)))
            case sp.true | sp.false:
                return f.Upright(str(value).lower())
        return self.form(value.to_nnf(simplify=False))

    def _in_order(self, value: Boolean) -> list[Boolean]:
        order = self.notation.order
        return sorted(value.args, key=lambda part: sorted((order.get(x, -1), x.name) for x in part.free_symbols))

    def _all_of(self, value: Boolean) -> Form:
        """In LaTeX, a whole number with its bounds is a member of a set."""
        typed = f.joined("and", *self._conjuncts(self._in_order(value)))
        ranges, rest = whole_ranges(self._in_order(value))
        sets = [f.joined("in", self.form(x), span_form(span, Layout(self.notation))) for x, span in ranges.items()]
        return f.Spelt(typed, f.joined("and", *sets, *self._conjuncts(rest))) if sets else typed

    def _conjuncts(self, rest: list[Boolean]) -> list[Form]:
        """The parts of an `and`, with two bounds on one thing joined in a chain."""
        found: list[Form] = []
        while rest:
            first = rest.pop(0)
            chains = ((low, high) for other in rest for low, high in ((first, other), (other, first)))
            if pair := next((pair for pair in chains if _meet(*pair)), None):
                rest.remove(pair[1] if pair[0] == first else pair[0])
                signs = tuple(bound.rel_op.replace(">", "<") for bound in pair)
                found.append(f.Infix(self.forms((pair[0].lts, pair[0].gts, pair[1].gts)), signs))
            else:
                found.append(self.form(first))
        return found

    def _one_of(self, value: Boolean) -> Form | None:
        if len(value.args) > 2 and all(isinstance(part, sp.Eq) for part in value.args):
            subject, *others = {part.lhs for part in value.args}
            if not others:
                members = sorted((part.rhs for part in value.args), key=lambda x: (x if x.is_Rational else 0, str(x)))
                return f.joined("in", self.form(subject), f.Group("{", self.forms(members), "}"))
        return None

    def _written(self, value: sp.Expr) -> Form:
        """An unevaluated sum, product or power, in its own order and with its own brackets."""
        if value.is_Add:
            return f.Sum(tuple(f.unsigned(self.form(term)) for term in value.args))
        factors = sp.Mul.make_args(value)
        if factors[0] is sp.S.NegativeOne:
            return f.negated(self.form(sp.Mul(*factors[1:], evaluate=False)))
        self._depth += 1
        below = self.forms(factor.base for factor in factors if _is_divisor(factor))
        kept = [factor for factor in factors if not _is_divisor(factor)]
        above = [self._power(x.base, x.exp) if x.is_Pow and is_written(x) else self.form(x) for x in kept]
        self._depth -= 1
        top = f.product(*above, dotted=True)
        return f.Quotient(top, f.product(*below, dotted=True)) if below else top

    def _arithmetic(self, value: sp.Expr) -> Form:
        if self.notation.decimals and (square := decimal_square(value)) is not None:
            return f.Call("sqrt", (self.form(square),))
        pull = not (self.notation.numerals or self.notation.decimals) or all(
            number.q == 1 or not self._numeral(abs(number)) for number in value.atoms(sp.Rational)
        )
        if value.is_Add and not (pull and content(value) != 1):
            return self._sum(value)
        fraction = as_fraction(value, self._varies, pull)
        is_outermost = self._depth == 0
        self._depth += 1
        form = (is_outermost and self._constant_in_front(fraction)) or self._fraction(fraction)
        self._depth -= 1
        return f.negated(form) if fraction.number < 0 else form

    def _sum(self, value: sp.Expr) -> Form:
        return f.Sum(tuple(f.unsigned(self.form(term)) for term in ordered_terms(value, self._varies)))

    def _constant_in_front(self, fraction: SplitProduct) -> Form | None:
        """A density as its normalizing constant times its kernel."""
        if not (fraction.below or fraction.number.q > 1) or any(self._varies(sp.Tuple(*x)) for x in fraction.below):
            return None
        kernel = [factor for factor in fraction.above if self._varies(sp.Tuple(*factor))]
        constant = replace(fraction, above=[factor for factor in fraction.above if factor not in kernel])
        has_exp = any(isinstance(base, sp.exp) for base, _ in kernel)
        if has_exp or (len(kernel) > 1 and (constant.above or abs(constant.number.p) > 1)):
            return f.product(self._fraction(constant), *self._side(kernel))
        return None

    def _fraction(self, fraction: SplitProduct) -> Form:
        number = abs(fraction.number)
        above, below = self._side(fraction.above), self._side(fraction.below)
        if numeral := self._numeral(number):
            above.insert(0, f.Number(numeral))
        else:
            for side, whole in ((above, number.p), (below, number.q)):
                side[:0] = whole_factors(whole, self.notation)
        return f.Quotient(f.product(*above), f.product(*below)) if below else f.product(*above)

    def _side(self, factors: list[Factor]) -> list[Form]:
        """The factors on one side of the line, with their square roots under one sign."""
        roots = [
            base for base, power in factors if power is sp.S.Half and not (self._varies(base) or is_named_square(base))
        ]
        rest = [x for x in factors if x[1] is not sp.S.Half or x[0] not in roots]
        early = sum(1 for x in rest if not (self._varies(sp.Tuple(*x)) or x[0].is_Function))
        forms = [self._power(*factor) for factor in rest]
        if roots:
            forms.insert(early, self._power(sp.Mul(*roots), sp.S.Half))
        return forms

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> Form:
        is_sum = base.is_Add and not is_written(base)
        inner = self._sum(base) if is_sum and exponent.is_Integer else self.form(base)
        if exponent is sp.S.One:
            return inner
        if (
            is_named_square(base)
            and isinstance(inner, f.Power)
            and (exponent == 2 or (exponent.is_Rational and exponent.q == 2))
        ):
            return inner.base if exponent is sp.S.Half else f.Power(inner.base, self.form(2 * exponent))
        if exponent is sp.S.Half:
            return f.Call("sqrt", (inner,))
        return f.Power(inner, self.form(exponent))


def _is_divisor(factor: sp.Expr) -> bool:
    return bool(factor.is_Pow and factor.exp is sp.S.NegativeOne)


def _meet(low: Boolean, high: Boolean) -> bool:
    bounds = (sp.Lt, sp.Le, sp.Gt, sp.Ge)
    return isinstance(low, bounds) and isinstance(high, bounds) and low.gts == high.lts and not low.gts.is_number


def _outside_summaries(value: sp.Basic) -> set[sp.Symbol]:
    """Free symbols, but for those of the data that a summary runs over."""
    if not value.has(Aggregate):
        return set(value.free_symbols)
    return set() if isinstance(value, Aggregate) else set().union(*map(_outside_summaries, value.args))
