"""`name(...)`: which names are called, and what a name that nothing defines was meant to be."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.nodes import Data
from exactbayes.elaborate import arithmetic
from exactbayes.elaborate.arithmetic import CONSTANTS, FUNCTIONS, PRINTED_FUNCTIONS
from exactbayes.elaborate.coercions import as_number, check_arity
from exactbayes.elaborate.law_building import parts_of
from exactbayes.elaborate.names import did_you_mean, shortened
from exactbayes.elaborate.scope import Draws, Scope
from exactbayes.elaborate.slices import SUMMARIES
from exactbayes.errors import UndefinedName
from exactbayes.language import index_trees, matrix_trees, question_trees
from exactbayes.language.grammar.syntax import Tree
from exactbayes.language.grammar.words import ONES_AND_ZEROS
from exactbayes.language.resolver import TreeReader
from exactbayes.model.asks import Ask
from exactbayes.model.families import FAMILIES
from exactbayes.model.questions import Query

LAWS = (*FAMILIES, "Point", "Mixture")
YIELDING = frozenset(
    {
        *PRINTED_FUNCTIONS,
        "product",
        "sorted",
        *matrix_trees.WORDS,
        *(word for word, ask in question_trees.ASKS.items() if ask.record.yields),
        *("F", "Logistic", "Triangular", "InverseGaussian", "MultivariateT", "Wishart", "InverseWishart"),
    }
)
"""The words that are built in only where a file does not define them."""
_BUILT_IN = frozenset({*FUNCTIONS, *SUMMARIES, *question_trees.ASKS, *LAWS, "column"}) - YIELDING
_ALONE = {
    "next": "`next` is an index of a random sequence: `x[next]`.",
    "otherwise": "`otherwise` stands alone before `~`: `x | otherwise ~ ...`.",
    "rest": "`rest` stands after the bar of a question: `find mu | rest`.",
    "true": "An event stands by itself: write `A`, or `not A`.",
    "false": "An event stands by itself: write `A`, or `not A`.",
}


def is_call(scope: Scope, name: str, bracket: str) -> bool:
    """Whether a name before this bracket is called, and not multiplied or indexed."""
    if bracket == "{":
        return name in LAWS
    if bracket == "[":
        return name in ("P", "Pr", "E", "Var") and name not in scope.names
    return name in _BUILT_IN or (name in YIELDING and name not in scope.names)


def called(resolver: TreeReader, call: Tree) -> sp.Basic:
    name, typed = call.text, resolver.source.typed(call)
    if call.signs[0] in ("[)", "(]"):
        raise resolver.refuse(call, "these brackets do not match", f"Write `{name}(...)`.")
    if name == "median" and (median := index_trees.sample_median(resolver, call)) is not None:
        return median
    if name in question_trees.ASKS and resolver.asking:
        return question_trees.asked(resolver, call)
    if resolver.defines(name) and len(call.parts) == 1 and not call.given:
        inside = typed[typed.index(call.signs[0][0]) :]
        advice = f"For a product: {resolver.source.rewritten(call.start, call.end, f'{name}*{inside}')}\n"
        other_spelling = f"write `Γ{inside}` or " if name == "gamma" else ""
        advice += f"For the function, {other_spelling}give your `{name}` another name."
        raise resolver.refuse(call, f"`{name}` is both a name of yours and a built-in one", advice)
    if name in question_trees.ASKS:
        raise resolver.refuse(
            call,
            f"`{name}(...)` is a question, so it cannot be part of the model",
            "Ask it on a line that starts with `find`.",
        )
    if name in LAWS:
        advice = f"Give it a name on a line of its own: `x ~ {shortened(typed)}`."
        function = {"Gamma": " The gamma function is `gamma(a)`.", "Beta": " The beta function is `B(a, b)`."}
        raise resolver.refuse(call, f"`{name}` is a distribution, not a value", advice + function.get(name, ""))
    if call.given:
        raise resolver.refuse(
            call.given[0], f"`{name}` takes no condition", "`|` belongs directly inside a question, such as `E(x | A)`."
        )
    if name == "column":
        return _column(resolver, call)
    if name in matrix_trees.WORDS:
        return matrix_trees.called(resolver, call)
    if name == "sorted":
        return index_trees.in_order(resolver, call)
    if name in SUMMARIES:
        return index_trees.summary(resolver, call)
    build, counts = FUNCTIONS.get(name) or PRINTED_FUNCTIONS[name]
    check_arity(name, counts, len(call.parts), resolver.at(call))
    if name == "hyper":
        above, below = (_parameters(resolver, part) for part in call.parts[:2])
        return arithmetic.real(build(above, below, resolver.number(call.parts[2])))
    arguments = [resolver.number(part) for part in call.parts]
    return resolver.made_of(arguments, arithmetic.real(build(*arguments)))


def _parameters(resolver: TreeReader, tree: Tree) -> list[sp.Expr]:
    return [as_number(item, resolver.at(tree)) for item in parts_of(resolver.value(tree))]


def _column(resolver: TreeReader, call: Tree) -> sp.Basic:
    from exactbayes.files.tables import column

    if resolver.folder is None:
        raise resolver.refuse(call, "no file can be read here", "Write the values out.")
    by = call.parts[2].parts[1] if len(call.parts) == 3 and _is_grouping(call.parts[2]) else None
    if [part.kind for part in call.parts[: 2 if by else None]] != ["text", "text"]:
        advice = 'Write `column("tosses.csv", "result")`, or for groups `column("tosses.csv", "result", by="coin")`.'
        raise resolver.refuse(call, "`column` takes a file and a heading, in quotes", advice)
    path = resolver.folder / call.parts[0].text
    resolver.columns.append(column(path, call.parts[1].text, resolver.encoding))
    if by is None:
        return Data(resolver.columns[-1].values)
    groups = resolver.columns[-1].grouped_by(column(path, by.text, resolver.encoding))
    return sp.Tuple(*(sp.Tuple(*group) for group in groups))


def _is_grouping(tree: Tree) -> bool:
    """Whether it is `by="heading"`."""
    return tree.signs == ["="] and tree.parts[0].is_name("by") and tree.parts[1].kind == "text"


def _how_to_ask(scope: Scope, wanted: str) -> str:
    """For the prior, the posterior or the predictive, with the file's own names."""
    sequences = [name for name, meaning in scope.names.items() if isinstance(meaning, Draws)]
    singles = [
        name for name, meaning in scope.names.items() if isinstance(meaning, sp.Basic) and scope.is_random(meaning)
    ]
    unknown = singles[0] if singles else "x"
    if wanted == "prior":
        return f"Name the unknown: `find prior({unknown})`."
    if wanted == "posterior":
        return f"Ask for an unknown by its name, below the `observe` lines: `find {unknown}`."
    if sequences:
        return f"Ask for the next draw: `find {sequences[-1]}[next]`."
    name = singles[-1] if len(singles) > 1 else "y"
    return f"Declare the data as a sequence, `{name}[i] ~ ...`, and ask for its next draw: `find {name}[next]`."


