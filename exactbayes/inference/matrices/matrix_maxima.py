"""Joint modes and maximum likelihood estimates, with whole vectors or matrices among their subjects.

Each node is maximized out where it would be integrated out: a vector stays at the centre of its square, and a matrix at
its kernel's mode. The scalar engine maximizes what is left. So mle(w, sigma^2) is least squares, and Q/n.
"""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from exactbayes.calculus.algebra.spans import REALS
from exactbayes.calculus.matrices.affine import affine, column_of
from exactbayes.calculus.matrices.letters import Matrix
from exactbayes.calculus.matrices.matrix_notation import Reader, is_matrix, written
from exactbayes.errors import ImproperPosterior, Undefined, Unsupported
from exactbayes.inference.matrices.joint_density import JointDensity
from exactbayes.inference.matrices.matrix_finishing import concluded
from exactbayes.inference.matrices.matrix_terms import is_definite
from exactbayes.inference.matrices.scalar_problem import ScalarProblem, Solver
from exactbayes.inference.matrices.situation import Factor, Situation
from exactbayes.model import laws
from exactbayes.model.answers import Answer, Values
from exactbayes.model.asks import Ask
from exactbayes.model.laws import Formula
from exactbayes.model.matrices import DEFINITE
from exactbayes.model.questions import REST, Find


def maximum(find: Find, situation: Situation, solver: Solver) -> Answer:
    query, terms = situation.query, situation.terms
    nodes = list(dict.fromkeys(situation.nodes_in(sp.Tuple(*query.subjects))))
    scalars = [subject for subject in query.subjects if not list(situation.nodes_in(subject))]
    parts = {entry for entries in situation.complete(list(query.subjects)).values() for entry in entries}
    are_variables = all(one in parts or one in nodes or one in situation.unknown_scalars for one in query.subjects)
    if situation.is_tangled or REST in query.held or set(nodes) != set(situation.unknown) or not are_variables:
        raise _not_all()
    others = (situation.scalar_ancestors & situation.unknown_scalars) - set(scalars)
    if query.ask is Ask.MLE:
        situation.factors = _without_priors(situation, others)
    try:
        joint = JointDensity(situation, maximized=True)
    except ImproperPosterior:
        raise Undefined("the data do not single out one maximizer", "Use more data, or fewer unknowns.") from None
    if joint.scales:
        raise Unsupported("a maximum with Student vectors has no closed form", "Ask for the mode of one variable.")
    best: dict[sp.Basic, Matrix] = {node: joint.wisharts[node].fitted.mode(terms) for node in joint.matrices}
    best |= {node: joint.spread(affine(column_of(node), {node})).constant for node in joint.vectors}
    # A maximizer that is the same for all values of the other unknowns is that of their average too.
    if any(matrix.mentions & others for matrix in best.values()) or (scalars and others):
        raise _not_all()
    values: dict[sp.Basic, sp.Basic | Matrix] = {node: written(matrix) for node, matrix in best.items()}
    problem = ScalarProblem(joint, solver)
    if scalars:
        found = problem.answer(query.ask, scalars)
        if not (isinstance(found, Values) and len(found.exact) == 1):
            raise Unsupported("the scalars have no single maximizer", "Give their values after `|`.")
        values |= zip(scalars, found.exact[0] if len(scalars) > 1 else found.exact, strict=True)
    reader = Reader(terms.signs, values)
    point = [terms.stated(reader.matrix(one) if is_matrix(one) else reader.scalar(one)) for one in query.subjects]
    return concluded(Values, find, terms, (sp.Tuple(*point) if len(point) > 1 else point[0],))


def _without_priors(situation: Situation, others: set[sp.Basic]) -> list[Factor]:
    """The factors of the data, and a flat one for each unknown."""
    query, factors = situation.query, []
    held = set(sp.Tuple(query.given, *query.held).free_symbols)
    for factor in situation.factors:
        own = situation.variable_of(factor.node)
        if factor.node not in situation.unknown and own.symbols[0] not in held:
            factors.append(factor)
            continue
        parents = sp.Tuple(*laws.expressions(factor.law))
        is_above = all(node in situation.unknown or node.free_symbols & held for node in situation.nodes_in(parents))
        if own.index is not None or not is_above or parents.free_symbols & others:
            raise _not_all()
        if factor.node in situation.unknown:
            flat = Formula(sp.S.One, (DEFINITE if is_definite(own) else REALS,), proportional=True)
            factors.append(replace(factor, law=flat))
    return factors


def _not_all() -> Unsupported:
    return Unsupported(
        "with whole vectors or matrices, this maximum is found only over all the unknowns at once",
        "List each of them, or put the others after the bar.",
    )
