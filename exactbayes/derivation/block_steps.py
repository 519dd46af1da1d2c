"""A block of normal variables, Dirichlet shares or counts that the engine solved whole, and the laws that it left."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import sympy as sp

from exactbayes.calculus.algebra.abbreviations import spelt_out
from exactbayes.derivation.shapes import is_short
from exactbayes.derivation.stage import Stage
from exactbayes.derivation.vectors.matrix_letters import Letters
from exactbayes.derivation.vectors.matrix_lines import computed, form, inverted, mul, readable, total, trace, transposed
from exactbayes.derivation.work import Calculation, Line, Note, Steps, Word, listed, together
from exactbayes.derivation.written import Plus, meaning
from exactbayes.inference.elimination.blocks.block_records import SolvedNormals, SolvedShares
from exactbayes.inference.elimination.records import SolvedBlock
from exactbayes.model.laws import Law, Named, Point, expressions, transformed

_MOST_NAMED, _MOST_COUNTS = 6, 12


def block_steps(block: SolvedBlock, names: Mapping[sp.Basic, sp.Basic], stage: Stage) -> Steps:
    """`names` says what the engine's own symbols are called."""

    def shown(value: sp.Basic) -> sp.Basic:
        return stage.tidy(spelt_out(value)).xreplace(names)

    variables = _some([x.xreplace(names) for x in block.variables if not x.is_Dummy])
    if block.kind == "normal":
        parameters = [x.xreplace(names) for x in block.parameters]
        for factor in (x for x in block.parameters if x.is_Dummy and x.name == "mixing"):
            yield Note(
                "A multivariate t is a normal vector whose covariance has a hidden factor ",
                factor.xreplace(names),
                ", which is inverse gamma with half the degrees of freedom for both its parameters.",
            )
        given: list[Word] = ["Given ", *listed(parameters), ", the"] if parameters else ["The"]
        yield from (completed := list(_completed(block, names, stage)))
        if not completed and stage.memory.is_new("quadratic form", stage.observations, *variables, *parameters):
            words = " is the exponential of a quadratic form. Completing its squares integrates them all at once."
            yield Note(*given, " density of ", *variables, words)
    elif block.kind == "count":
        yield Note(
            "Sum over ",
            *variables,
            " by generating functions. Each draw is a substitution in the generating function of its parents, ",
            "and each observed count is a derivative of it, so no infinite sum is cut short.",
        )
    elif isinstance(block, SolvedShares) and any(block.counts) and len(block.counts) <= _MOST_COUNTS:
        prior, counts = (sp.Tuple(*map(shown, each)) for each in (block.prior, block.counts))
        after = sp.Tuple(*(a + n for a, n in zip(prior, counts, strict=True)))
        yield Note(
            *("The likelihood raises each share to its count, and the counts are ", counts, ". "),
            *("They add to the powers of the prior, whose parameters ", prior, " so become ", after, "."),
        )
    else:
        yield Note("The density of ", *variables, " is a Dirichlet kernel, to whose powers any observed counts add.")
    for position, node in enumerate(block.laws):
        law = transformed(node.cases[0][1], shown)
        earlier = [x.xreplace(names) for other in block.laws[:position] for x in other.own if x in node.mentions]
        opening: list[Word] = ["Given ", *listed(earlier), " too, "] if earlier else ["Then "]
        if block.kind == "Dirichlet" and any(x.xreplace(names).is_Add for x in node.own):
            opening.insert(0, "Merging shares adds their parameters. ")
        yield Note(*opening, together([x.xreplace(names) for x in node.own]), *_described(law), ".")
    if block.averaged and is_short(mean := shown(block.averaged[1])):
        yield Note("By the moments of that law, ", shown(block.averaged[0]), " has the mean ", mean, ".")


def _completed(block: SolvedBlock, names: Mapping[sp.Basic, sp.Basic], stage: Stage) -> Steps:
    """The precision matrix and the mean of a few variables, if those are numbers."""
    if not isinstance(block, SolvedNormals) or not 1 < len(block.free) <= _MOST_NAMED:
        return
    terms, free = block.exponent(), block.free
    whole, called = sp.Add(*terms), [x.xreplace(names) for x in free]
    if whole.free_symbols != set(free) or any(x.is_Dummy for x in called):
        return
    if not stage.memory.is_new("normal block", whole.xreplace(names)):
        yield Note("The normal kernel in ", *listed(called), " was found above.")
        return
    yield from completed_square(stage, called, [sp.factor(term).xreplace(names) for term in terms])


def completed_square(stage: Stage, means: Sequence[sp.Expr], terms: Sequence[sp.Expr]) -> Steps:
    """From the terms of -2 log of a normal kernel in these unknowns, to their covariance and their mean."""
    plain = {x: sp.Dummy(real=True) for x in means}  # sympy cannot differentiate by a draw such as theta[1]
    letters, zero = Letters(stage), dict.fromkeys(plain.values(), sp.S.Zero)
    whole = meaning(Plus(*terms)).xreplace(plain)
    vector = letters.new("z", sp.ImmutableMatrix(means))
    precision = letters.new("Lambda", sp.ImmutableMatrix(sp.hessian(whole, list(zero)) / 2).expand())
    pull = letters.new("h", sp.ImmutableMatrix([-whole.diff(x).xreplace(zero) / 2 for x in zero]).expand())
    exponent = letters.new("Q", Plus(*terms))
    powers = total(form(vector, precision), trace(sp.Integer(-2), transposed(pull), vector), whole.xreplace(zero))
    stage.memory.is_new("letter", exponent)
    yield Note(
        "The normal densities that hold ",
        *listed(means),
        " multiply to a constant times ",
        sp.exp(-exponent / 2),
        ", where",
    )
    yield Calculation(exponent, [Line(exponent.value)])
    yield Note("Collecting powers gives")
    yield Calculation(exponent, [Line(powers)])
    yield Note(
        "Completing the square leaves a normal kernel in ",
        vector,
        ", with the precision ",
        precision,
        ". Its covariance and mean are",
    )
    for value in (inverted(precision), mul(inverted(precision), pull)):
        entries = computed(letters.plain(value))
        yield Calculation(value, [Line(entries.applyfunc(sp.factor) if entries.free_symbols else readable(entries))])


def _some(variables: Sequence[sp.Basic]) -> list[Word]:
    if len(variables) <= _MOST_NAMED:
        return list(listed(variables or ["these variables"]))
    return [variables[0], ", ", variables[1], f" and {len(variables) - 2:,} more"]


def _described(law: Law) -> list[Word]:
    is_shown = all(map(is_short, expressions(law)))
    if isinstance(law, Point):
        return [" is ", law.value] if is_shown else [" is fixed"]
    if not isinstance(law, Named):
        return [" is drawn as from Pólya's urn, in which each earlier draw adds 1 to the parameter of its value"]
    words: list[Word] = [f" has {law.family.in_prose}"]
    if law.family.name == "Normal" and is_shown:
        return [*words, " with mean ", law.arguments[0], " and variance ", law.arguments[1]]
    return [*words, " with the parameters ", *listed(law.arguments)] if is_shown else words