def unknown_name(resolver: TreeReader, tree: Tree) -> sp.Basic:
    """The bare word `evidence`. Any other name that nothing defines is refused, with a guess at what was meant."""
    name, scope = tree.text, resolver.scope
    if name == "evidence" and resolver.asking:
        return Query(Ask.EVIDENCE)
    known = [*resolver.local, *scope.names, *scope.labels, *CONSTANTS]
    before_bracket = resolver.source.text[tree.end : tree.end + 1] == "("
    advice = _ALONE.get(name.lower(), "")
    if resolver.binary and not before_bracket:
        advice = f"{did_you_mean(name, known) if len(name) > 1 else ''} {ONES_AND_ZEROS}".strip()
    elif resolver.asking and name.lower() in ("prior", "posterior", "predictive"):
        advice = _how_to_ask(scope, name.lower())
    elif name in _BUILT_IN and name not in ("gamma", "B", "E", "P"):
        advice = f"`{name}` needs its arguments in brackets: `{name}(...)`."
    elif before_bracket:
        advice = did_you_mean(name, [*known, *_BUILT_IN, *YIELDING])
    elif len(name) > 1 and all(letter in known for letter in name):
        advice = f"For a product write `{'*'.join(name)}`; for events, `{' and '.join(name)}`."
    elif resolver.in_index and len(name) == 1:
        advice = (
            f"An index comes from the left of its line, as in `y[{name}] ~ ...`; elsewhere write a number or a slice."
        )
    general = f"Define it on an earlier line: `{name} = ...`, `{name} ~ ...` or `assume {name} > 0`."
    raise resolver.refuse(
        tree,
        f"{resolver.source.quoted(tree)} is not defined",
        advice or did_you_mean(name, known) or general,
        UndefinedName,
    )
