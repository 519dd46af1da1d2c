"""Someone's answer, typed or built in Python, as a chain of claims."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.matrix_entries import nested
from exactbayes.calculus.algebra.nodes import Choice, Label
from exactbayes.elaborate import arithmetic
from exactbayes.elaborate.linear_algebra import is_matrix
from exactbayes.elaborate.lists import as_tuple
from exactbayes.elaborate.names import two_readings
from exactbayes.elaborate.scope import Scope, is_event, is_list
from exactbayes.errors import BadSyntax, ExactBayesError
from exactbayes.language import list_trees
from exactbayes.language.answers.answer_expressions import AnswerResolver
from exactbayes.language.answers.answer_laws import AnswerLaws, is_law
from exactbayes.language.answers.answer_lexer import MISPLACED_MARGIN, AnswerLexer, StepTokens
from exactbayes.language.answers.claims import Amount, AnswerStep, Claim, ClaimedLaw, Numeral, Several
from exactbayes.language.answers.informal import formalized
from exactbayes.language.answers.where_clauses import without_where
from exactbayes.language.grammar.lexer import Token
from exactbayes.language.grammar.parser import parse
from exactbayes.language.grammar.source import Source
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.question_trees import ASKS, question, spread
from exactbayes.model.asks import Ask, Gives
from exactbayes.model.laws import Law, Named, Table, transformed
from exactbayes.model.matrices import gathered
from exactbayes.model.questions import Query

_IN_BOOKS = {ask.record.letter: ask.value for ask in Ask if ask.record.letter}
_IN_BOOKS |= dict.fromkeys(("p", "f", "g", "pi"), "density") | {"MAP": "mode"}


@dataclass
class AnswerReader:
    """Reads answers to one question. `evaluate` works out the questions and the data that an expression holds.

    `observed` are the events that the question sees without naming them.
    """

    asked: sp.Expr
    wanted: Gives
    scope: Scope
    evaluate: Callable[[sp.Basic], sp.Basic]
    variables: tuple[sp.Symbol, ...]
    priors: tuple[Named, ...]
    observed: tuple[Boolean, ...]
    lengths: Mapping[sp.Symbol, sp.Expr]
    """The last index of each sequence that may be summarized by its name alone, though it was not observed."""

    def typed(self, answer: str, relation: str, headed: bool = False) -> tuple[AnswerStep, ...]:
        """The steps of a typed answer. If `headed`, it may start by repeating the question."""
        is_interval = self.wanted is Gives.INTERVAL or (relation == "in" and self.wanted is not Gives.DISTRIBUTION)
        level = self.asked.ask.level_among(self.asked.subjects) if self.wanted is Gives.INTERVAL else None
        answer = answer if "where" in self.scope.names else without_where(answer)
        source = Source(formalized(answer, self.scope, Gives.INTERVAL if is_interval else self.wanted, level))
        reading = _Reading(self, source, is_interval)

        def is_heading(tokens: list[Token]) -> bool:
            return headed and reading.is_heading(tokens)

        links, condition = AnswerLexer(source, self.scope, self.wanted is Gives.DISTRIBUTION).links(
            relation, is_heading
        )
        if len(links) > 1 and links[0].relation != "propto" and is_heading(links[0].tokens):
            links = links[1:]
        where = reading.condition(condition) if condition else sp.true
        if where.has(sp.MatrixExpr):
            raise BadSyntax("its condition on matrices is none that the answer needs", "Leave the condition out.")
        return tuple(reading.term(link, where) for link in links)

    def built(self, answer: sp.Basic | Law, relation: str, decimals: Iterable[str]) -> tuple[AnswerStep, ...]:
        figures = {figure.value: figure for figure in (Numeral.of(text.lstrip("-")) for text in decimals)}
        symbols = {sign * value: sign * figure.symbol for value, figure in figures.items() for sign in (1, -1)}

        def template(value: sp.Basic) -> sp.Basic:
            return self.evaluate(value).xreplace({number: x for number, x in symbols.items() if not number.is_Integer})

        def claim(value: sp.Basic) -> Claim:
            if isinstance(value, sp.Tuple):
                return Several(tuple(map(claim, value)))
            if value.is_Integer or (value.is_Rational and abs(value) in figures):
                figure = figures.get(abs(value)) or Numeral.of(str(abs(value)))
                return Amount(value, -figure.symbol if value < 0 else figure.symbol, (figure,), lone=True)
            return Amount(self.evaluate(value), template(value), tuple(figures.values()))

        if isinstance(answer, sp.Basic):
            is_pending = answer.has(Query)
            return (
                AnswerStep(
                    relation, claim(answer), restates=is_pending and answer == self.asked, is_pending=is_pending
                ),
            )
        entries: dict[str | tuple[sp.Expr, ...], Claim] = {}
        if isinstance(answer, Named):
            written = answer.written or zip(answer.family.parameters, answer.arguments, strict=True)
            entries = {keyword: claim(value) for keyword, value in written}
        elif isinstance(answer, Table) and not answer.proportional:
            entries = {key: claim(sp.Tuple(*key, chance)) for key, chance in answer.rows}
        laws = transformed(answer, self.evaluate), transformed(answer, template)
        return (AnswerStep("~", ClaimedLaw(*laws, tuple(figures.values()), entries)),)


class _Reading:
    def __init__(self, reader: AnswerReader, source: Source, is_interval: bool) -> None:
        self.reader, self.source, self.is_interval = reader, source, is_interval
        self.resolver = AnswerResolver(source, reader.scope)
        self.resolver.variables, self.resolver.lengths = reader.variables, reader.lengths
        self.resolver.wants_truth = reader.wanted is Gives.TRUTH

    def is_heading(self, tokens: list[Token]) -> bool:
        """Whether this is the question again, perhaps as a book writes it: `theta | data`, `p(theta | x)`."""
        asked, wanted = self.reader.asked, self.reader.wanted
        try:
            group = parse(self.source, tokens)[0]
            head = group.parts[0]
            if wanted.is_listed and head.kind == "name":
                return any(str(subject) == head.text for subject in asked.subjects)
            group.parts[0] = head = self._as_asked(head, is_outermost=True)
            is_chance = head.kind == "call" and head.text in ("P", "Pr", "density")
            if wanted is Gives.DISTRIBUTION:
                subjects = tuple(spread(self.resolver, (head if is_chance else group).parts))
                return subjects in (asked.subjects, self.reader.variables)
            if is_chance and [part.text for part in head.parts] == ["data"]:
                group.parts[0] = replace(head, text="evidence", parts=[])
            return bool(question(self.resolver, group) == asked)
        except ExactBayesError:
            return False

    def _as_asked(self, tree: Tree, is_outermost: bool = False) -> Tree:
        """With each of a book's letters, as the `L` of `log(L(theta))`, read as its question."""
        letter = tree.parts[0].text if tree.kind == "mul" and tree.signs == [""] else ""
        if letter in _IN_BOOKS and (is_outermost or not self.resolver.defines(letter)):
            is_chance = is_outermost and self.reader.wanted is Gives.CHANCE and letter == "p"
            tree = replace(tree.parts[1], kind="call", text="P" if is_chance else _IN_BOOKS[letter], signs=["()"])
            if not is_outermost and [part.text for part in tree.parts] == ["data"]:
                tree = replace(tree, text="evidence", parts=[])
        return replace(tree, parts=list(map(self._as_asked, tree.parts)))

    def condition(self, tokens: list[Token]) -> Boolean:
        """`0 < x < 1`, `k = 0..10` or `on [0, 1]`."""
        variables = self.reader.variables
        is_range = tokens[0].type == "ON" and len(tokens) > 1 and bool(variables)
        parts = parse(self.source, tokens[1:] if is_range else tokens)[0].parts
        if is_range:
            spans = (list_trees.span(self.resolver, part) for part in parts)
            return sp.And(*(c for x, span in zip(variables, spans, strict=False) for c in span.conditions(x)))
        first = parts[0].parts[0] if parts[0].kind == "dots" else parts[0]
        if first.signs == ["="] and (len(parts) > 1 or first is not parts[0]):
            subject, start = first.parts
            head = start if first is parts[0] else replace(parts[0], parts=[start, parts[0].parts[1]])
            members = Tree("brackets", "{}", start.start, parts[-1].end, [head, *parts[1:]])
            return self.reader.evaluate(list_trees.membership(self.resolver, subject, members))
        return self.reader.evaluate(sp.And(*map(self.resolver.event, parts)))

    def term(self, link: StepTokens, where: Boolean) -> AnswerStep:
        group = parse(self.source, link.tokens)[0]
        if group.given:
            raise BadSyntax('`|` means "given", and belongs inside `P(...)`')
        tree, wanted = group.parts[0] if len(group.parts) == 1 else group, self.reader.wanted
        if wanted is Gives.DISTRIBUTION and is_law(group):
            return AnswerStep(link.relation, self._spread(group), tree, is_pending=_holds_question(tree), where=where)
        tree = self._as_interval(self._without_subject(tree))
        if self._restates(tree):
            return AnswerStep(link.relation, Amount.exactly(self.reader.asked), tree, restates=True, is_pending=True)
        claim = self.claim(tree, wanted)
        if isinstance(claim, Amount) and where is not sp.true:
            value, template = (Choice(where, part, sp.S.Zero) for part in (claim.value, claim.template))
            claim = Amount(value, template, claim.figures)
        return AnswerStep(link.relation, claim, tree, is_pending=_holds_question(tree), where=where)

    def _as_interval(self, tree: Tree) -> Tree:
        """`a - b` or `a to b` as `[a, b]`, where an interval is asked for."""
        inner = tree.parts[0] if tree.is_brackets("[]", "()") and len(tree.parts) == 1 else tree
        is_span = (inner.kind, inner.signs) == ("add", ["-"]) or (inner.kind, inner.text) == ("dots", "to")
        return Tree("brackets", "[]", tree.start, tree.end, inner.parts) if self.is_interval and is_span else tree

    def _without_subject(self, tree: Tree) -> Tree:
        """`0.2 < x < 0.7` or `x in [0.2, 0.7]` as `[0.2, 0.7]`, and likewise with the question in place of `x`."""
        is_between = len(tree.signs) == 2 and {*tree.signs} <= {"<", "<="}
        if tree.kind != "compare" or not (is_between or (tree.signs == ["in"] and tree.parts[1].kind == "brackets")):
            return tree
        subject = tree.parts[1 if is_between else 0]
        if not ((self.reader.wanted.is_listed and subject.kind == "name") or self._restates(subject)):
            return tree
        return Tree("brackets", "[]", tree.start, tree.end, tree.parts[::2]) if is_between else tree.parts[1]

    def _restates(self, tree: Tree) -> bool:
        """Whether it is only the question, perhaps dressed as `1*P(A)` or with its data written out."""
        asked, count = self.reader.asked, sum(map(_is_question, tree.walk()))
        if not 0 < count <= asked.count(Query) or tree.bare.kind not in ("add", "mul", "power", "sign", "call", "name"):
            return False
        if isinstance(asked, Query) and asked.ask is Ask.DISTRIBUTION:
            asked = Query(Ask.DENSITY, *asked.args[1:])
        return bool(self._with_data(gathered(self.resolver.value(tree))) == self._with_data(asked))

    def _with_data(self, value: sp.Basic) -> sp.Basic:
        seen = self.reader.observed
        return value.xreplace({q: Query(q.ask, q.subjects, sp.And(q.given, *seen), q.held) for q in value.atoms(Query)})

    def claim(self, tree: Tree, wanted: Gives = Gives.NUMBER) -> Claim:
        tree = tree.bare
        has_items = tree.kind in ("group", "brackets") and len(tree.parts) != 1 and not tree.given
        if _is_margin(tree):
            ends = (self.claim(replace(tree, kind="add", text="", signs=[sign])) for sign in "-+")
            return Several(tuple(ends), centred=tuple(map(self.claim, tree.parts)))
        if wanted.is_listed and tree.is_brackets("{}") and any(part.kind == "dots" for part in tree.parts):
            members = list_trees.members(self.resolver, tree.parts, self.resolver.scalar)
            return Several(tuple(map(Amount.exactly, members)), ordered=False)
        is_choice = tree.kind == "or" and all(part.kind != "name" for part in tree.walk())
        if has_items or is_choice or (wanted.is_listed and tree.kind in ("and", "or", "dots")):
            inner = Gives.CHANCE if wanted is Gives.CHANCE else Gives.NUMBER
            ordered = tree.kind == "dots" or (tree.kind == "brackets" and tree.text != "{}")
            brackets = tree.text if tree.kind == "brackets" else ""
            return Several(tuple(self.claim(part, inner) for part in tree.parts), ordered, brackets=brackets)
        if tree.kind == "numbers":
            texts = "".join(tree.text[1:-1].split()).split(",")
            items = tuple(self.claim(replace(tree, kind="number", text=text)) for text in texts)
            return Several(items, brackets=tree.text[0] + tree.text[-1])
        if tree.is_brackets("[]", "{}") and not tree.given:
            return self.claim(tree.parts[0], wanted)
        return _taken_apart(self._amount(tree, wanted))

    @contextmanager
    def _as_template(self) -> Iterator[dict[str, Numeral]]:
        figures: dict[str, Numeral] = {}
        with self.resolver.changed(figures=figures):
            yield figures

    def _amount(self, tree: Tree, wanted: Gives) -> Amount:
        if lone := self._lone(tree, wanted):
            return lone
        value = self.reader.evaluate(self._value(tree, wanted))
        with self._as_template() as figures:
            try:
                template = self._value(tree, wanted)
            except ExactBayesError:  # a decimal stands where no symbol can, so none of them moves
                return Amount.exactly(value)
        if not figures:
            return Amount.exactly(value)
        return Amount(value, self.reader.evaluate(template), tuple(figures.values()))

    def _value(self, tree: Tree, wanted: Gives) -> sp.Expr:
        if _is_margin(tree):
            raise BadSyntax(*MISPLACED_MARGIN)
        if _ratio(tree):
            return _converted(self.resolver.number(tree.parts[0]), self.resolver.number(tree.parts[1]), tree, wanted)
        _refuse_loose_percent(tree)
        _refuse_repeat(tree)
        value = self.resolver.value(tree)
        if is_matrix(value) and not tree.is_brackets("()"):
            return value if isinstance(value, sp.MatrixExpr) else as_tuple(value if is_list(value) else nested(value))
        if is_event(value) and tree.kind != "brackets" and not value.free_symbols & set(self.reader.variables):
            raise BadSyntax(f"{self.source.quoted(tree)} is a statement, where a value is needed")
        return self.resolver.as_scalar(value, tree)

    def _lone(self, tree: Tree, wanted: Gives) -> Amount | None:
        ratio, sign, number = _ratio(tree), 1, tree
        if ratio:
            one, number = tree.parts if ratio is Gives.CHANCE else tree.parts[::-1]
            if (one.kind, one.text) != ("number", "1"):
                return None
        elif tree.kind == "sign":
            sign, number = -1 if tree.text == "-" else 1, tree.parts[0]
        elif tree.kind == "mul" and tree.parts[0].kind == "sign":
            first = tree.parts[0]
            sign, number = -1 if first.text == "-" else 1, replace(tree, parts=[first.parts[0], *tree.parts[1:]])
        if (text := _digits(number.bare)) is None:
            return None
        figure = Numeral.of(text)

        def built(size: sp.Expr) -> sp.Expr:
            if not ratio:
                return sign * size
            return _converted(*((sp.S.One, size) if ratio is Gives.CHANCE else (size, sp.S.One)), tree, wanted)

        return Amount(built(figure.value), built(figure.symbol), (figure,), lone=True)

    def _table(self, rows: list[tuple[list[Tree], Tree]]) -> ClaimedLaw:
        chances: dict[tuple[sp.Expr, ...], sp.Expr] = {}
        entries: dict[str | tuple[sp.Expr, ...], Claim] = {}
        for parts, tree in rows:
            amounts = [self._amount(part.bare, Gives.NUMBER) for part in parts]
            key = tuple(amount.value for amount in amounts)
            if key in chances:
                raise BadSyntax(f"{self.source.quoted(parts[0])} is listed twice", "Keep one entry.")
            chance = self._amount(tree.bare, Gives.CHANCE)
            chances[key], entries[key] = chance.value, Several((*amounts, chance))
        table = Table(tuple(chances.items()))
        return ClaimedLaw(table, table, entries=entries)

    def _spread(self, group: Tree) -> ClaimedLaw:
        laws = AnswerLaws(self.resolver, self.reader.variables, priors=self.reader.priors)
        if (rows := laws.rows(group)) is not None:
            return self._table(rows)
        law = laws.read(group)
        with self._as_template() as figures:
            try:
                template = laws.read(group)
            except ExactBayesError:
                template = law
        entries: dict[str | tuple[sp.Expr, ...], Claim] = {}
        if isinstance(law, Named):
            trees = laws.arguments_of(group.parts[0].bare, law)
            for keyword, value in law.written:
                is_typed = keyword in trees and not isinstance(value, Label)
                entries[keyword] = self.claim(trees[keyword]) if is_typed else Amount.exactly(value)
        evaluate = self.reader.evaluate
        evaluated = transformed(law, evaluate), transformed(template, evaluate)
        return ClaimedLaw(*evaluated, tuple(figures.values()), entries, laws.rereadings.get(group.parts[0].bare, ()))


