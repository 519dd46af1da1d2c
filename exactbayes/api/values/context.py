"""What a Python object carries with it, and the model that this adds up to. There is no global model."""

from __future__ import annotations

import linecache
import sys
from dataclasses import dataclass, field, replace
from itertools import count

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Label, Whole, symbol
from exactbayes.elaborate.matrix_sets import MatrixSet
from exactbayes.elaborate.names import plain_name, stem
from exactbayes.elaborate.scope import Possible, Scope
from exactbayes.errors import BadSyntax, Place
from exactbayes.model.model import AssumedMatrix, Condition, Model, Observation, assumed
from exactbayes.model.squares import root_name

_SERIALS = count()
_PARTS = ("variables", "symbols", "assumptions", "requirements", "events", "statements", "matrices", "remarks", "files")


@dataclass(eq=False)
class Declaration:
    """A part of a model, such as one variable or one given probability, with what it `needs`."""

    part: Model
    needs: Context
    spelt: dict[str, sp.Symbol] = field(default_factory=dict)
    """The user's own symbols for its variables."""
    unnamed: bool = False
    """Its name was not the user's choice, so no symbol of theirs may be taken for it."""
    unfinished: bool = False
    """A chain that has its first draws and no rule yet."""
    sees: tuple[Observation, ...] = ()
    """For an estimator, what had been observed when it was named."""
    serial: int = field(default_factory=_SERIALS.__next__)
    takes: dict[sp.Symbol, Possible] = field(init=False)
    switches: set[sp.Symbol] = field(init=False)

    def __post_init__(self) -> None:
        self.learn()

    def learn(self) -> None:
        scope = self.needs.scope
        for event in self.part.events:
            scope.add_event(event)
        for variable in self.part.variables:
            scope.add_variable(variable)
        self.takes = {
            own: scope.random[own] for own in (*self.part.events, *self.part.owners) if own not in scope.fixed
        }
        self.switches = scope.switches & self.takes.keys()

    @property
    def names(self) -> set[str]:
        return {_word(own.name) for own in (*self.part.events, *self.part.owners)}


class Context:
    """The declarations and the user's symbols that an expression mentions, with its decimals, labels and actions."""

    def __init__(self, *sources: Context | Declaration) -> None:
        self.declarations: dict[Declaration, None] = {}
        self.symbols: dict[str, sp.Symbol] = {}
        self.numerals: dict[sp.Rational, str] = {}
        self.labels: dict[str, Label] = {}
        self.actions: dict[sp.Symbol, Possible] = {}
        for source in sources:
            self.absorb(source)

    def absorb(self, source: Context | Declaration) -> None:
        if isinstance(source, Declaration):
            self.declarations[source] = None
            return
        self.declarations |= source.declarations
        self.labels |= source.labels
        self.actions |= source.actions
        self.numerals = source.numerals | self.numerals
        for theirs in source.symbols.values():
            self.adopt(theirs)

    def adopt(self, theirs: sp.Symbol) -> sp.Symbol:
        """The engine's symbol for a user's. Of two with one name, the one with more assumptions is kept."""
        name = name_of(theirs)
        known, own = self.symbols.setdefault(name, theirs), own_symbol(theirs)
        if known is not theirs and own_symbol(known) != own:
            raise BadSyntax(f"two sympy symbols of different shapes are called `{name}`", "Rename one of them.")
        if len(theirs.assumptions0) > len(known.assumptions0):
            self.symbols[name] = theirs
        return own

    @property
    def scope(self) -> Scope:
        """A user's symbol counts as unfinished: it may turn out to be an action, or to stand for a variable."""
        scope = Scope(labels=dict(self.labels), actions=self.actions)
        for known in self.declarations:
            scope.random |= known.takes
            scope.switches |= known.switches
            scope.events.update(known.part.events)
            scope.fixed.update(known.part.owners.keys() - known.takes.keys())
            if known.unfinished:
                scope.unfinished |= frozenset(known.takes)
        scope.unfinished |= {own for own in map(symbol, self.symbols) if own not in scope.random}
        return scope

    def ancestry(self) -> list[Declaration]:
        """Every declaration behind it, oldest first."""
        found, pending = set(self.declarations), list(self.declarations)
        while pending:
            new = pending.pop().needs.declarations.keys() - found
            found |= new
            pending += new
        return sorted(found, key=lambda declaration: declaration.serial)

    def whole(self) -> Context:
        """With all that its ancestors mention."""
        ancestry = self.ancestry()
        return Context(*(declaration.needs for declaration in ancestry), *ancestry, self)

    def names(self) -> set[str]:
        whole = self.whole()
        return set(whole.symbols).union(*(declaration.names for declaration in whole.declarations))

    def own_symbols(self) -> dict[str, sp.Symbol]:
        """The objects to give back, by name."""
        whole = self.whole()
        return whole.symbols | {name: own for known in whole.declarations for name, own in known.spelt.items()}

    def model(self) -> Model:
        ancestry, whole = self.ancestry(), self.whole()
        owners = _owners(ancestry)
        for user in (*ancestry, None):
            for name, theirs in (user.needs if user else self).symbols.items():
                if owner := owners.get(_word(name)):
                    _check_stands_for(own_symbol(theirs), owner, user)
        parts = {part: tuple(item for known in ancestry for item in getattr(known.part, part)) for part in _PARTS}
        numerals = whole.numerals | {number: text for known in ancestry for number, text in known.part.numerals}
        model = Model(**parts, numerals=tuple(numerals.items()))
        free = [theirs for name, theirs in whole.symbols.items() if _word(name) not in owners]
        scalars = [theirs for theirs in free if not theirs.is_Matrix]
        stated = (Condition(holds) for holds in map(assumption, scalars) if holds is not sp.true)
        model = replace(
            model,
            symbols=tuple(dict.fromkeys((*model.symbols, *map(own_symbol, scalars)))),
            assumptions=(*stated, *model.assumptions),
            remarks=tuple(dict.fromkeys(model.remarks)),
        )
        return _with_matrices(model, [own_symbol(theirs) for theirs in free if theirs.is_Matrix])


