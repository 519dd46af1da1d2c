"""Trees to questions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.elaborate.scope import BINARY, Scope, is_event, is_list, items_of
from exactbayes.errors import AmbiguousArgument, UndefinedName
from exactbayes.language import lists
from exactbayes.language.grammar.syntax import Tree, conjuncts
from exactbayes.model.asks import Ask
from exactbayes.model.indices import local_symbol
from exactbayes.model.questions import Query
from exactbayes.model.sequences import Element

if TYPE_CHECKING:
    from exactbayes.language.expressions import Resolver

ASKS = {ask.value: ask for ask in Ask if ask not in (Ask.DISTRIBUTION, Ask.DENSITY_AT)} | {"Pr": Ask.PROBABILITY}

# The arguments of those that take a fixed number, and an example.
_FORMS = {
    Ask.MEAN: ("number", "E(x)"),
    Ask.VARIANCE: ("number", "Var(x)"),
    Ask.SD: ("number", "SD(x)"),
    Ask.MEDIAN: ("number", "median(x)"),
    Ask.COVARIANCE: ("number number", "Cov(x, y)"),
    Ask.CORRELATION: ("number number", "Corr(x, y)"),
    Ask.QUANTILE: ("number level", "quantile(x, 0.9)"),
    Ask.INTERVAL: ("number level", "interval(x, 95%)"),
    Ask.HDI: ("number level", "hdi(x, 95%)"),
    Ask.EVIDENCE: ("", "evidence"),
    Ask.BAYES_FACTOR: ("event event", "bayes_factor(H = a, H = b)"),
    Ask.INDEPENDENT: ("event event", "independent(A, B)"),
    Ask.DISJOINT: ("event event", "disjoint(A, B)"),
    Ask.ARGMIN: ("objective action", "argmin(E(abs(x - d)), d)"),
    Ask.ARGMAX: ("objective action", "argmax(P(x = d), d in {1, 2, 3})"),
    Ask.SOLVE: ("event symbol", "solve(P(A | B) = 0.9, p)"),
    Ask.LEAST: ("event symbol", "least(SD(x) < 0.1, n)"),
}
_ABOUT_SYMBOLS = (Ask.ARGMIN, Ask.ARGMAX, Ask.SOLVE, Ask.LEAST)
_NOT_NUMBERS = (Ask.INTERVAL, Ask.HDI, Ask.INDEPENDENT, Ask.DISJOINT)


def question(resolver: Resolver, group: Tree) -> sp.Expr:
    """What follows `find` or `check`."""
    if len(group.parts) > 1:
        typed = [resolver.source.typed(part) for part in group.parts]
        both = Tree("group", "", group.start, group.parts[-1].end)
        joint = [] if any(part.text in ASKS for part in group.parts) else [f"({', '.join(typed)})"]
        raise resolver.refuse(
            both, "a question has one subject", resolver.rewritten(both, *joint, "; find ".join(typed))
        )
    tree = group.parts[0]
    if tree.is_brackets("()") and tree.given and not group.given:
        return question(resolver, Tree("group", "", tree.start + 1, tree.end - 1, tree.parts, given=tree.given))
    if tree.is_name("evidence") and resolver.defines("evidence") and not group.given:
        advice = resolver.rewritten(tree, "evidence()", "(evidence)")
        raise resolver.refuse(tree, "`evidence` may be the probability of the data, or your own name", advice)
    with resolver.changed(asking=True):
        subjects = spread(resolver, [tree])
        given, held = _conditions(resolver, group.given)
    for subject in subjects:
        for query in subject.atoms(Query):
            if query.ask in _NOT_NUMBERS and [query] != subjects:
                raise resolver.refuse(
                    tree, f"`{query.ask}` is not one number, so it stands alone", "Ask it on a line of its own."
                )
    if any(is_uncertain(resolver.scope, subject) for subject in subjects):
        return Query(Ask.DISTRIBUTION, subjects, given, held)
    if group.given:
        raise resolver.refuse(
            group.given[0], "this condition is outside the question", "Put it inside the brackets: `E(x | A)`."
        )
    if len(subjects) != 1:
        raise resolver.refuse(tree, "a question has one answer", "Ask for each item on a line of its own.")
    return subjects[0]


def is_uncertain(scope: Scope, value: sp.Expr) -> bool:
    """Whether it holds variables outside its questions, apart from those that their answers are functions of."""
    queries = value.atoms(Query)
    functions_of = [part for query in queries for part in query.held]
    functions_of += [part for query in queries if query.ask in (Ask.DENSITY, Ask.LIKELIHOOD) for part in query.subjects]
    pending = [value]
    while pending:
        node = pending.pop()
        if not isinstance(node, Query) and node not in functions_of:
            if node in scope.random:
                return True
            pending += node.args
    return False


def spread(resolver: Resolver, trees: list[Tree]) -> list[sp.Expr]:
    return [part for tree in trees for part in flattened(resolver.item(tree))]


def flattened(value: sp.Basic) -> Iterator[sp.Expr]:
    if is_list(value):
        for item in items_of(value):
            yield from flattened(item)
    else:
        yield value


def _conditions(resolver: Resolver, trees: list[Tree]) -> tuple[Boolean, list[sp.Expr]]:
    """What follows `|`: the event that is given, and the variables that are held."""
    if resolver.declare_event:
        return sp.And(*map(resolver.event, trees)), []
    events: list[Boolean] = []
    held: list[sp.Expr] = []
    scope = resolver.scope
    for tree in conjuncts(trees):
        value = resolver.value(tree)
        if is_event(value) or not scope.is_random(value) or is_switch(scope, value):
            events.append(resolver.as_event(value, tree))
        else:
            held += flattened(value)
    return sp.And(*events), held


def asked(resolver: Resolver, call: Tree) -> Query:
    """`P(...)`, `E(...)` and the rest."""
    ask, parts, conditions = ASKS[call.text], call.parts, call.given
    if ask not in _FORMS:
        ask, subjects = _any_number_of(resolver, ask, call)
    else:
        form, example = _FORMS[ask][0].split(), _FORMS[ask][1]
        if len(parts) == 1 and len(conditions) > 1 and form[-1:] == ["level"]:
            parts, conditions = [*parts, conditions[-1]], conditions[:-1]
        if len(parts) != len(form):
            cause = f"`{call.text}` takes {len(form)} argument{'s' * (len(form) != 1)}, not {len(parts)}"
            raise resolver.refuse(call, cause, f"Write, for example, `{example}`.")
        if form[-1:] == ["action"]:
            subjects = _decision(resolver, *parts)
        elif ask is Ask.INDEPENDENT and names_variables(resolver.scope, values := [*map(resolver.value, parts)]):
            subjects = values
        else:
            subjects = [_argument(resolver, role, part) for role, part in zip(form, parts, strict=True)]
    if conditions and ask in _ABOUT_SYMBOLS:
        raise resolver.refuse(
            conditions[0], f"`{call.text}` takes no condition", "Put it inside the inner question: `E(x | A)`."
        )
    query = Query(ask, subjects, *_conditions(resolver, conditions))
    return query if ask in _ABOUT_SYMBOLS else _with_inner_switches(resolver, call, query)


def is_switch(scope: Scope, value: sp.Basic) -> bool:
    """Whether it is a Bernoulli variable, which may stand for the event that it is 1."""
    owner = value.sequence if isinstance(value, Element) else value
    return owner in scope.switches and scope.takes(value) <= BINARY


def names_variables(scope: Scope, values: list[sp.Basic]) -> bool:
    """Whether `independent` is asked of variables, not of events."""
    are_variables = all(not (is_event(value) or is_list(value)) and scope.is_random(value) for value in values)
    return are_variables and not all(is_switch(scope, value) for value in values)


def _with_inner_switches(resolver: Resolver, call: Tree, query: Query) -> Query:
    """In E(E(x | t)) a Bernoulli t is the variable: as an event, it would leave nothing to average."""
    changed, scope = {}, resolver.scope
    for inner in sp.Tuple(*query.subjects).atoms(Query):
        stated = [part for part in sp.And.make_args(inner.given) if part not in sp.And.make_args(query.given)]
        switches = [part for part in stated if isinstance(part, sp.Eq) and part.lhs in _bare_conditions(resolver, call)]
        if switches:
            given = sp.And(*(part for part in sp.And.make_args(inner.given) if part not in switches))
            changed[inner] = Query(inner.ask, inner.subjects, given, [*inner.held, *(part.lhs for part in switches)])
            name = switches[0].lhs
    if changed and any(is_uncertain(scope, subject) for subject in query.subjects):
        advice = f"Write `{name} = 1` for the event. For the variable, define it as `{name} ~ Binomial(1, ...)`."
        raise resolver.refuse(call, f"after the inner `|`, `{name}` has two readings", advice, AmbiguousArgument)
    return Query(query.ask, [part.xreplace(changed) for part in query.subjects], query.given, query.held)


def _bare_conditions(resolver: Resolver, call: Tree) -> set[sp.Basic]:
    """The Bernoulli variables that stand alone after a `|` inside the call's arguments."""
    found, pending = set(), list(call.parts)
    while pending:
        tree = pending.pop()
        pending += tree.parts
        names = (part for part in conjuncts(tree.given) if part.bare.kind in ("name", "index"))
        found |= {value for part in names if is_switch(resolver.scope, value := resolver.value(part))}
    return found


