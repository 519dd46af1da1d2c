"""The `%%bayes` cell of IPython and Jupyter."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from exactbayes.api.answering.display import ShownResult, drawn
from exactbayes.checking.run import results
from exactbayes.checking.spoilers import hinted_results
from exactbayes.errors import BadSyntax, ExactBayesError
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer

_FLAGS = ("--steps", "--plot", "--hints", "--full")


def register(shell: Any) -> None:
    shell.register_magic_function(bayes, magic_kind="cell")


def bayes(line: str, cell: str) -> None:
    """Solve the cell as a problem, and show each answer as it is found.

    --steps  show worked solutions
    --plot   draw what can be drawn
    --hints  judge checks without giving the right answer
    --full   print huge numbers and long tables whole
    --encoding NAME   of data files that are neither UTF-8 nor UTF-16
    """
    try:
        _show(line.replace("=", " ").split(), cell)
    except ExactBayesError as error:
        # IPython prints these lines in place of a traceback.
        vars(error)["_render_traceback_"] = str(error).splitlines
        raise


def _show(flags: list[str], cell: str) -> None:
    from exactbayes.render.figures import is_pictured

    display = import_module("IPython.display").display
    encoding = None
    if "--encoding" in flags[:-1]:
        place = flags.index("--encoding")
        encoding, flags = flags[place + 1], flags[:place] + flags[place + 2 :]
    if strange := [flag for flag in flags if flag not in _FLAGS]:
        advice = f"It has {', '.join(_FLAGS)} and --encoding NAME. The problem starts below."
        raise BadSyntax(f"%%bayes has no option {strange[0]}", advice)
    hints, full = "--hints" in flags, "--full" in flags
    entries = read(f"\n{cell}", "<cell>", encoding=encoding)
    for found in hinted_results(entries) if hints else results(entries):
        if not isinstance(found, Answer):
            continue
        shown = ShownResult(found).steps if "--steps" in flags else ShownResult(found)
        forms = {"text/plain": shown.text, "text/markdown": shown.markdown}
        display({kind: form(hints=hints, full=full) for kind, form in forms.items()}, raw=True)
        if "--plot" in flags and is_pictured(found):
            display(drawn([found], None, together=False, updates=False, colour=True))
