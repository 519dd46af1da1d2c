"""The answers to the questions inside another, and all that they rest on."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.matrix_entries import as_expression
from exactbayes.calculus.matrices.matrix_notation import is_matrix
from exactbayes.errors import Unsupported
from exactbayes.inference.matrices.matrix_terms import signs_of
from exactbayes.inference.matrices.scalar_problem import Solver
from exactbayes.model.answers import Answer, Value, Values
from exactbayes.model.matrices import MOMENTS
from exactbayes.model.model import AssumedMatrix, Model, assumed
from exactbayes.model.questions import Find, Query, questions_in


class InnerAnswers:
    def __init__(self, find: Find, solver: Solver) -> None:
        self._find, self._solver = find, solver
        self.answers: list[Answer] = []

    def answer(self, query: Query) -> Answer:
        self.answers.append(self._solver(replace(self._find, question=query, text="")))
        return self.answers[-1]

    def filled(self, formula: sp.Basic) -> sp.Basic:
        return formula.xreplace({query: value_of(self.answer(query)) for query in questions_in(formula)})

    @property
    def provisos(self) -> list[Boolean]:
        return [proviso for found in self.answers for proviso in found.provisos]

    @property
    def closed_model(self) -> Model:
        """A model in which all that the answers hold is assumed."""
        model = self._find.model
        facts = dict.fromkeys(fact for found in self.answers for fact in (*found.facts.conditions, *found.provisos))
        scalars = [own for variable in model.variables if variable.index is None for own in variable.symbols]
        matrices = tuple(AssumedMatrix(own, True) for own in signs_of(model))
        closed = Model(symbols=model.symbols, assumptions=model.assumptions, matrices=matrices, remarks=model.remarks)
        return closed.assuming(*facts, symbols=(own for own in scalars if not is_matrix(own)))

    def behind(self, found: Answer, find: Find) -> Answer:
        """An answer that rests on these too."""
        provisos = assumed(find.model).irredundant(dict.fromkeys((*self.provisos, *found.provisos)))
        return replace(found, find=find, provisos=tuple(provisos), trace=(*self.answers, *found.trace))


def value_of(found: Answer) -> sp.Basic:
    ask = found.find.question.ask
    if isinstance(found, Value):
        return found.exact
    if isinstance(found, Values) and (ask in MOMENTS or len(found.exact) == 1):
        value = sp.Tuple(*found.exact) if ask in MOMENTS else found.exact[0]
        return as_expression(value) if is_matrix(value) else value
    raise Unsupported(f"{ask} gives no single value, so it cannot be part of a formula", "Ask for it alone.")
