"""The expressions of an answer, which may use only the problem's names and can read no file."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import sympy as sp

from exactbayes import limits
from exactbayes.calculus.algebra.nodes import Label, fresh
from exactbayes.elaborate import arithmetic, linear_algebra, slices
from exactbayes.elaborate.arithmetic import CONSTANTS
from exactbayes.elaborate.coercions import as_number
from exactbayes.elaborate.linear_algebra import is_matrix
from exactbayes.elaborate.names import did_you_mean, listed
from exactbayes.elaborate.scope import Draws, Meaning, Rule, Scope
from exactbayes.errors import ExactBayesError, Limit, UndefinedName
from exactbayes.language.answers import answer_matrices
from exactbayes.language.answers.claims import Numeral
from exactbayes.language.expressions import Resolver
from exactbayes.language.grammar.source import Source
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.question_trees import ASKS
from exactbayes.model.sequences import Aggregate, Element, GroupElement, Summary
from exactbayes.model.squares import square_under

_TRUTH = {"true": "true", "yes": "true", "false": "false", "no": "false", "open": "open"}
_BY_COUNT = {("Gamma", 1): "Γ", ("Γ", 2): "uppergamma", ("gamma", 2): "lowergamma", ("Beta", 2): "B"}
_TOTALS = {"integral": sp.Integral, "sum": sp.Sum, "product": sp.Product}


class AnswerResolver(Resolver):
    def __init__(self, source: Source, scope: Scope) -> None:
        super().__init__(source, scope)
        self.asking = True
        self.figures: dict[str, Numeral] | None = None
        """While a template is read, the decimals that symbols stand for."""
        self.wants_truth = False
        self.variables: tuple[sp.Symbol, ...] = ()
        """Those of the distribution that is asked for."""
        self.lengths: Mapping[sp.Symbol, sp.Expr] = {}

    def value(self, tree: Tree) -> sp.Basic:
        """In the density of `y[next]`, a bare `y` is that draw."""
        if tree.kind == "name" and not self.sweep and isinstance(self.scope.names.get(tree.text), Draws):
            draws = [x for x in self.variables if str(x).startswith(f"{tree.text}[")]
            if len(draws) == 1:
                return draws[0]
        return super().value(tree)

    def made_of(self, operands: Sequence[sp.Expr], value: sp.Expr, head: type | None = None) -> sp.Expr:
        """An answer may cancel as algebra does."""
        return value

    def figure(self, text: str) -> sp.Expr:
        if self.figures is None or not text.isascii():
            return arithmetic.number(text.removesuffix("..."))
        return self.figures.setdefault(text, Numeral.of(text)).symbol

    def _number(self, tree: Tree) -> sp.Expr:
        is_exact = tree.text.isdecimal() or tree.text.replace(" ", "") == "100%"
        return arithmetic.number(tree.text) if is_exact else self.figure(tree.text)

    def _name(self, tree: Tree) -> Meaning:
        name, scope = tree.text, self.scope
        draws = scope.names.get(name)
        if self.sweep and isinstance(draws, Draws | Rule) and _sequence_of(draws) is not None:
            return self._each_draw(tree, draws)
        if self.wants_truth and name.lower() in _TRUTH:
            return Label(_TRUTH[name.lower()])
        if self.defines(name) or name in scope.labels or name in CONSTANTS or name == "evidence":
            return super()._name(tree)
        if name == "data":
            return sp.true
        if name.lower() in ("inf", "infinity"):
            return sp.oo
        alike = [label for label in scope.labels if label.casefold() == name.casefold()]
        if len(alike) == 1:
            return super()._name(replace(tree, text=alike[0]))
        raise self._unknown(tree)

    def _unknown(self, tree: Tree) -> ExactBayesError:
        name, known = tree.text, [*self.scope.names, *self.scope.labels]
        advice = did_you_mean(name, known) or (f"Its names are {listed(known)}." if known else "")
        if name in arithmetic.FUNCTIONS:
            advice = f"Put its argument in brackets: `{name}(...)`."
        elif len(name) > 1 and all(letter in known for letter in name):
            advice = f"For a product write `{'*'.join(name)}`."
        elif name in ("x", "X"):
            advice += " To multiply, write `*`."
        return self.refuse(tree, f"{self.source.quoted(tree)} is not a name in this problem", advice, UndefinedName)

    def _each_draw(self, tree: Tree, draws: Draws | Rule) -> sp.Basic:
        """In a summary such as `sum(x)`, a sequence stands for all that was observed of it, or is given."""
        assert self.sweep
        sequence = _sequence_of(draws)
        last = self.scope.progress.next(sequence) - 1
        last = self.lengths.get(sequence, last) if last == 0 else last
        if slices.has_groups(draws):
            raise self.refuse(tree, f"{self.source.quoted(tree)} has two indices", "Write a slice: `y[1..m, 1..n]`.")
        if last == 0:
            raise self.refuse(tree, f"{self.source.quoted(tree)} was not observed", "Write a slice: `x[1..5]`.")
        return slices.item_at(draws, self.sweep.join(sp.S.One, last, self.at(tree)), self.at(tree))

    def _add(self, tree: Tree) -> sp.Basic:
        values = answer_matrices.matrix_operands(self, tree, tree.parts)
        return answer_matrices.total(self, tree, values) if values else super()._add(tree)

    def _mul(self, tree: Tree) -> sp.Basic:
        values = answer_matrices.matrix_operands(self, tree, tree.parts)
        return answer_matrices.product(self, tree, values) if values else super()._mul(tree)

    def _mark(self, tree: Tree) -> sp.Basic:
        if tree.text == "'" and (values := answer_matrices.matrix_operands(self, tree, tree.parts)):
            tree.kind, tree.text, tree.signs = "call", "transpose", ["()"]  # so it is shown as it was read
            return linear_algebra.transposed(values[0], self.at(tree))
        return super()._mark(tree)

    def _index(self, tree: Tree) -> Meaning:
        sequence, *indices = tree.parts
        if self.sweep and len(indices) == 1 and any(indices[0].is_name(x) and not self.defines(x) for x in "ij"):
            return self.meaning(sequence)
        with self.changed(figures=None if sequence.kind == "name" else self.figures):
            return super()._index(tree)

    def _brackets(self, tree: Tree) -> Meaning:
        only = tree.parts[0] if len(tree.parts) == 1 and not tree.given else None
        if only and tree.text in ("[]", "{}") and only.kind not in ("pair", "dots"):
            return self.meaning(only)
        return super()._brackets(tree)

    def _call(self, tree: Tree) -> sp.Basic:
        if tree.text in ASKS:
            with self.changed(figures=None):
                return super()._call(tree)
        if len(tree.parts) == 2 and tree.parts[1].kind == "dots" and tree.parts[1].parts[0].signs == ["from"]:
            return self._over(tree)
        score = self._score(tree) if tree.text == "Phi" and not self.defines("Phi") else None
        if score is not None:
            return arithmetic.FUNCTIONS["Phi"][0](score)
        if tree.text == "InversePhi" and len(tree.parts) == 1:
            return sp.sqrt(2) * sp.erfinv(2 * self.number(tree.parts[0]) - 1)
        if tree.text == "integral":
            raise self.refuse(tree, "an integral needs its bounds", "Write `integral(x^2, x from 0 to 1)`.")
        return super()._call(replace(tree, text=_BY_COUNT.get((tree.text, len(tree.parts)), tree.text)))

    def _score(self, call: Tree) -> sp.Expr | None:
        """While a template is read, what stands for the argument of Φ, if that is a number to two decimals."""
        if self.figures is None or len(call.parts) != 1:
            return None
        sign, number = 1, call.parts[0].bare
        if number.kind == "sign":
            sign, number = -1 if number.text == "-" else 1, number.parts[0].bare
        if number.kind != "number" or not re.fullmatch(r"[0-9]*\.[0-9]{2}", number.text):
            return None
        figure = replace(Numeral.of(number.text), is_score=True)
        return sign * self.figures.setdefault(f"Phi({number.text})", figure).symbol

    def _over(self, call: Tree) -> sp.Expr:
        """`integral(x^2, x from 0 to 1)`, and sums and products written likewise."""
        body, bounds = call.parts
        (name, first), last = bounds.parts[0].parts, bounds.parts[1]
        if call.text == "integral" and name.kind in ("index", "power"):  # over a draw or a square, such as `s[2]`
            draw, bound = self.number(name), fresh(self.source.typed(name))
            integrand = self.number(body).xreplace({draw: bound})
            return sp.Integral(integrand, (bound, self.number(first), self.number(last)))
        if name.kind != "name" or call.text not in (*_TOTALS, *Summary):
            raise self.refuse(call, "`from` is out of place", "Write `sum(x[i], i from 1 to n)`.")
        bound, low, high = fresh(name.text), self.number(first), self.number(last)
        with self.changed(local={**self.local, name.text: bound}, sweep=None):
            term = self.value(body)
        if is_matrix(term):
            total = linear_algebra.summary(call.text, term, slices.Sweep(bound, (low, high)), self.at(call))
            return as_number(term, self.at(body)) if total is None else total
        term = as_number(term, self.at(body))
        is_over_draws = any(draw.has(bound) for draw in term.atoms(Element, GroupElement))
        if call.text not in _TOTALS or (is_over_draws and call.text != "integral"):
            return Aggregate(Summary(call.text), term, bound, low, high)
        return _TOTALS[call.text](term, (bound, low, high))

    def _power(self, tree: Tree) -> sp.Basic:
        if tree.parts[1].bare.is_name("C") and not self.defines("C"):
            return self._not(tree)
        if values := answer_matrices.matrix_operands(self, tree, tree.parts[:1]):
            return answer_matrices.power(self, tree, values[0])
        value = super()._power(tree)
        for power in value.atoms(sp.Pow):
            # Such a power could not be worked out at any point.
            is_tower = any(inner.exp.free_symbols for inner in power.exp.atoms(sp.Pow))
            sizes = [abs(number.p) // number.q for number in power.exp.atoms(sp.Rational)]
            if is_tower or max(sizes, default=0) > limits.current().digits:
                raise Limit("this power is too large to work out")
        return value

    def compared(self, sign: str, left: Tree, right: Tree, read: dict[Tree, sp.Basic] | None = None) -> sp.Basic:
        if sign == "from":
            raise self.refuse(right, "`from` is out of place", "Write an interval as `[0.35, 0.82]`.")
        return super().compared(sign, left, right, read)


def _sequence_of(draws: Draws | Rule) -> sp.Symbol | None:
    """The symbol of a sequence of variables, or that of the squares whose roots they are."""
    if isinstance(draws, Draws):
        return draws.symbols[0]
    square = square_under(draws.value)
    return square.sequence if isinstance(square, Element) else None
