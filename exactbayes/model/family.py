"""What it takes to declare a family of distributions. The declarations are in `families`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from exactbayes.calculus.algebra.nodes import Label
from exactbayes.calculus.algebra.spans import Span

FAILURES, TRIALS = Label("failures"), Label("trials")
"""The two values of a parameter called `count`."""
Arguments = tuple[sp.Basic, ...]
Vector = Sequence[sp.Expr]


@dataclass(frozen=True)
class Requirement:
    condition: Boolean
    message: str


Requirements = tuple[Requirement, ...]


@dataclass(frozen=True)
class Generating:
    """A generating function in s: E(s^x) for a count, and E(exp(s x)) for any other x.

    It is exp(`exponent`), times the whole powers `above`, over the positive powers `below`. The exponent and each base
    are of degree one in s.
    """

    exponent: sp.Expr = sp.S.Zero
    above: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    below: tuple[tuple[sp.Expr, sp.Expr], ...] = ()


@dataclass(frozen=True)
class Spelling:
    """One way to write a family's arguments. `signature` lists the keywords; those that must be written end in `=`."""

    signature: str
    to_family: Callable[..., Arguments] = lambda *values: values
    from_family: Callable[..., Arguments] | None = lambda *values: values
    """None for a spelling that suits only a prior. It is no reading of unnamed arguments either."""
    requirements: Callable[..., Requirements] = lambda *_: ()
    defaults: Mapping[str, sp.Basic] = field(default_factory=dict)

    @property
    def keywords(self) -> tuple[str, ...]:
        return tuple(self.signature.replace("=", "").split())

    def needs(self, keyword: str) -> bool:
        return f"{keyword}=" in self.signature.split()


@dataclass(frozen=True)
class InBooks:
    """How a book names a family. Whatever is left empty is the family's own name."""

    noun: str = ""
    """In prose, as in "the inverse gamma mean"."""
    symbol: str = ""
    """In LaTeX."""
    subscript: str = ""
    """`df` if the symbol carries the first argument, and `size` if it carries the length of the vector."""
    spread: str = ""
    """If the last argument is a variance or a squared scale, with no keyword: how the language types it."""
    convention: str = ""
    """What a page says once of its arguments. `{}` stands for the symbol."""


@dataclass(frozen=True, eq=False)
class Family:
    """All that the package knows of one family. Only the traits without a default are needed.

    Each function takes one argument for each of `parameters`; `density` and `support` first take the value.
    A vector family's value is a tuple, and its `support` has one span for each component, whose ends may hold earlier
    components. Where the components have a fixed `total`, the last is that total less the rest: it has no span, and
    the density is that of the others.
    """

    name: str
    parameters: tuple[str, ...]
    _: KW_ONLY

    # The distribution itself.
    density: Callable[..., sp.Expr]
    support: Callable[..., tuple[Span, ...]]
    requirements: Callable[..., Requirements]
    size: Callable[..., int] | None = None
    shape: Callable[..., tuple[sp.Expr, sp.Expr]] | None = None
    """The rows and columns of a draw, for a family whose value and arguments may be matrix expressions."""
    is_of_matrices: bool = False
    """Whether a draw is a matrix. That is never taken apart into components, so its `support` has no spans."""
    total: Callable[..., sp.Expr] | None = None
    shape_at_zero: Callable[..., sp.Expr] | None = None
    """The a of a density that starts as x^(a - 1). Its support holds 0 only if that is 1."""
    is_indicator: bool = False
    """Whether its values are 0 and 1, so that it may stand for an event."""
    trials: Callable[..., sp.Expr] | None = None
    """If it counts successes, whose chance is its last argument: among how many trials."""
    to_normal: Callable[[sp.Expr], sp.Expr] | None = None
    """The function of its value that is normal, with its two arguments for the mean and the variance."""
    generating: Callable[..., Generating] | None = None
    """Its generating function, which takes s first. Only for a family without negative values."""
    fits_any_table: bool = False
    """Whether every table is of this family, so that it names only the posterior of its own prior."""

    # How it is written.
    spellings: tuple[Spelling, ...] = ()
    """By default its parameters in order, none of which must be named."""
    book: InBooks = InBooks()
    doc: str = ""
    """The docstring of its Python class; by default its first spelling."""
    depths: Mapping[str, int] = field(default_factory=dict)
    """For each keyword that takes no number: 1 for a list, 2 for a matrix."""
    aliases: tuple[str, ...] = ()
    """Its names in books and other programs."""
    keyword_aliases: Mapping[str, str] = field(default_factory=dict)
    """Keywords that a student's answer may use, each with the one it stands for."""

    # Many independent draws. Each function takes their number first, and gives a family's name and arguments.
    sum_of: Callable[..., tuple[str, Arguments]] | None = None
    squared_deviations_of: Callable[..., tuple[str, Arguments]] | None = None
    """The law of Σ(x - x̄)², if that is independent of the sum."""
    allows_no_draws: bool = False
    """Whether, as the law of a sum, it is still right when the number of draws is 0."""

    # Worked solutions.
    mean: Callable[..., sp.Expr] | None = None
    variance: Callable[..., sp.Expr] | None = None
    """The formulas that a book quotes. They hold where they are finite and positive; no answer rests on them."""
    counts: bool = False
    """Whether its values count something, so that a book sets a Γ of them as a factorial."""
    shows_arguments: bool = True
    """Whether a worked solution puts numbers into the density before it does the arithmetic."""
    updates_to: str = ""
    """As a conjugate prior: the posterior's family, whose mean lies between the prior's and the data's."""

    @property
    def in_prose(self) -> str:
        """As in "the kernel of an inverse gamma distribution"."""
        article = "an" if self.book.noun[0] in "aeioAEFIO" else "a"
        return f"{article} {self.book.noun} distribution"

    def __post_init__(self) -> None:
        noun, symbol = self.book.noun or self.name, self.book.symbol or rf"\text{{{self.name}}}"
        object.__setattr__(self, "book", replace(self.book, noun=noun, symbol=symbol))
        if not self.spellings:
            object.__setattr__(self, "spellings", (Spelling(" ".join(self.parameters)),))
        if not self.doc:
            object.__setattr__(self, "doc", f"`{self.name}({', '.join(self.spellings[0].signature.split())})`.")
