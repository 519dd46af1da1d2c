"""An answer or a question as it was read, before any of its arithmetic is done."""

from __future__ import annotations

import re
from functools import partial

import sympy as sp

from exactbayes.elaborate import arithmetic
from exactbayes.elaborate.scope import Scope
from exactbayes.errors import ExactBayesError
from exactbayes.language.call_trees import is_call
from exactbayes.language.grammar.lexer import Lexer
from exactbayes.language.grammar.parser import parse
from exactbayes.language.grammar.source import Source
from exactbayes.language.grammar.syntax import Tree
from exactbayes.model.questions import Find, Query
from exactbayes.render.formulas import forms as f
from exactbayes.render.formulas.forms import Form
from exactbayes.render.formulas.plain_text import text
from exactbayes.render.formulas.question_forms import phrase, words

_PRINTED = {"=", "!=", "<", "<=", ">", ">=", "and", "or"}


def worked_out_question(find: Find) -> Form | None:
    """A question as it was typed, if reading it did its matrix algebra, so that it no longer shows what was asked."""
    question = find.question
    is_algebra = isinstance(question, sp.Tuple) or re.search(r"@|\b(det|trace|inverse)\(", find.text)
    if isinstance(question, Query) or not is_algebra:
        return None
    source = Source(find.text)
    try:
        tokens = Lexer(source, partial(is_call, Scope.of(find.model))).statement()
        return typed_form(parse(source, tokens)[0], frozenset()) if tokens else None
    except ExactBayesError:  # it was put in Python
        return None


def typed_form(tree: Tree, labels: frozenset[str], is_whole_term: bool = False) -> Form:
    """The form of a parsed answer. Names among `labels` are set upright, and a whole term `3:1` is set as odds."""
    tree = tree.bare
    parts = tuple(typed_form(part, labels) for part in tree.parts)
    if tree.given:
        parts = (f.conditioned(parts, [typed_form(x, labels) for x in tree.given]),)
    match tree.kind:
        case "number":
            return _number(tree.text)
        case "name" if tree.text == "oo":
            return f.Spelt("oo", r"\infty")
        case "name" | "text":
            return f.Upright(tree.text) if tree.kind == "text" or tree.text in labels else f.Name(tree.text)
        case "numbers":
            return f.Group("[", tuple(f.number(item.strip()) for item in tree.text[1:-1].split(",")), "]")
        case "add":
            return f.Sum(tuple(zip(["+", *tree.signs], parts, strict=True)))
        case "mul":
            return _product(parts, tree.signs)
        case "compare" | "and" | "or":
            return f.Infix(parts, tuple(tree.signs)) if {*tree.signs} <= _PRINTED else _interleaved(parts, tree.signs)
        case "sign":
            return f.negated(parts[0]) if tree.text == "-" else parts[0]
        case "power":
            return f.Power(*parts)
        case "root":
            return f.Call("sqrt", parts)
        case "mark" if tree.text == "!":
            return f.Call("factorial", parts)
        case "not" | "mark":
            return f.Not(parts[0])
        case "if":
            return f.CaseRows(((parts[0], parts[1]),), parts[2])
        case "index":
            return f.Indexed(parts[0], (f.joined(",", *parts[1:]),))
        case "call" if tree.signs == ["{}"]:
            return f.joined("", words(tree.text), f.Group("{", parts, "}"))
        case "call":
            return f.Call(tree.text, parts)
        case "brackets":
            return f.Group(tree.text[0], parts, tree.text[1])
        case "group":
            return _unbracketed(f.joined(",", *parts))
        case "law":
            return phrase(tree.text, *parts)
        case "for":
            return _unbracketed(phrase(parts[0], "for", f.Name(tree.text), f.Spelt("in", r"\in"), parts[1]))
        case "dots" if tree.text == "..":
            return f.joined("..", *parts)
        case "dots" if tree.text == "against":
            return _unbracketed(phrase(parts[0], "to", parts[1], "against"))
        case "pair" if tree.text == "=":
            return f.joined("", parts[0], f.Spelt("=", "="), parts[1])
        case "pair" if is_whole_term:
            return _unbracketed(f.joined("", parts[0], f.Spelt(":", ":"), parts[1]))
        case "pair":
            return f.joined(":", *parts)
    return _interleaved(parts, [tree.text])


def _interleaved(parts: tuple[Form, ...], signs: list[str]) -> Form:
    rest = (form for sign, part in zip(signs, parts[1:], strict=True) for form in (words(sign), part))
    return _unbracketed(f.joined(" ", parts[0], *rest))


def _unbracketed(form: Form) -> Form:
    return f.Spelt(text(form), form)


def _number(typed: str) -> Form:
    if len(typed) == 1 and not typed.isascii():
        fraction = arithmetic.number(typed)
        return f.Quotient(f.Number(str(fraction.p)), f.Number(str(fraction.q)))
    return f.Number("".join(typed.replace("−", "-").split()))


def _product(parts: tuple[Form, ...], signs: list[str]) -> Form:
    leading, first = f.unsigned(parts[0])
    if leading == "-" and "mod" not in signs:
        return f.negated(_product((first, *parts[1:]), signs))
    factors, dotted = [parts[0]], False
    for sign, part in zip(signs, parts[1:], strict=True):
        if sign == "@":
            factors[-1] = f.multiplied(factors[-1], part)
        elif sign in ("/", "mod"):
            before = f.product(*factors, dotted=dotted)
            factors, dotted = [f.Quotient(before, part) if sign == "/" else f.joined("mod", before, part)], False
        else:
            factors, dotted = [*factors, part], dotted or sign == "*"
    return f.product(*factors, dotted=dotted)
