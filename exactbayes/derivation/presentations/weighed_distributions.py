"""A distribution that has no presentation of its own: the weighing that kept it, and then its kernel or its total."""

from __future__ import annotations

from exactbayes.derivation.attempts import optional
from exactbayes.derivation.block_steps import block_steps
from exactbayes.derivation.dependency_graph import Parts
from exactbayes.derivation.presentations import kernel_steps
from exactbayes.derivation.shapes import single
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.trace_view import keeping, weight_steps
from exactbayes.derivation.work import Calculation, Steps, Work
from exactbayes.derivation.written import Running, Times
from exactbayes.inference.trace import LawLeft
from exactbayes.model.questions import Query


def distribution_steps(stage: Stage, subjects: Parts, only_if_summed: bool = False) -> Steps:
    """The weighing that kept these subjects, and its division by its total."""
    if known := [record for record in stage.records(LawLeft) if record.subjects == subjects]:
        yield from block_steps(known[-1].block, known[-1].meanings, stage)
        return
    record, is_divided = keeping(stage, subjects), bool(stage.observations or stage.held or stage.model.requirements)
    if record.weighing.removals or record.weighing.blocks or (is_divided and not only_if_summed):
        steps = list(weight_steps(stage, keep=subjects))
        if is_divided and steps:
            steps[-1:] = optional(stage.memory, _by_kernel(stage, subjects, steps[-1])) or [
                steps[-1],
                kernel_steps.named(None),
            ]
        yield from steps


def _by_kernel(stage: Stage, subjects: Parts, chain: Work) -> Steps:
    """The chain, carried on from its last product to the name of the law."""
    found = stage.distribution(*subjects)
    piece = single(found.marginal)
    if not (isinstance(chain, Calculation) and chain.lines and found.law and piece) or len(subjects) > 1:
        return
    if not chain.value.has(Running, Query):
        [x] = found.marginal.variables
        factors = chain.value.args if isinstance(chain.value, Times) else [chain.value]
        facts = found.facts.within(x, piece.spans[0])
        yield from kernel_steps.derived(stage, chain.left, chain.lines, factors, x, found.law, facts)
