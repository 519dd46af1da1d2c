"""The matrix algebra of a question as it was typed, for its worked solution.

Reading `find det(transpose(X) @ X)` does the arithmetic, so the question is a bare number. Its text is read again here,
with a symbol for each named matrix. Anything but sums, products and the four functions of matrices is left alone.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import sympy as sp

from exactbayes.calculus.algebra.matrix_entries import shape_of
from exactbayes.derivation.vectors.matrix_arithmetic import TypedAlgebra
from exactbayes.derivation.vectors.matrix_lines import add, mul
from exactbayes.elaborate.scope import Scope
from exactbayes.language.call_trees import is_call
from exactbayes.language.grammar.lexer import Lexer
from exactbayes.language.grammar.parser import parse
from exactbayes.language.grammar.source import Source
from exactbayes.language.grammar.syntax import Tree
from exactbayes.model.answers import Answer
from exactbayes.model.questions import Query
from exactbayes.render.formulas.as_typed import worked_out_question

_CALLS = {"transpose": sp.Transpose, "inverse": sp.Inverse, "det": sp.Determinant, "trace": sp.Trace}


def with_algebra(answer: Answer) -> Answer:
    find = answer.find
    if answer.trace or find.question.has(Query) or worked_out_question(find) is None:
        return answer
    source = Source(find.text)
    tree = parse(source, Lexer(source, partial(is_call, Scope.of(find.model))).statement() or [])[0]
    try:
        return replace(answer, trace=(TypedAlgebra(_formula(tree, dict(find.model.lists))),))
    except (LookupError, TypeError, ValueError):  # sympy's refusals of shapes are among these
        return answer


def _formula(tree: Tree, lists: dict[str, sp.Basic]) -> sp.Expr:
    tree = tree.bare
    parts = [_formula(part, lists) for part in tree.parts]
    if tree.kind == "group" and len(parts) == 1:
        return parts[0]
    if tree.kind == "name":
        return sp.MatrixSymbol(tree.text, *shape_of(lists[tree.text]))
    if tree.kind == "number":
        return sp.Integer(int(tree.text))
    if tree.kind == "call":
        return sp.Identity(*parts) if tree.text == "identity" else _CALLS[tree.text](*parts)
    if tree.kind == "add" and all(part.is_Matrix for part in parts):
        signs = (sp.Integer(-1 if sign == "-" else 1) for sign in ("+", *tree.signs))
        return add(*map(mul, signs, parts))
    if tree.kind == "mul" and {*tree.signs} <= {"@", "*"}:
        return mul(*parts)
    raise LookupError(tree.kind)
