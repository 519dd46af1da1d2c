"""A question as an exercise words it: `find E(y[next])`, after data, is "Find the predictive mean of yₙ₊₁."

Each kind of question has its sentence in `model.asks`. Here its fields are filled in, and the model says whether the
question is about a prior, a posterior or a prediction.
"""

from __future__ import annotations

from dataclasses import replace
from string import Formatter

import sympy as sp

from exactbayes.derivation.dependency_graph import DependencyGraph, is_known
from exactbayes.derivation.work import listed
from exactbayes.model.asks import Ask, Gives
from exactbayes.model.dependencies import parents_of
from exactbayes.model.laws import Jeffreys
from exactbayes.model.model import Seen
from exactbayes.model.questions import REST, Find, NamedQuestion, Query, ask_of
from exactbayes.model.sequences import Run, declared_symbol
from exactbayes.render.documents.blocks import Part
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.as_typed import worked_out_question
from exactbayes.render.formulas.book_questions import percentage
from exactbayes.render.formulas.notation import notation_of
from exactbayes.render.formulas.plain_text import text
from exactbayes.render.formulas.question_forms import givens_of, subject_forms
from exactbayes.render.formulas.unevaluated import UnevaluatedLayout


class TaskWording:
    def __init__(self, find: Find) -> None:
        self.find, self.graph = find, DependencyGraph(find.model)
        notation = replace(notation_of(find.model, True, find.observations), observed=bool(find.observations))
        self.layout = UnevaluatedLayout(notation, dict(find.model.numerals))

    def instruction(self) -> list[Part]:
        question = self.find.question
        if isinstance(question, Query) and (sentence := self._sentence(question)):
            *parts, last = self._filled(sentence, question)
            assert isinstance(last, str)
            parts, mark = [*parts, last[:-1]], last[-1]
        else:
            parts, mark = ["Find ", worked_out_question(self.find) or self.layout.whole(question)], "."
            if self.find.observations and not ask_of(question) and question.has(Query):
                parts = ["Given the data, find ", worked_out_question(self.find) or self._before_data(question)]
        rules = [f.joined("=", f.Name(x.name), self._before_data(x.question)) for x in _named_questions(question)]
        return [part for part in (*parts, *([", where ", *listed(rules)] if rules else []), mark) if part]

    def _before_data(self, question: sp.Expr) -> f.Form:
        notation = replace(self.layout.notation, observed=False)
        return UnevaluatedLayout(notation, dict(self.find.model.numerals)).whole(question)

    def _sentence(self, query: Query) -> str:
        record = query.ask.record
        if query.ask is Ask.ARGMIN and ask_of(query.subjects[0]) is Ask.MEAN:
            what = "action" if isinstance(query.subjects[-1], sp.Tuple) else "estimate"
            return f"Find the Bayes {what} {{action}} under the loss {{loss}}."
        if query.ask is Ask.KL and ask_of(other := query.subjects[1]) is Ask.PRIOR and self.find.observations:
            is_its_own = query.subjects[0] == Query(Ask.DISTRIBUTION, other.subjects) and not givens_of(other)
            return record.task.replace("{1}", "its prior") if is_its_own else record.task
        if query.ask is Ask.PRIOR and all(map(self._has_jeffreys_prior, query.subjects)):
            return "Find the Jeffreys prior for {subjects}{given}."
        return record.task or (record.task_after_data if self.find.observations else "")

    def _has_jeffreys_prior(self, subject: sp.Basic) -> bool:
        owner = self.find.model.owners.get(subject)
        return bool(owner) and all(isinstance(case.law, Jeffreys) for case in self.graph.cases(subject))

    def _filled(self, sentence: str, query: Query) -> list[Part]:
        pieces = Formatter().parse(sentence)
        return [part for before, field, _, _ in pieces for part in (before, *self._field(field, query)) if part]

    def _field(self, field: str | None, query: Query) -> list[Part]:
        layout, subjects = self.layout, subject_forms(query, self.layout)
        match field:
            case None:  # after the last words
                return []
            case "subjects":
                return listed(subjects)
            case "others":
                return listed(subjects[1:])
            case "given":
                givens: list[Part] = [*layout.forms(x for x in givens_of(query) if x != REST)]
                if REST in query.held and query.ask.gives is not Gives.DISTRIBUTION:
                    givens.append("the rest")
                return [" given ", *listed(givens)] if givens else []
            case "posterior":
                return [self._standing(query)]
            case "joint":
                return ["joint " if len(subjects) > 1 else ""]
            case "that":
                chains = (x for x in f.typeset_within(subjects[0]) if isinstance(x, f.Infix))
                return ["that" if any(f.chain_level(x) == f.RELATION for x in chains) else "of"]
            case "percent":
                level = percentage(query.ask.level_among(query.subjects), layout)
                return [text(level) if isinstance(level, f.Number) else level]
            case "formula":
                return [layout.whole(query)]
            case "approach":
                return [f.joined("→", *subjects[1:])]
            case "action":
                *_, action, allowed = subjects
                if isinstance(query.subjects[-1], sp.Tuple):
                    return [f.joined("in", action, f.Group("{", layout.forms(query.subjects[-1]), "}"))]
                return [action] if query.subjects[-1] is sp.true else [action, " with ", allowed]
            case "loss":
                return [layout.whole(query.subjects[0].subjects[0]), *self._field("given", query.subjects[0])]
        inner = query.subjects[int(field)]
        is_described = query.ask.record.of_answers and isinstance(inner, Query)
        if is_described and (sentence := self._sentence(inner)).startswith("Find "):
            return self._filled(sentence.removeprefix("Find ").removesuffix("."), inner)
        return [subjects[int(field)]]

    def _standing(self, query: Query) -> str:
        """The word, with its space, for what the subjects' distribution is; none if it is just that."""
        if REST in query.held and query.ask.gives is Gives.DISTRIBUTION:
            return "full conditional "
        model, observations = self.find.model, self.find.observations
        parts = self.graph.parts(*query.subjects)
        symbols = {x for part in parts for x in _unknowns(part) if x in model.owners}
        owners = [model.owners[x] for x in symbols]
        drawn = [one for one in model.variables if not one.defined]
        causes = {x for one in drawn for x in parents_of(one) if one.starts or x not in one.symbols}
        causes = {x for part in self.graph.parts(*(x for x in causes if x in model.owners)) for x in _unknowns(part)}
        seen = self.graph.parts(*(one.event for one in observations if isinstance(one, Seen)))
        is_outcome = bool(owners) and not symbols & causes and all(map(self._has_parameters, symbols))
        is_new = not set(parts) & set(seen) and not any(is_known(part, observations) for part in parts)
        if observations:
            return "predictive " if is_outcome and is_new else "posterior "
        if givens_of(query) or not owners or any(owner.starts for owner in owners):
            return ""
        if is_outcome:
            return "prior predictive "
        return "prior " if symbols <= causes and not any(map(self.graph.is_discrete, symbols)) else ""

    def _has_parameters(self, symbol: sp.Symbol) -> bool:
        """Whether its law holds an unknown: after data any, and before them a continuous one."""
        owners = self.find.model.owners
        parents = [owners[x] for x in parents_of(owners[symbol]) if x in owners and x not in owners[symbol].symbols]
        return any(self.find.observations or parent.is_counted is False for parent in parents)


def _unknowns(part: sp.Expr) -> set[sp.Basic]:
    return set(part.free_symbols) if isinstance(part, Run) else {declared_symbol(part)}


def _named_questions(question: sp.Basic) -> list[NamedQuestion]:
    return list(dict.fromkeys(x for x in sp.preorder_traversal(question) if isinstance(x, NamedQuestion)))
