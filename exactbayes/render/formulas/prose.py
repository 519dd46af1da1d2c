r"""An author's paragraph or heading, in which only `$...$` and `$$...$$` are mathematics.

A problem file may come from anyone, and TeX can read and write files. So a formula is passed on only if each of its
commands is listed here. `$\frac{a}{b}$` is set as a fraction, and `$\input{a}$` is printed as it was typed.
"""

from __future__ import annotations

import re
import warnings
from itertools import accumulate

from exactbayes.render.formulas import markdown_maths
from exactbayes.render.formulas.escapes import GREEK, IN_MATHS, latex_text, markdown_text, maths_text, visible

# Each only sets type, and is known to LaTeX with amsmath and amssymb, to KaTeX and to MathJax.
_WORDS = """
    varepsilon vartheta varpi varrho varsigma varphi varkappa Upsilon ell hbar aleph imath jmath partial nabla infty
    emptyset varnothing forall exists nexists neg lnot top bot angle triangle square prime complement dagger Re Im
    frac dfrac tfrac cfrac binom dbinom tbinom over choose sqrt surd sum prod int iint iiint oint bigcup bigcap bigvee
    bigwedge bigoplus bigotimes limits nolimits substack overset underset stackrel boxed phantom
    exp log ln lg sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan min max sup inf lim liminf limsup
    arg det dim deg gcd ker Pr bmod pmod mod operatorname mathop mathbin mathrel
    cdot times div pm mp ast star circ bullet oplus otimes odot cap cup setminus wedge vee land lor backslash
    le leq ge geq leqslant geqslant ne neq ll gg sim nsim simeq approx cong equiv doteq asymp propto triangleq lesssim
    gtrsim prec succ preceq succeq in notin ni subset subseteq subsetneq supset supseteq mid nmid parallel perp not
    to gets mapsto rightarrow leftarrow leftrightarrow Rightarrow Leftarrow Leftrightarrow longrightarrow longleftarrow
    Longrightarrow Longleftrightarrow uparrow downarrow xrightarrow xleftarrow rightsquigarrow implies iff therefore
    left right middle big Big bigg Bigg bigl bigr bigm Bigl Bigr Bigm biggl biggr Biggl Biggr lbrace rbrace lbrack
    rbrack langle rangle lfloor rfloor lceil rceil vert Vert lvert rvert lVert rVert
    hat widehat bar overline underline tilde widetilde vec dot ddot check breve acute grave overbrace underbrace
    dots ldots cdots vdots ddots dotsc dotsb colon quad qquad thinspace enspace intercal checkmark
    text textrm textit textbf textsf texttt mathrm mathit mathbf mathsf mathtt mathcal mathbb mathfrak boldsymbol
    rm bf it cal displaystyle textstyle scriptstyle
"""
_ENVIRONMENTS = "aligned gathered array cases matrix pmatrix bmatrix vmatrix Vmatrix Bmatrix smallmatrix"
COMMANDS = frozenset(f"\\{name}" for name in (*_WORDS.split(), *GREEK, *" ,:;!{}|_%#&$\\"))
_ALLOWED = COMMANDS | {rf"\{end}{{{name}}}" for end in ("begin", "end") for name in _ENVIRONMENTS.split()}
_RESPELT = {r"\lt": "<", r"\gt": ">", "%": r"\%", "#": r"\#"}
_TOKEN = re.compile(r"\\(?:begin|end)\{[^{}]*\}|\\[a-zA-Z]+|\\.?|\^\^|.")
_PLAIN_TEXT = re.compile(r"(?<!\\)\\(text(?:rm|it|bf|sf|tt)?)\{((?:\\[_%#&$]|[^{}\\])*)\}")
# Pandoc's rule, so that "$5 or $6" stays text: no space inside either dollar sign, and no digit after the second.
_MATHS = re.compile(r"((?<!\\)\$\$(?:\\.|[^$\\])+\$\$|(?<!\\)\$(?![\s$])(?:\\.|[^$\\])+(?<!\s)\$(?!\d))")


def prose(text: str, markdown: bool, one_line: bool = False) -> str:
    """With `one_line`, as in a heading, no formula is displayed."""
    runs = [""]  # lines of text, with a display between each two
    parts = _MATHS.split(visible(text))
    for place, part in enumerate(parts):
        is_display = part.startswith("$$")
        formula = _checked(part[2:-2].strip() if is_display else part[1:-1]) if place % 2 else ""
        if formula and is_display and not one_line:
            runs += [markdown_maths.displayed(formula) if markdown else f"\\[\n{formula}\n\\]", ""]
        elif formula:
            runs[-1] += f"${formula}$"
        elif markdown:
            runs[-1] += markdown_text(part.replace("\\$", "$"))
        else:
            # A letter stands for each neighbouring formula, so that a quotation mark beside it faces the right way.
            before, after = "x" * (place > 0), "x" * (place < len(parts) - 1)
            runs[-1] += latex_text(before + part.replace("\\$", "$") + after).removeprefix(before).removesuffix(after)
    if markdown:
        runs[::2] = map(markdown_maths.line, runs[::2])
    return ("\n\n" if markdown else "\n").join(run.strip(" ") for run in runs if run.strip(" "))


def _checked(formula: str) -> str:
    """The formula as it may be passed on; nothing if it is to stay text."""
    formula = _PLAIN_TEXT.sub(lambda text: maths_text(text[2].replace("\\", ""), text[1]), formula)
    tokens = [_RESPELT.get(token, token) for token in _TOKEN.findall(formula)]
    for token in tokens:
        if (token[0] == "\\" or token == "^^") and token not in _ALLOWED:
            warnings.warn(f"`{token[:40]}` is not allowed in prose, so its formula is printed as text", stacklevel=1)
            return ""
    depths = [0, *accumulate({"{": 1, "}": -1}.get(token, 0) for token in tokens)]
    if min(depths) < 0 or depths[-1]:
        return ""
    # Letters outside ASCII are text, and those that are so already stay as they are.
    spelt = re.sub(r"(\\text[a-z]{0,2}\{[^{}]*\})|[^ -~]", lambda found: found[1] or _sign(found[0]), "".join(tokens))
    return f"{spelt}{{}}" if spelt.endswith("\\") else spelt


def _sign(character: str) -> str:
    return f"{IN_MATHS[character]} " if character in IN_MATHS else maths_text(character)
