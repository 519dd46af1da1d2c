"""What to write instead, in the problem language, for each fault that `elaborate` finds."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.elaborate.faults import Fault, Fields, Site
from exactbayes.elaborate.names import spelt_label
from exactbayes.elaborate.scope import Scope, labels_in
from exactbayes.errors import ExactBayesError
from exactbayes.language.grammar.source import Source
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.grammar.words import ONES_AND_ZEROS
from exactbayes.model.asks import ASKS

_LOOK_UP = "Compare labels with `=`, or turn them into numbers with a look-up: `{{{label}: 1, ...}}[x]`."
_EXAMPLE = "Write, for example, `{example}`."

# Beside the fault's own fields, these may hold {typed} for the phrase, {inner} for its first part, and {example}.
ADVICE = {
    Fault.LIST_FOR_VALUE: "Pick one item with `[1]`, or summarize it with `sum(...)`.",
    Fault.LABEL_FOR_NUMBER: _LOOK_UP,
    Fault.LABELS_FOR_NUMBER: _LOOK_UP,
    Fault.NOT_AN_EVENT: "`{typed}` was defined as a number. To give an event its probability write `P({typed}) = ...`.",
    Fault.FUNCTION_ARITY: "A comma separates arguments.",
    Fault.NEITHER_ONE_NOR_ZERO: "{hint} " + ONES_AND_ZEROS.replace("{", "{{").replace("}", "}}"),
    Fault.NO_STEP: "Its first two values set the step: `0, 0.1..1`.",
    Fault.ENDLESS_RANGE: "A range counts up by 1, or by the step between its first two values: `1..6`, `0, 0.1..1`.",
    Fault.DRAW_BEFORE_FIRST: "Its indices are whole numbers, and its first draw is `{inner}[{first}]`.",
    Fault.DRAW_WITHOUT_LAW: "Give that draw a law, or give one to all the rest: `{inner}[i] ~ ...`.",
    Fault.NO_SUCH_ITEM: "Lists start at 1; check its length.",
    Fault.ENDLESS_SLICE: "A slice counts up in whole numbers: `x[1..5]`.",
    Fault.UNKNOWN_LENGTH: "Put it inside a summary, such as `sum({typed})`.",
    Fault.NOT_A_SLICE: "Give it a slice or a list.",
    Fault.SUMMARY_FOR_MOMENT: "For a random variable write `{moment}({inner})`.",
    Fault.SUMMARY_OF_VECTORS: "Pick a component: `y[1..5][2]`.",
    Fault.KEY_WIDTH: "For two variables write `(a, b) ~ {{(x, y): 1/2, ...}}`.",
    Fault.NO_VALUES: "List them between the braces: `{{1, 2, 3}}`.",
    Fault.VALUE_TWICE: "List it once; or, to make it more likely, give weights: `proportional {{a: 2, b: 1}}`.",
    Fault.NAME_COUNT: "Give each variable a line of its own, or use a joint table or formula.",
    Fault.LATER_DRAW: "A draw may depend on earlier ones only, as in `z[i] ~ Normal(z[i-1], sd=1)`.",
    Fault.LIST_FOR_VARIABLE: "For repeated draws, declare it with an index: `{name}[i] ~ ...`.",
    Fault.VALUE_FOR_SEQUENCE: "Write it in `[...]`.",
    Fault.OBSERVED_COVARIATES: (
        "Leave this out. To give them values, write a list in place of their `assume`: `x = [1, 2]`."
    ),
    Fault.RANDOM_ASSUMPTION: "Write `require` to restrict the prior, or `observe` for something that was seen.",
    Fault.TOO_FEW_EVENTS: "Put commas between them: `{tie} A, B`.",
    Fault.NOT_A_PLAIN_EVENT: "Say it with `~`, as in `A | {name} = ... ~ Bernoulli(...)`; or ask with `find`.",
    Fault.CANNOT_BE_GIVEN: "Only `P(...)` and `odds(...)` can; use `~` for the rest.",
    Fault.QUESTION_ARITY: _EXAMPLE,
    Fault.NO_SUBJECT: _EXAMPLE,
    Fault.BAD_LEVEL: "Write, for example, `0.95` or `95%`.",
    Fault.NOT_A_SYMBOL: "Leave it open with `assume`, as in `assume 0 < p < 1` or `assume n in {{1..oo}}`.",
    Fault.NOT_A_POINT: "Write `{ask}(x = 1/3)`; for a range, ask `P(...)`.",
    Fault.UNWANTED_CONDITION: "Put it inside the inner question: `E(x | A)`.",
    Fault.CONDITION_OUTSIDE: "Put it inside the brackets: `E(x | A)`.",
    Fault.AMBIGUOUS_SWITCH: (
        "Write `{name} = 1` for the event. For the variable, define it as `{name} ~ Binomial(1, ...)`."
    ),
    Fault.NOT_ALONE: "Ask it on a line of its own.",
    Fault.SEVERAL_ANSWERS: "Ask for each item on a line of its own.",
}


class Phrase(Site):
    """A stretch of a text. A refusal quotes it as it was typed, and puts the caret under it."""

    def __init__(self, source: Source, scope: Scope, tree: Tree) -> None:
        self.source, self._scope, self.tree = source, scope, tree

    @property
    def scope(self) -> Scope:
        return self._scope

    def quoted(self, value: sp.Basic) -> str:
        return self.source.quoted(self.tree)

    def worded(self, fault: Fault, fields: Fields, value: sp.Basic | None) -> ExactBayesError:
        source, tree = self.source, self.tree
        advice = self._from_the_line(fault, fields, value) or (fault.advice or ADVICE[fault]).format(
            typed=source.typed(tree),
            inner=source.typed(tree.parts[0]) if tree.parts else "",
            example=ASKS[fields["ask"]].record.example if "ask" in fields else "",
            **fields,
        )
        return fault.kind(fault.cause.format(**fields), advice.strip(), source.place(tree))

    def _from_the_line(self, fault: Fault, fields: Fields, value: sp.Basic | None) -> str:
        """Better advice than the table's, where what was typed suggests some."""
        if fault is Fault.LIST_FOR_VALUE and self.tree.bare.is_brackets("()"):
            return "A comma separates items. Write a number as `1000` or `0.5`."
        if fault is Fault.FUNCTION_ARITY and fields["name"] == "log":
            return "`log` is natural; for another base write `log(x)/log(10)`."
        if fault is Fault.VALUE_FOR_SEQUENCE:
            typed = self.source.typed(self.tree)
            are_tosses = fields["values"] == "binary" and set(typed) <= set("01")
            return self.source.suggested(self.tree, f"[{', '.join(typed) if are_tosses else typed}]")
        if fault is Fault.NOT_AN_EVENT:
            return self._as_a_comparison(value)
        return ""

    def _as_a_comparison(self, value: sp.Basic) -> str:
        typed, is_name = self.source.typed(self.tree), self.tree.kind == "name"
        if is_name and value.is_Rational and 0 < value < 1:
            return ""
        ways = []
        if isinstance(value, Label):
            ways = [f"{owner.name} = {typed}" for owner, takes in self.scope.random.items() if value in takes][:3]
        elif value.free_symbols or is_name:
            labels = labels_in(self.scope.takes(value))
            ways = [f"{typed} = {spelt_label(labels[0]) if labels else '...'}"]
        return self.source.suggested(self.tree, *ways or [f"... = {typed}"])
