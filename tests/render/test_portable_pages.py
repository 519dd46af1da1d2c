"""Pages work where the manual says that they do: on GitHub, in other languages, and as PDF."""

import re
import shutil
from pathlib import Path

import pytest

import exactbayes as eb
from exactbayes.cli import main
from exactbayes.errors import BadData, Unsupported
from exactbayes.render import compiling
from exactbayes.render.formulas.escapes import GREEK, has_glyph
from exactbayes.render.formulas.prose import prose

DOCS = Path(__file__).parents[2] / "docs"
needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
COIN = "t ~ Beta(2, 2); k ~ Binomial(5, t); observe k = 4; find t"
SAMPLES = [
    r"#> $\{a\}_{i}\,b$ and $\mathbf{x}_{j}|y<z$, the $n$th, “$x^*$”, $a$/$b$, $\operatorname{sd}[a](b) = 5\%$"
    "\n#> $$\\begin{cases} 1 \\\\ - 2 \\end{cases}$$ or $\\begin{pmatrix} 1 \\\\ 2 \\end{pmatrix}$",
    'my_kind ~ {"a_b & c*": 1/2, "50% | <b>": 1/4, "[#$](`x`)": 1/4}; find my_kind; find P(my_kind = "a_b & c*")',
    "x ~ Normal(0, 1); find interval(x, 95%); find abs(x); find E(x^2)",
    "x ~ Uniform(0, 1); y ~ Uniform(0, 1); find x + y",
    "b ~ MultivariateNormal([0, 0], cov=[[2, 1], [1, 2]]); find b",
]
_FORMULA = re.compile(r"^\$\$\n(.*?)\n\$\$$|\\.|\$((?:\\.|[^$\\\n])+)\$", re.S | re.M)
_GARBLED = r"\\operatorname|\\[!-/:-@\[\]-`{-~]|\\\\(?!\n)|[*`~]|<\S|\]\(|(?<![a-zA-Z0-9])_\S|^ *(?:[-+] |>|$)"


def faults(page):
    """What Markdown would change in the formulas, and each `$` that GitHub would not take for a formula's end."""
    for found in _FORMULA.finditer(page):
        if formula := found[1] or found[2]:
            yield from re.findall(_GARBLED, formula.replace("\\\\\n", "\n"), re.M)
        if found[2]:
            before, after = page[found.start() - 1], page[found.end()]
            if before not in " \n(" or after.isalnum() or "|" in formula or formula != formula.strip():
                yield before + found[0] + after


@pytest.mark.parametrize("problem", [*sorted(DOCS.glob("examples/*.bayes")), *SAMPLES], ids=lambda x: str(x)[-20:])
def test_github_leaves_each_formula_whole(problem):
    assert list(faults(eb.notes(problem, form="markdown", figures=False))) == []


def test_the_faults_are_seen():
    for page in (r" $a\,b$ ", " $a$th ", " -$a$ ", " ${a}_{b}$ ", "$$\na \\\\ b\n$$", " $a|b$ "):
        assert list(faults(page))


@pytest.mark.parametrize(
    "formula",
    [
        *(rf"\{name}{{x}}" for name in ("input", "include", "openin", "write", "csname", "catcode", "def", "href")),
        *(r"\htmlClass{a}{b}", r"\begin{input}x\end{input}", r"\begin {input}", "^^5cinput x", r"\text{\input x}"),
        r"\\\input x",
    ],
)
def test_a_formula_with_an_unlisted_command_stays_text(formula):
    with pytest.warns(UserWarning, match="not allowed"):
        in_latex, in_markdown = prose(f"${formula}$", False), prose(f"$${formula}$$", True)
    assert set(re.findall(r"\\[a-zA-Z]+", in_latex)) <= {r"\backslash"}
    assert "^^" not in in_latex
    assert in_markdown.startswith(r"\$\$")


@pytest.mark.parametrize(
    "text",
    [
        "$</script><b>$",
        r"$\text{<img src=x>}$",
        "$[a](b)$",
        "$$![a](b)$$",
        "<b>[a](b)",
        "$http://a.b$",
        "${{< include a >}}$",
    ],
)
def test_prose_makes_no_html_and_no_link(text):
    assert not re.search(r"(?<!\\)<[/a-z]|(?<!\\)\]\(|://|\{\{<", prose(text, True))


def test_figures_are_files_beside_the_page_and_replace_none(tmp_path):
    page = tmp_path / "week 3.md"
    text = eb.notes(COIN, file=page)
    (figure,) = tmp_path.glob("*.png")
    assert f"]({figure.name.replace(' ', '%20')})" in text == page.read_text("utf-8")
    assert eb.notes(COIN, file=page) == text
    figure.write_text("mine")
    with pytest.raises(BadData, match="would replace"):
        eb.notes(COIN, file=page, title="New")
    assert (figure.read_text(), page.read_text("utf-8")) == ("mine", text)


@needs_tex
def test_a_pdf_sets_every_letter_that_is_claimed(tmp_path):
    letters = " ".join(c for c in map(chr, range(0xA1, 0x2200)) if has_glyph(c))
    (tmp_path / "p.bayes").write_text(f"#> {letters} {' '.join(GREEK.values())} 中", "utf-8")
    assert main(["notes", str(tmp_path / "p.bayes"), "-o", str(tmp_path / "p.pdf")]) == 0
    assert (tmp_path / "p.pdf").read_bytes().startswith(b"%PDF")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["p.bayes", "p.pdf"]
    assert "U+" not in eb.notes("#> „Zażółć gęślą”, « Știință », kůň, ‚Größe‘, 5 €")


@needs_tex
def test_a_tex_error_is_a_message(tmp_path):
    with pytest.raises(BadData, match=r"Double subscript, at `.*x_1_") as refusal:
        eb.notes("#> $x_1_2$", file=tmp_path / "p.pdf")
    assert len(str(refusal.value).splitlines()) == 2
    assert not list(tmp_path.iterdir())
    with pytest.raises(Unsupported, match=r"lacks the file absent\.sty(.|\n)*apt install"):
        compiling.pdf(r"\documentclass{article}\usepackage{absent}\begin{document}a\end{document}")


@needs_tex
def test_shell_escape_is_off():
    assert compiling.pdf(r"\documentclass{article}\begin{document}\ifnum\pdfshellescape=0 a\fi\end{document}")


def test_without_tex_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unsupported, match="texlive-latex-base"):
        eb.notes(COIN, file=tmp_path / "p.pdf")