def _taken_apart(amount: Amount) -> Claim:
    """A vector or matrix that arithmetic gave, as the list of its entries."""
    if not isinstance(amount.value, sp.Tuple):
        return amount
    pairs = zip(amount.value, amount.template, strict=True)
    return Several(tuple(_taken_apart(Amount(value, template, amount.figures)) for value, template in pairs))


def _is_margin(tree: Tree) -> bool:
    return (tree.kind, tree.text) == ("dots", "±")


def _is_question(tree: Tree) -> bool:
    return (tree.kind == "call" and tree.text in ASKS) or tree.is_name("evidence")


def _holds_question(tree: Tree) -> bool:
    return any(map(_is_question, tree.walk()))


def _refuse_loose_percent(tree: Tree) -> None:
    """Refuse `660/7%`, which has two readings."""
    if tree.kind != "mul" or len(tree.parts) != 2 or any(part.bare.kind != "number" for part in tree.parts):
        return
    first, second = (part.bare.text for part in tree.parts)
    whole = second.rstrip("% ")
    if tree.signs == ["/"] and tree.parts[1].text.endswith("%") and (first + whole).isdecimal():
        ways = f"({first}/{whole})%", f"{first}/({second})"
        raise BadSyntax("`%` may belong to the fraction or to its divisor", two_readings(*ways))