def _any_number_of(resolver: Resolver, ask: Ask, call: Tree) -> tuple[Ask, list[sp.Basic]]:
    at_a_point = ask is Ask.DENSITY and any(part.bare.kind in ("compare", "and") for part in call.parts)
    if call.parts and (at_a_point or ask in (Ask.PROBABILITY, Ask.ODDS)):
        if at_a_point and any(part.signs != ["="] for part in conjuncts(call.parts)):
            raise resolver.refuse(
                call, "a density is taken at a point", "Write `density(x = 1/3)`; for a range, ask `P(...)`."
            )
        return Ask.DENSITY_AT if at_a_point else ask, [sp.And(*map(resolver.event, call.parts))]
    subjects = spread(resolver, call.parts)
    if not subjects:
        raise resolver.refuse(
            call, f"`{call.text}` needs something to ask about", f"Write, for example, `{call.text}(x)`."
        )
    return ask, subjects


def _argument(resolver: Resolver, role: str, tree: Tree) -> sp.Basic:
    if role == "event":
        return resolver.event(tree)
    value = resolver.number(tree)
    if role == "level" and (resolver.scope.is_random(value) or (value.is_Number and not 0 <= value <= 1)):
        raise resolver.refuse(tree, "a level is a fixed number between 0 and 1", "Write, for example, `0.95` or `95%`.")
    if role == "symbol" and (not value.is_Symbol or value in resolver.scope.random):
        advice = "Leave it open with `assume`, as in `assume 0 < p < 1` or `assume n in {1..oo}`."
        raise resolver.refuse(
            tree, f"{resolver.source.quoted(tree)} is not a symbol to solve for", advice, UndefinedName
        )
    return value


