"""Trees to questions."""

from __future__ import annotations

import sympy as sp

from exactbayes.calculus.algebra.nodes import symbol
from exactbayes.elaborate import lists, queries
from exactbayes.elaborate.coercions import as_item
from exactbayes.elaborate.scope import with_root
from exactbayes.errors import UndefinedName
from exactbayes.language import index_trees, list_trees
from exactbayes.language.grammar.syntax import Tree, conjuncts
from exactbayes.language.heads import is_squared
from exactbayes.language.resolver import TreeReader
from exactbayes.model.asks import Ask, Takes
from exactbayes.model.indices import local_symbol
from exactbayes.model.questions import REST, ask_of
from exactbayes.model.squares import root_name, square_name, square_under

ASKS = {ask.value: ask for ask in Ask if ask.record.example} | {"Pr": Ask.PROBABILITY}
"""The questions that are typed by a word."""


def question(resolver: TreeReader, group: Tree) -> sp.Expr:
    """What follows `find` or `check`."""
    if len(group.parts) > 1:
        typed = [resolver.source.typed(part) for part in group.parts]
        both = Tree("group", "", group.start, group.parts[-1].end)
        joint = [] if any(part.text in ASKS for part in group.parts) else [f"({', '.join(typed)})"]
        advice = resolver.rewritten(both, *joint, "; find ".join(typed))
        raise resolver.refuse(both, "a question has one subject", advice)
    tree = group.parts[0]
    if tree.is_brackets("()") and tree.given and not group.given:
        return question(resolver, Tree("group", "", tree.start + 1, tree.end - 1, tree.parts, given=tree.given))
    if tree.is_name("evidence") and resolver.defines("evidence") and not group.given:
        advice = resolver.rewritten(tree, "evidence()", "(evidence)")
        raise resolver.refuse(tree, "`evidence` may be the probability of the data, or your own name", advice)
    with resolver.changed(asking=True):
        return conditional(resolver, group)


def conditional(resolver: TreeReader, group: Tree) -> sp.Expr:
    """What is asked by values and the conditions after their bar, as in `(x | A)` and `(evidence | H = 1)`."""
    values, first = [resolver.item(part) for part in group.parts], group.parts[0]
    if len(values) == 1 and not group.given and not first.bare.is_brackets("()"):
        of_matrix = queries.matrix_question(values[0], resolver.at(first))
        if of_matrix is not None:
            return of_matrix
    subjects = [part for value in values for part in lists.flattened(value)]
    conditions = _conditions(resolver, group.given)
    return queries.question(subjects, conditions, resolver.at(first), resolver.at([*group.given, first][0]))


def spread(resolver: TreeReader, trees: list[Tree]) -> list[sp.Expr]:
    """Their values, with each list taken apart."""
    return [part for tree in trees for part in lists.flattened(resolver.item(tree))]


def _conditions(resolver: TreeReader, trees: list[Tree]) -> list[queries.Argument]:
    if resolver.declare_event:
        return [(resolver.event(tree), resolver.at(tree)) for tree in trees]
    return [(_condition(resolver, tree), resolver.at(tree)) for tree in conjuncts(trees)]


def _condition(resolver: TreeReader, tree: Tree) -> sp.Basic:
    if tree.is_name("rest") and not resolver.defines("rest") and "rest" not in resolver.scope.labels:
        return REST
    return index_trees.value_or_slice(resolver, tree)


def asked(resolver: TreeReader, call: Tree) -> sp.Expr:
    """`P(...)`, `E(...)` and the rest."""
    ask, parts, given, at = ASKS[call.text], call.parts, call.given, resolver.at(call)
    if len(parts) == 1 and len(given) > 1 and ask.record.takes[-1:] == (Takes.LEVEL,):  # interval(x | A, 90%)
        parts, given = [*parts, given[-1]], given[:-1]
    elif len(parts) == 1 and _takes_a_question(ask) and len(given) >= len(ask.record.takes):  # limit(x | A, n, oo)
        end = len(given) - len(ask.record.takes) + 1
        first = Tree("brackets", "()", parts[0].start, given[end - 1].end, parts, given=given[:end])
        parts, given = [first, *given[end:]], []
    roles = queries.roles(ask, len(parts), at)
    with resolver.changed(in_question=True):
        if Takes.ACTION in roles:
            written = _decision(resolver, roles, parts)
        else:
            written = [_argument(resolver, role, part) for role, part in zip(roles, parts, strict=True)]
        query = queries.query(ask, written, _conditions(resolver, given), at)
    return query if resolver.in_question else queries.settled(query)