def _refuse_repeat(tree: Tree) -> None:
    """Refuse `0.94 (94%)` and `0.94 (33/35)`, which may say one number twice."""
    texts = [_as_numeral(part.bare) for part in tree.parts]
    if tree.kind != "mul" or tree.signs != [""] or None in texts:
        return
    first, second = map(str, texts)
    if "/" in first + second:
        decimal, fraction = sorted((first, second), key=lambda text: "/" in text)
        if "/" in decimal or decimal.isdecimal() or not decimal.isascii():
            return
        figure, (top, bottom) = Numeral.of(decimal), map(arithmetic.number, fraction.split("/"))
        repeats = figure.digits > 1 and abs(figure.value * bottom - top) < figure.unit * bottom
    else:
        repeats = ("%" in first) != ("%" in second)
    if repeats:
        ways = f"{first} = {second}", f"{first}*{f'({second})' if '/' in second else second}"
        raise BadSyntax("the bracket may repeat the number or multiply it", two_readings(*ways))


def _as_numeral(tree: Tree) -> str | None:
    """The text of a number, or of a fraction of whole numbers."""
    if tree.signs == ["/"] and all(part.kind == "number" and part.text.isdecimal() for part in tree.parts):
        return "/".join(part.text for part in tree.parts)
    return tree.text if tree.kind == "number" else None


