"""The LaTeX in an answer, respelt as the plain text that the one grammar reads.

It is read by recursive descent with the problem's names at hand, and what has two readings is refused.
`\\\\frac{1}{2}x_1` becomes `((1)/(2)) x[1]` if x is a sequence.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from exactbayes import limits
from exactbayes.elaborate.names import shortened, two_readings
from exactbayes.elaborate.scope import Draws, Rule, Scope
from exactbayes.errors import BadSyntax
from exactbayes.language.answers.answer_matrices import names_matrix
from exactbayes.language.answers.book_laws import book_law_pattern, is_outer_bracket, spelt_law, with_mixture
from exactbayes.model.shares import Shares

_GREEK = (
    "(?:var)?(?i:alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|upsilon"
    "|phi|chi|psi|omega)"
)
_SIGNS = {
    macro: sign
    for sign, macros in {
        "*": "cdot times ast", "/": "div", "≈": "approx simeq cong doteq", "|": "mid vert", "~": "sim", "∝": "propto",
        "and": "cap land wedge", "or": "cup lor vee", "not": "neg lnot", "<=": "le leq leqslant", "<": "lt", ">": "gt",
        ">=": "ge geq geqslant", "!=": "ne neq", "in": "in", "oo": "infty", "...": "ldots dots cdots", ":": "colon",
        "mod": "bmod", "%": "%", "Pr": "Pr", "±": "pm", "c": "complement", "'": "prime", "min": "min", "max": "max",
        "top": "top intercal", "det": "det",
    }.items()
    for macro in macros.split()
}  # fmt: skip
_FUNCTIONS = {name: name for name in ("exp", "log", "ln", "sin", "cos", "tan", "sinh", "cosh", "tanh")} | {
    f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan")
}
_TEXT = r"\\(?:text(?:rm|it|bf|tt|sf|normal)?|mbox|math(?:rm|it|cal|sf|bf|bb)|operatorname\*?)\s*"
_SPACE = (
    r"(?:\s|(?<=[\w},=])~(?!\s*[\\A-Z])|&|\\[ ,;:!>\\]|\\(?:q?quad|displaystyle|textstyle|limits|rm|bf)(?![a-zA-Z])"
    r"|\\(?:left|right|middle|[bB]igg?[lrm]?)(?![a-zA-Z])\.?|\\(?:begin|end)\{(?:aligned|align\*?|split)\})*+"
)
_IDIOMS = (
    # Markdown's spellings
    (r"\\thinspace(?![a-zA-Z]) ?", r"\\,"),
    (r"\\lbrace(?![a-zA-Z]) ?", r"\\{"),
    (r"\\rbrace(?![a-zA-Z])", r"\\}"),
    (r"\\text\{％\}", r"\\%"),
    (r"\\underline\{\\ \\ \}", r"\\_"),
    (r"\\cr(?![a-zA-Z])", r"\\\\"),
    (r"_ \{", "_{"),
    (r"\s*\\\\\s*&\s*\\qquad\s*", " "),  # where a long formula was broken
    (r"\\left\s*(?:\||\\vert\b)", r"\\lvert "),
    (r"\\right\s*(?:\||\\vert\b)", r"\\rvert "),
    (r"(?<=[0-9])\s*\{\.\}\s*(?=[0-9])", "."),
    (r"\}\\_\\text(?:it)?\{", r"\\_"),
    (r"\\gamma_\{\\mathrm\{E\}\}", r"\\text{euler\\_gamma}"),
    (r"\\(?:operatorname|mathrm)\{erf\}\^\{-1\}", r"\\text{erfinv}"),
    (r"\\(?:operatorname\*\{arg\\,(m..)\}|arg\s*\\(m..))", r"\\arg\1\2"),
    (r"\\mathbb\{Z\}", r"\\{-\\infty..\\infty\\}"),
    (r"\\mathbb\{R\}", r"\\text{Reals}"),
    (r"\\mathbf\{0\}_\{([^{}]*)\}", r"\\text{zeros}(\1)"),
    (r"\\mathbf\{1\}_\{([\w +-]*)\}", r"\\text{ones}(\1)"),
    (r"(\\[a-z]+|\\mathit\{\w+\}|\w)_\{\((.+?)\{:\}(.+?)\)\}", r" \\text{sorted}(\1_{1..\3})[\2]"),
    (r"\\math(?:bf|bb)\{1\}(?=\(|\\left\()", ""),
    (r"\\text\{restricted to\}", r"\\text{truncated to}"),
    (r"\\text\{counting\}\\ ", r"\\text{count}="),
    (r"(\\text\{(?!on|density|proportional)[a-z]+\}) ?\\ (?!\s*=)", r"\1="),
)
_CLOSING = r"[)\]}]|\\(?:\}|rvert|rfloor|rceil|rbrace)|$"
_END_OF_TERM = (
    rf"[-+=,<>]|\\(?:approx|propto|sim|mid|neq?|leq?|geq?|end|text\{{ ?(?:if|otherwise|and|or))(?![a-z])|{_CLOSING}"
)
_FENCES = {"lvert": "abs", "lfloor": "floor", "lceil": "ceil"}
_SUBSCRIPTED = {"I": "betainc({1}, {0})", "K": "besselk({0}, {1})"}


def as_plain(answer: str, scope: Scope, is_word: Callable[[str], bool]) -> str:
    """`is_word` says whether a run of letters is one word, and not a product."""
    answer = re.sub(r"\\resizebox\S*\{!\}\{%? ?\$(.*)\$%? ?\}", r"\1", answer)
    parts = re.split(r"(?<!\\)\$+|\\[()\[\]]", answer)
    if len(parts) % 2 == 0:
        raise BadSyntax("a `$` is never closed", "Put LaTeX between two `$` signs.")
    for position, part in enumerate(parts):
        spelt_out = re.sub(rf"\\({_GREEK})(?![a-zA-Z])", lambda found: f" {found[1].removeprefix('var')}", part)
        is_latex = position % 2 or "\\" in spelt_out or (spelt_out != part and re.search(r"[\^_]\{", part))
        parts[position] = _Latex(part, scope, is_word).whole() if is_latex else spelt_out
    return " ".join(parts)


class _Latex:
    def __init__(self, text: str, scope: Scope, is_word: Callable[[str], bool]) -> None:
        for idiom, plain in _IDIOMS:
            text = re.sub(idiom, plain, text)
        self.text, self.scope, self.is_word = text, scope, is_word
        self.position = self.depth = self.brackets = 0
        self.bound, self.laws = {"i"}, book_law_pattern(scope.names)

    def whole(self) -> str:
        plain = self._until(_CLOSING)
        if self.position < len(self.text):
            raise BadSyntax("a bracket or brace closes nothing", "Pair them up.")
        return with_mixture(plain, self.scope.names)

    def _at(self, pattern: str) -> re.Match[str] | None:
        """What comes next, after any spacing."""
        return re.compile(f"{_SPACE}(?:{pattern})").match(self.text, self.position)

    def _take(self, pattern: str) -> re.Match[str] | None:
        if found := self._at(pattern):
            self.position = found.end()
        return found

    def _need(self, pattern: str, what: str) -> re.Match[str]:
        if not (found := self._take(pattern)):
            raise BadSyntax(f"{what} is missing from the LaTeX", "Check its braces and brackets.")
        return found

    def _until(self, ending: str, spacing_ends: str = "(?!)") -> str:
        self.depth += 1
        limits.check("nesting", self.depth, "this formula")
        items: list[str] = []
        while not (re.compile(spacing_ends).match(self.text, self.position) or self._at(ending)):
            items.append(self._item())
        self._take("(?=$)")
        self.depth -= 1
        return " ".join(items)

    def _group(self) -> str:
        """What stands between braces, of which the first is already read."""
        inside = self._until(rf"\\(?:choose|over)(?![a-z])|{_CLOSING}")
        if infix := self._take(r"\\(choose|over)"):
            rest = self._until(_CLOSING)
            inside = f"choose({inside}, {rest})" if infix[1] == "choose" else f"(({inside})/({rest}))"
        self._need(r"\}", "a closing brace")
        return inside

    def _argument(self) -> str:
        if self._at(_CLOSING):
            raise BadSyntax("a LaTeX command lacks an argument", "Give each argument in braces.")
        single = self._take("([0-9a-zA-Z])")
        return single[1] if single else self._atom()

    def _script(self) -> str:
        """After `^` or `_`. LaTeX takes one character, where its writer may have meant more."""
        if found := self._at(r"(-?)([0-9])([0-9.]*[0-9])"):
            sign, first, rest = found.groups()
            raise BadSyntax(
                f"`{sign}{first}{rest}` needs braces here",
                two_readings(f"{{{sign}{first}{rest}}}", rf"{{{sign}{first}}} \cdot {rest}"),
            )
        sign = "-" if self._take("-") else ""
        return sign + self._argument()

    def _item(self) -> str:
        item = self._atom()
        while found := self._take(r"([\^_])"):
            script = self._script()
            item = f"{item}^({script})" if found[1] == "^" else f"{item}[{script}]"
        return item

    def _atom(self) -> str:
        if found := self._take(r"([0-9]*)\.([0-9]*)\\(?:overline|bar)\{([0-9]+)\}"):
            whole, fixed, cycle = found.groups()
            return f"({whole}{fixed}{cycle} - {whole or 0}{fixed}) / {'9' * len(cycle)}{'0' * len(fixed)}".join("()")
        comma = r"\{,\}" if self.brackets else r"\{,\}|,"
        if found := self._take(rf"((?:[0-9]+(?:(?:{comma}|\.)[0-9]+)*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"):
            self._refuse_mixed_number(found[1])
            return with_points(found[1].replace("{,}", ","))
        if found := self._take(r"\{\}_\{[0-9]\}F_\{[0-9]\}"):
            above, _, rest = self._atom()[1:-1].partition(";")
            below, _, z = rest.partition(";")
            return f"hyper({', '.join('[]' if part.strip() == '-' else f'[{part}]' for part in (above, below))}, {z})"
        if self._take(r"\{"):
            return self._group()
        if (found := self._take(self.laws)) and found.lastgroup:
            subscript = self._script() if self._take("_") else ""
            return spelt_law(found.lastgroup, subscript, self._bracketed()[0] if self._take(r"\(") else "")
        if self._take(rf"\\math(?:bf|bb)\{{1\}}{_SPACE}\\(?:\{{|lbrace)"):
            return f"({self._bracketed()[0]})"
        if found := self._take(r"([(\[])|\\(\{|lbrace)"):
            inside, closing = self._bracketed()
            if is_outer_bracket(f"{found[1] or '{'}{inside}{closing}", self.text[found.end() : self.position]):
                return f"({inside})"
            return f"{found[1] or '{'}{inside}{closing}"
        if found := self._at(rf"{_TEXT}(?:\{{((?:[^{{}}\\^]|\\[_%&#$ ,])*)\}}|([A-Za-z]))"):
            self.position = found.end()
            return self._words(re.sub(r"\\([_%&#$])|\\.", lambda mark: mark[1] or " ", found[1] or found[2] or ""))
        if self._take(rf"{_TEXT}|\\(?:boxed|fbox|boldsymbol|underline)(?![a-z])"):
            return self._argument()
        if found := self._take(r"\\([a-zA-Z]+|.)"):
            return self._command(found[1])
        if found := self._at("([A-Za-z][A-Za-z0-9_]*)"):
            return self._letters(found[1], found.start(1))
        return self._need(r"(\.\.+|[<>!]=|\*\*|.)", "something")[1]

    def _bracketed(self) -> tuple[str, str]:
        self.brackets += 1
        inside = self._until(_CLOSING)
        self.brackets -= 1
        return inside, self._need(r"([)\]])|\\(?:\}|rvert|rfloor|rceil|rbrace)", "a closing bracket")[1] or "}"

    def _refuse_mixed_number(self, whole: str) -> None:
        found = self._at(r"\\[dt]?frac\s*(?:\{([0-9]+)\}|([0-9]))\s*(?:\{([0-9]+)\}|([0-9]))")
        if found and whole.isdigit() and not re.search(r"&|\\\\", found[0]):  # those part cells and rows
            fraction = "/".join(filter(None, found.groups()))
            cause = "a whole number before a fraction has two readings"
            raise BadSyntax(cause, two_readings(f"{whole} + {fraction}", f"{whole} * {fraction}"))

    def _words(self, text: str) -> str:
        if text.strip() in self.scope.labels and not text.strip().isidentifier():
            return f'"{text.strip()}"'
        return self._named(text) if text.isidentifier() else text

    def _letters(self, run: str, start: int) -> str:
        """One word if it is known; otherwise LaTeX multiplies letters that stand side by side."""
        letters = re.split("[0-9_]", run)[0]
        is_product = all(self.is_word(letter) or letter in self.bound for letter in letters)
        word = run
        if not self.is_word(run):
            word = letters[0] if is_product and not self.is_word(letters) else letters
        self.position = start + len(word)
        return self._named(word)

    def _named(self, name: str) -> str:
        """A name, with the subscript that is part of it, indexes it or is an argument."""
        if name in ("mean", "var", "sd") and name not in self.scope.names and self._at("_"):
            return self._over(name)
        has_lam = any(re.match("lam(?![a-z])", known) for known in self.scope.names)
        if name == "lambda" and name not in self.scope.names and has_lam:
            name = "lam"
        if name not in self.scope.names and f"{name}2" in self.scope.names and self._take(r"\^(?:\{2\}|2)"):
            return f"{name}2"
        if not self._take("_"):
            if name == "psi" and name not in self.scope.names:
                order = "1" if self._take("'") else "0"
                if order == "0" and self._take(r"\^"):
                    order = self._script()
                return f"polygamma({order}, {self._atom()[1:]}"
            return "LambertW" if name == "W" and name not in self.scope.names and self._at(r"\(") else name
        self.brackets += 1
        script = self._script()
        self.brackets -= 1
        for joined in (name + script.replace(" ", ""), f"{name}_{script.replace(' ', '')}"):
            if joined in self.scope.names or joined in self.scope.labels or joined in self.bound:
                return joined
        group, _, index = script.partition(" , ")
        if index and (own := next((x for x in (name + group, f"{name}_{group}") if takes_index(x, self.scope)), "")):
            name, script = own, index
        if takes_index(name, self.scope):
            return f"{name}[{script.replace(' : ', '..')}]"
        if name == "I" and name not in self.scope.names and any(map(names_matrix, self.scope.names.values())):
            return f"identity({script})"
        if name in _SUBSCRIPTED and self._take(r"\("):
            inside = self._bracketed()[0]
            if name == "I" and "," not in inside:
                return f"besseli({script}, {inside})"
            return _SUBSCRIPTED[name].format(script, inside)
        return {"s": f"sd({script})", "H": f"harmonic({script})"}.get(name, f"{name}_{script.replace(' ', '')}")

    def _command(self, name: str) -> str:
        if name in ("sum", "prod", "int") or (name in ("Sigma", "Pi") and name not in self.scope.names):
            return self._over({"int": "integral", "prod": "product", "Pi": "product"}.get(name, "sum"))
        if name in ("min", "max") and not self._at(r"[(\[]|\\\{"):
            return self._over(name)
        if name in _SIGNS:
            return _SIGNS[name]
        if name in _FUNCTIONS:
            return self._function(_FUNCTIONS[name])
        if name in _FENCES:
            return f"{_FENCES[name]}({self._bracketed()[0]})"
        if re.fullmatch(_GREEK, name):
            return "Γ" if name == "Gamma" and self._at(r"\(") else self._named(name.removeprefix("var"))
        match name:
            case "frac" | "dfrac" | "tfrac" | "cfrac" | "nicefrac":
                return f"(({self._argument()})/({self._argument()}))"
            case "binom" | "dbinom" | "tbinom":
                return f"choose({self._argument()}, {self._argument()})"
            case "sqrt" if self._take(r"\["):
                order = self._bracketed()[0]
                return f"(({self._argument()})^(1/({order})))"
            case "sqrt":
                return f"sqrt({self._argument()})"
            case "argmin" | "argmax" if self._take("_"):
                action = self._script()
                return f"{name}({self._until(_END_OF_TERM)}, {action})"
            case "bar" | "overline" | "hat" | "widehat":
                letter, mark = self._argument().strip(), "hat" if name.endswith("hat") else "bar"
                for own in (f"{letter}{mark}", f"{letter}_{mark}"):
                    if any(known.startswith(own) for known in self.scope.names) and (mark == "hat" or self._at("_")):
                        return self._named(own)
                if mark == "bar":
                    return barred(letter, self.scope)
            case "begin" if self._take(r"\{cases\}"):
                return self._cases()
            case "begin" if self._take(r"\{[pb]matrix\}"):
                return self._matrix()
        raise BadSyntax(f"the LaTeX command `\\{shortened(name, 30)}` is not known here", "Write it in plain signs.")

    def _function(self, name: str) -> str:
        base = self._script() if name == "log" and self._take("_") else ""
        if self._at(r"[(\[{]|\\\{"):
            inside = self._atom()
        else:
            inside = self._item()
            if inside in ("P", "E", "Var", "L", "p", "f") and inside not in self.scope.names and self._at(r"[(\[]"):
                inside += self._atom()
            if not self._at(rf"[*/]|\\(?:cdot|times|log|ln)|{_END_OF_TERM}"):
                raise BadSyntax(f"it is not clear where the argument of `{name}` ends", "Put it in brackets.")
        return f"(log({inside})/log({base}))" if base else f"{name}({inside})"

    def _over(self, kind: str) -> str:
        """An integral, or a sum or product of the term that follows. Without bounds, it runs over all the data."""
        scripts = {}
        while found := self._take(r"([\^_])"):
            scripts[found[1]] = self._script()
        if kind == "integral":
            differential = r"(?:\\[,; ]|\s)*(?:(?<![a-zA-Z])d|\\mathrm\{d\})(?=[a-zA-Z]|\\mathit|\\" + _GREEK + ")"
            self.bound |= set(re.findall(r"d([a-z])\b", self.text))
            body = self._until(_CLOSING, differential)
            self._need(r"d|\\mathrm\{d\}", "the `dx` of an integral")
            return f"integral({body}, {self._atom()} from {scripts.get('_', '')} to {scripts.get('^', '')})"
        index, _, low = scripts.get("_", "i").partition("=")
        ends = scripts.get("_", "").split("<=")
        if len(ends) == 3:
            low, index, scripts["^"] = ends
        self.bound.add(index.strip())
        body = self._until(_END_OF_TERM)
        return f"{kind}({body}, {index} from {low} to {scripts.get('^', '')})" if low else f"{kind}({body})"

    def _matrix(self) -> str:
        """Its rows as lists; one column as a flat list."""
        end = r"\\end\{[pb]matrix\}"
        rows: list[list[str]] = [[]]
        self.brackets += 1
        while not self._take(end):
            rows[-1].append(self._until(f"{end}|{_CLOSING}", r"\s*(?:&|\\\\)"))
            separator = re.compile(r"\s*(&|\\\\)").match(self.text, self.position)
            if not (separator or self._at(end)):
                raise BadSyntax("the end of a matrix is missing from the LaTeX", "Check its braces and brackets.")
            self.position = separator.end() if separator else self.position
            rows += [[]] if separator and separator[1] != "&" else []
        self.brackets -= 1
        items = (row[0] if len(row) == 1 else f"[{', '.join(row)}]" for row in rows if row)
        return f"([{', '.join(items)}])"

    def _cases(self) -> str:
        end = r"\\end\{cases\}"
        rows = []
        while not self._take(end):
            value = self._until(f"{end}|{_CLOSING}", r"\s*&").rstrip(", ")
            self._need("(?=.)", r"`\end{cases}`")
            condition = self._until(f"{end}|{_CLOSING}", r"\s*\\\\").strip(",. ")
            if not (value and condition):
                raise BadSyntax("each of the cases needs a value and a condition", "Put `&` between them.")
            is_rest = condition in ("otherwise", "else", "elsewhere")
            rows.append(f"({value}) if {'1' if is_rest else re.sub('^(if|for) ', '', condition)} else")
        return f"({' '.join(rows)} 0)"


def barred(name: str, scope: Scope) -> str:
    """What a bar over this means: a name, the mean of the data, or the opposite of an event."""
    if own := next((own for own in (f"{name}bar", f"{name}_bar") if own in scope.names), ""):
        return own
    return f"mean({name})" if takes_index(name, scope) else f"(not ({name}))"


def takes_index(name: str, scope: Scope) -> bool:
    """Whether it names a sequence, a list or a matrix."""
    meaning = scope.names.get(name)
    return isinstance(meaning, Draws | Rule | Shares) or names_matrix(meaning)


def with_points(number: str) -> str:
    """Digits whose comma is a decimal point."""
    if re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?|[0-9]+(,[0-9]+){2,}", number):
        cause = f"a comma in `{shortened(number, 30)}` may mark thousands or decimals"
        raise BadSyntax(cause, "Write thousands without a mark and decimals with a point; in a list, add spaces.")
    return number.replace(",", ", " if "." in number else ".")
