"""Between this package's inert nodes and sympy's own."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import sympy as sp

from exactbayes.calculus.algebra.abbreviations import Abbreviation
from exactbayes.calculus.algebra.nodes import Choice, Data, Item, Label, Lookup, Whole, chosen
from exactbayes.calculus.algebra.special_functions import BetaFn, BetaRatio, Choose, GammaFn, LowerGamma, UpperGamma
from exactbayes.calculus.proving.facts import Facts

_TWINS = {GammaFn: sp.gamma, BetaFn: sp.beta, Choose: sp.binomial, LowerGamma: sp.lowergamma, UpperGamma: sp.uppergamma}
_INERT: dict[type, Callable[..., sp.Basic]] = {theirs: ours for ours, theirs in _TWINS.items()} | {
    sp.factorial: lambda n: GammaFn(n + 1),
    sp.RisingFactorial: lambda a, n: GammaFn(n + 1) * Choose(a + n - 1, n),
    sp.FallingFactorial: lambda a, n: GammaFn(n + 1) * Choose(a, n),
    sp.loggamma: lambda a: sp.log(GammaFn(a)),
    sp.betainc_regularized: lambda *args: _beta_share(*args),
    sp.betainc: lambda a, b, low, high: BetaFn(a, b) * _beta_share(a, b, low, high),
    sp.Heaviside: lambda x, middle=sp.S.Half: Choice(x > 0, sp.S.One, Choice(x < 0, sp.S.Zero, middle)),
    sp.KroneckerDelta: lambda i, j: Choice(sp.Eq(i, j), sp.S.One, sp.S.Zero),
}


def plain(expression: sp.Basic, facts: Facts | None = None) -> sp.Basic:
    """With only sympy's own nodes, apart from `Implicit`. Γ(n + 1) is n! where the facts make n whole."""
    known = facts or Facts()

    def convert(node: sp.Basic, args: list[sp.Basic]) -> sp.Basic | None:
        if isinstance(node, Label):
            return sp.Symbol(node.name)
        if isinstance(node, Abbreviation):
            return args[0]
        if isinstance(node, Data):
            return sp.Tuple(*(plain(value, known) for value in node.values))
        if isinstance(node, GammaFn) and known.whole(node.args[0]) and node.args[0].as_coeff_Add()[0] == 1:
            return sp.factorial(args[0] - 1, evaluate=False)
        if node.func in _TWINS:
            return _TWINS[node.func](*args, evaluate=False)
        if isinstance(node, BetaRatio):
            return sp.betainc_regularized(args[0], args[1], 0, args[2])
        if isinstance(node, Choice):
            rest = args[2].args if isinstance(node.args[2], Choice) else [(args[2], True)]
            return sp.Piecewise((args[1], args[0]), *rest, evaluate=False)
        if isinstance(node, Lookup):
            return _selected(*args)
        if isinstance(node, Item) and isinstance(args[0], sp.Tuple):
            return _selected(args[1], range(1, len(args[0]) + 1), args[0])
        if isinstance(node, Item):
            return sp.Indexed(*args)
        return sp.Eq(sp.Mod(args[0], 1, evaluate=False), 0, evaluate=False) if isinstance(node, Whole) else None

    return _mapped(expression, convert, {})


def inert(expression: sp.Basic) -> sp.Basic:
    """The reverse of `plain`. A `Piecewise` is 0 where none of its conditions holds."""

    def convert(node: sp.Basic, args: list[sp.Basic]) -> sp.Basic | None:
        if isinstance(node, sp.functions.elementary.piecewise.ExprCondPair):
            return sp.Tuple(*args)
        if isinstance(node, sp.Piecewise):
            return chosen([*((condition, value) for value, condition in args), (sp.true, sp.S.Zero)])
        if isinstance(node, sp.Eq) and isinstance(args[0], sp.Mod) and args[0].args[1] == 1 and args[1] == 0:
            return Whole(args[0].args[0])
        return _INERT[node.func](*args) if node.func in _INERT else None

    return _mapped(expression, convert, {})


def _mapped(
    node: sp.Basic, convert: Callable[[sp.Basic, list[sp.Basic]], sp.Basic | None], done: dict[sp.Basic, sp.Basic]
) -> sp.Basic:
    """From the leaves up; `convert` gives None for a node that stays."""
    if node not in done:
        args = [_mapped(part, convert, done) for part in node.args]
        found = convert(node, args)
        if found is None and all(new is old or new == old for new, old in zip(args, node.args, strict=True)):
            found = node
        is_function = node.is_Function and isinstance(node, sp.Expr) and not isinstance(node, sp.hyper)
        if found is None and (is_function or node.is_Relational):
            found = node.func(*args, evaluate=False)
        done[node] = node.func(*args) if found is None else found
    return done[node]


def _selected(key: sp.Expr, keys: Iterable[sp.Expr | int], values: sp.Tuple) -> sp.Expr:
    pairs = ((value, sp.Eq(key, each, evaluate=False)) for each, value in zip(keys, values, strict=True))
    return sp.Piecewise(*pairs, evaluate=False)


def _beta_share(a: sp.Expr, b: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    if high == 1 and low != 0:
        return BetaRatio(b, a, 1 - low)
    return BetaRatio(a, b, high) - (BetaRatio(a, b, low) if low != 0 else 0)