def _takes_a_question(ask: Ask) -> bool:
    """Whether its first argument is a question of its own, which may have conditions."""
    return ask.record.of_answers or Takes.ACTION in ask.record.takes


def _argument(resolver: TreeReader, role: Takes, tree: Tree) -> queries.Argument:
    if role in (Takes.EVENT, Takes.EVENTS):
        return resolver.likely_event(tree)
    if role in (Takes.LAW, Takes.ANSWER, Takes.NUMBER) and tree.is_brackets("()") and tree.given:
        inner = conditional(resolver, tree)
        if role is not Takes.NUMBER or ask_of(inner) is not Ask.DISTRIBUTION:
            return inner, resolver.at(tree)
    if role is Takes.DATA:
        parts = tree.parts if tree.is_brackets("()") and not tree.given else [tree]
        return sp.Tuple(*(as_item(index_trees.value_or_slice(resolver, part)) for part in parts)), resolver.at(tree)
    return resolver.value(tree), resolver.at(tree)


def _decision(resolver: TreeReader, roles: tuple[Takes, ...], parts: list[Tree]) -> list[queries.Argument]:
    """The arguments of a question about an action, which the others may mention by its name."""
    action, scope = parts[roles.index(Takes.ACTION)], resolver.scope
    name = _name_of_action(resolver, action)
    chosen = local_symbol(name) if symbol(name) in scope.random else symbol(name)
    _check_action(resolver, name, action, parts[0])
    options: sp.Basic = sp.true
    if action.signs == ["in"] and _is_finite(resolver, action.parts[1]):
        listed = action.parts[1]
        members = list_trees.members(resolver, listed.parts, resolver.declaring(listed.parts))
        options = queries.actions(members, resolver.at(listed))
        scope.actions[chosen] = scope.takes(options)
    try:
        with resolver.changed(local=resolver.local | with_root(name, chosen)):
            if options is sp.true and action.kind == "compare":
                options = resolver.event(action)
            own = sp.Tuple(chosen, options), resolver.at(action)
            pairs = zip(roles, parts, strict=True)
            return [own if part is action else _argument(resolver, role, part) for role, part in pairs]
    finally:
        scope.actions.pop(chosen, None)


def _check_action(resolver: TreeReader, name: str, action: Tree, objective: Tree) -> None:
    """Refuse an action that the objective cannot depend on, though it looks as if it did."""
    meaning = resolver.scope.names.get(root_name(name))
    is_root = isinstance(meaning, sp.Basic) and square_under(meaning) is not None
    if is_root and name == root_name(name) and not resolver.scope.is_random(meaning):
        raise resolver.refuse(action, f"the symbol is `{name}^2`, not its root", f"Ask for the best `{name}^2`.")
    is_assumed = (is_root or meaning == symbol(name)) and symbol(name) not in resolver.scope.random
    if not is_assumed and not any(part.is_name(root_name(name)) for part in objective.walk()):
        advice = "Use it in the objective, or name a symbol that `assume` declares."
        raise resolver.refuse(action, f"the objective does not depend on `{name}`", advice, UndefinedName)
    for call in (part for part in objective.walk() if part.kind == "call" and part.text in ("likelihood", "density")):
        if symbol(name) in resolver.scope.random and any(part.is_name(name) for part in call.parts):
            advice = f"Write `{'mle' if call.text == 'likelihood' else 'mode'}({name})`."
            raise resolver.refuse(action, f"`{name}` is a variable of the model, not an action", advice)


def _name_of_action(resolver: TreeReader, action: Tree) -> str:
    operands = action.parts if action.kind == "compare" else [action]
    for part in filter(is_squared, operands):
        if resolver.scope.names.get(part.parts[0].text) == sp.sqrt(symbol(square_name(part.parts[0].text))):
            return square_name(part.parts[0].text)
    names = [part.text for part in operands if part.kind == "name"]
    if not names:
        raise resolver.refuse(action, "the action needs a name", "Write `d`, `d in [0, 1]` or `d in {buy, wait}`.")
    if action.signs == ["in"]:
        return names[0]
    return next((name for name in names if not resolver.defines(name)), names[0])


def _is_finite(resolver: TreeReader, tree: Tree) -> bool:
    if not (tree.is_brackets("{}") and tree.parts):
        return False
    grid = list_trees.grid(resolver, tree.parts)
    return grid is None or bool((grid.last - grid.first).is_Rational)