def _decision(resolver: Resolver, objective: Tree, action: Tree) -> list[sp.Basic]:
    """The objective, the action's symbol, and the actions or a condition on them."""
    operands = action.parts if action.kind == "compare" else [action]
    names = [part.text for part in operands if part.kind == "name"]
    if not names:
        raise resolver.refuse(action, "the action needs a name", "Write `d`, `d in [0, 1]` or `d in {buy, wait}`.")
    scope = resolver.scope
    name = names[0] if action.signs == ["in"] else next((n for n in names if not resolver.defines(n)), names[0])
    chosen = local_symbol(name) if symbol(name) in scope.random else symbol(name)
    options: sp.Basic = sp.true
    if action.signs == ["in"] and _is_finite(resolver, listed := action.parts[1]):
        members = lists.members(resolver, listed.parts, resolver.declaring(listed.parts))
        options = sp.Tuple(*dict.fromkeys(resolver.as_scalar(member, listed) for member in members))
    with resolver.changed(local={**resolver.local, name: chosen}):
        if options is sp.true and action.kind == "compare":
            options = resolver.event(action)
        if isinstance(options, sp.Tuple):
            scope.actions[chosen] = scope.takes(options)
        try:
            return [resolver.number(objective), chosen, options]
        finally:
            scope.actions.pop(chosen, None)


def _is_finite(resolver: Resolver, tree: Tree) -> bool:
    if not (tree.is_brackets("{}") and tree.parts):
        return False
    grid = lists.grid(resolver, tree.parts)
    return grid is None or bool((grid.last - grid.first).is_Rational)
