"""A LaTeX document as a PDF, made by the user's own TeX. Nothing here needs sympy.

TeX runs once, in a temporary folder and with shell escape off. If it fails, the refusal gives its complaint, such as
"Double subscript", with the words at which it stopped.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from exactbayes import limits
from exactbayes.errors import BadData, Unsupported

_ENGINES = ("pdflatex", "lualatex", "xelatex")
_INSTALL = (
    "On Debian or Ubuntu: apt install texlive-latex-base texlive-latex-recommended texlive-pictures lmodern\n"
    "Elsewhere install TeX Live, MacTeX or MiKTeX. Or write a .tex or .md file instead."
)
# TeX Live then opens no file by a path outside the folder, and does not fold its messages.
_SETTINGS = {"openin_any": "p", "openout_any": "p", "max_print_line": "1000"}


def engine() -> str:
    """The path of the TeX that is to be run."""
    for name in _ENGINES:
        if path := shutil.which(name):
            return os.path.abspath(path)
    raise Unsupported("a PDF is made by pdflatex, which is not installed, or not on the PATH", _INSTALL)


def pdf(document: str) -> bytes:
    program = engine()
    command = [program, "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "handout.tex"]
    settings = _SETTINGS | ({"openin_any": "r"} if "lualatex" in Path(program).name else {})  # it opens fonts by path
    try:
        with tempfile.TemporaryDirectory(prefix="exactbayes-", ignore_cleanup_errors=True) as folder:
            Path(folder, "handout.tex").write_bytes(document.encode())
            done = subprocess.run(
                command,
                cwd=folder,
                env=os.environ | settings,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=limits.current().seconds,
                check=False,
            )
            if done.returncode or not Path(folder, "handout.pdf").exists():
                raise _refusal(done.stdout.decode(errors="replace"))
            return Path(folder, "handout.pdf").read_bytes()
    except subprocess.TimeoutExpired:
        raise limits.exceeded("seconds", "the run of TeX") from None
    except OSError as error:
        raise Unsupported(f"cannot run {program}: {error.strerror}", _INSTALL) from None


def _refusal(log: str) -> BadData | Unsupported:
    if missing := re.search(r"^! .*File `(.*)' not found", log, re.MULTILINE):
        return Unsupported(f"your TeX lacks the file {missing[1]}", _INSTALL)
    complaint = re.search(r"^! (?:LaTeX Error: )?(.{1,200}?)\.?\s*$", log, re.MULTILINE)
    place = re.search(r"^l\.\d+ (.*\S)", log, re.MULTILINE)
    cause = f"TeX could not set the handout: {complaint[1] if complaint else 'it made no page'}"
    advice = "Check the mathematics in the prose. For TeX's whole report, write a .tex file and run TeX on that."
    return BadData(f"{cause}, at `{place[1][-80:]}`" if place else cause, advice)