def _with_matrices(model: Model, mentioned: list[sp.MatrixSymbol]) -> Model:
    """With each matrix symbol assumed once, and its sizes whole."""
    definite = {matrix.symbol for matrix in model.matrices if matrix.is_positive_definite}
    symbols = dict.fromkeys((*mentioned, *(matrix.symbol for matrix in model.matrices)))
    if not symbols:
        return model
    needed = dict.fromkeys(holds for own in symbols for holds in MatrixSet(*map(sp.S, own.shape)).conditions)
    model = model.assuming(*(holds for holds in needed if not assumed(model).holds(holds)))
    return replace(model, matrices=tuple(AssumedMatrix(own, own in definite) for own in symbols))


def _word(name: str) -> str:
    """What a name takes up: `p[2]` takes `p`, and `sigma^2` takes `sigma`, under which its root is printed."""
    return root_name(stem(name))


def _owners(declarations: list[Declaration]) -> dict[str, Declaration]:
    owners: dict[str, Declaration] = {}
    for declaration in declarations:
        for name in declaration.names:
            if declaration.unfinished:
                raise BadSyntax(f"the chain `{name}` has no rule", f"Give it one: `{name}.then(lambda previous: ...)`.")
            if owners.setdefault(name, declaration) is not declaration:
                raise BadSyntax(
                    f"two different variables are called `{name}`",
                    "Give each a name of its own. If you made it again, also make again what was built on the old one.",
                )
    return owners


def _check_stands_for(own: sp.Symbol, owner: Declaration, user: Declaration | None) -> None:
    """A user's symbol is taken for the variable of its name, unless that cannot have been meant."""
    is_assumed = user and (user.part.assumptions or user.part.matrices)
    too_late = is_assumed or (user and user.part.variables and owner.serial >= user.serial)
    if too_late or owner.unnamed or own not in owner.takes or _is_sequence(owner.part, own):
        raise BadSyntax(
            f"`{own.name}` is the name of both a sympy symbol and a random variable",
            "Rename one of them. Where you mean the variable, use the object that `rv` or `iid` gave you.",
        )


def _is_sequence(model: Model, own: sp.Symbol) -> bool:
    return own in model.owners and model.owners[own].index is not None


def name_of(theirs: sp.Symbol) -> str:
    return f"{theirs.name}_{theirs.dummy_index}" if theirs.is_Dummy else plain_name(theirs.name)


def own_symbol(theirs: sp.Symbol) -> sp.Symbol:
    """The engine's, for a user's symbol or matrix symbol."""
    if not theirs.is_Matrix:
        return symbol(name_of(theirs))
    sizes = sp.Tuple(*theirs.shape)
    return sp.MatrixSymbol(name_of(theirs), *sizes.xreplace({size: own_symbol(size) for size in sizes.free_symbols}))


def assumption(theirs: sp.Symbol) -> Boolean:
    """What `positive=True` and its kin say."""
    own, is_whole = symbol(name_of(theirs)), theirs.is_integer
    signs = (
        (theirs.is_positive, own >= 1 if is_whole else own > 0),
        (theirs.is_negative, own <= -1 if is_whole else own < 0),
        (theirs.is_nonnegative, own >= 0),
        (theirs.is_nonpositive, own <= 0),
        (theirs.is_nonzero, sp.Ne(own, 0)),
    )
    return sp.And(next((holds for known, holds in signs if known), sp.true), Whole(own) if is_whole else sp.true)


def caller() -> Place | None:
    """The user's line that is running, for a later refusal to point back to."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("exactbayes", "functools"):
        frame = frame.f_back
    source = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
    return Place(frame.f_code.co_filename, frame.f_lineno, source, 1, len(source)) if source else None