def _ratio(tree: Tree) -> Gives | None:
    """Whether this states a chance, as `1 in 20` does, or odds, as `3:1` does."""
    if tree.kind == "compare" and tree.signs == ["in"] and tree.parts[1].bare.kind != "brackets":
        return Gives.CHANCE
    return Gives.ODDS if tree.kind == "pair" or (tree.kind == "dots" and tree.text in ("to", "against")) else None


def _converted(first: sp.Expr, second: sp.Expr, ratio: Tree, wanted: Gives) -> sp.Expr:
    first, second = (second, first) if ratio.text == "against" else (first, second)
    if wanted is not _ratio(ratio) and wanted in (Gives.CHANCE, Gives.ODDS):
        second = second + first if wanted is Gives.CHANCE else second - first
    return sp.oo if wanted is Gives.ODDS and second == 0 and first.is_positive else arithmetic.divide(first, second)


def _digits(tree: Tree) -> str | None:
    """The text of a decimal, also of one written `3.9×10⁻³`."""
    if tree.kind == "number":
        return tree.text if tree.text.isascii() or "−" in tree.text else None
    if not (tree.kind == "mul" and tree.signs == ["*"] and tree.parts[1].kind == "power"):
        return None
    mantissa, (ten, exponent) = tree.parts[0], tree.parts[1].parts
    sign, size = (exponent.bare.text, exponent.bare.parts[0]) if exponent.bare.kind == "sign" else ("", exponent.bare)
    digits = mantissa.text.removesuffix("...")
    is_scaled = mantissa.kind == size.kind == "number" and ten.text == "10" and size.text.isdecimal()
    if is_scaled and digits.replace(".", "").isdecimal():
        return f"{digits}e{sign}{size.text}{mantissa.text[len(digits) :]}"
    return None
