import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from exactbayes.checking.run import results
from exactbayes.cli import main
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer
from exactbayes.render.documents.style import Style
from exactbayes.render.documents.worked_solutions import Workbook
from exactbayes.render.formulas.prose import prose
from exactbayes.render.handout import handout

DOCS = Path(__file__).parents[2] / "docs"
needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
AWKWARD = r"""
## 100% of R&D_costs #1 {café} \input{x} ^ ~ 中
#> It costs $5 or $6, "roughly", and $\theta_1 ≤ 5%$ is maths but $\frac{1$ is not.
my_kind ~ {"a_b & c": 1/2, "50% \ {é}": 1/4, "[#$]": 1/4}
seen ~ Bernoulli({"a_b & c": 0.1, "50% \ {é}": 0.2, "[#$]": 0.3}[my_kind])
observe seen = 1
find P(my_kind = "[#$]")
find my_kind
"""
WIDE = """
assume m in Reals; assume k, a, b > 0; assume n in {1..oo}
precision_of_the_errors ~ Gamma(a, rate=b)
y[i] ~ Normal(m, precision=k*precision_of_the_errors)
observe y[1..n]
find precision_of_the_errors
find evidence
"""


def solved(text):
    return results(read(text))


def example(name):
    return (DOCS / "examples" / f"{name}.bayes").read_text(encoding="utf-8")


def worked(text):
    workbook = Workbook("text", Style())
    return [workbook.text(found) for found in solved(text) if isinstance(found, Answer)]


def compiled(document, folder):
    (folder / "notes.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "notes.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="latin-1", timeout=120)
    assert done.returncode == 0, done.stdout[-1500:]
    return done.stdout


@needs_tex
def test_the_examples_and_awkward_text_compile_with_no_line_off_the_page(tmp_path):
    problems = [*(path.read_text(encoding="utf-8") for path in sorted(DOCS.glob("examples/*.bayes"))), AWKWARD, WIDE]
    document = handout(map(solved, problems), "latex", title="Week #3", style=Style(colour=True))
    assert "Overfull" not in compiled(document, tmp_path)


@needs_tex
def test_a_fragment_compiles_with_the_packages_that_it_names(tmp_path):
    fragment = handout([solved(example("screening"))], "latex", fragment=True, style=Style(colour=True))
    preamble = "".join(re.findall(r"\\\w+\{[^}]*\}", fragment.splitlines()[0]))
    assert "Output written" in compiled(
        rf"\documentclass{{article}}{preamble}\begin{{document}}{fragment}\end{{document}}", tmp_path
    )


def test_the_gallery_is_what_the_command_in_the_manual_gives(tmp_path, monkeypatch):
    command = re.search(r"```sh\nexactbayes (.*?) \.\./gallery.md", (DOCS / "notes.md").read_text("utf-8"), re.S)[1]
    monkeypatch.chdir(DOCS / "examples")
    assert main([*shlex.split(command.replace("\\\n", "")), str(tmp_path / "gallery.md")]) == 0
    assert (tmp_path / "gallery.md").read_text("utf-8") == (DOCS / "gallery.md").read_text("utf-8")


def test_numbers_stay_as_typed_and_the_likelihood_comes_first():
    first, second = worked(example("spam"))
    assert "(0.11 * 0.6)/(0.11 * 0.6 + 0.01 * 0.4)" in first
    assert "66 + 4 = 70" in first
    assert "(0.12 * 33/35)/(0.12 * 33/35 + 0.01 * 2/35)" in second


def test_a_posterior_is_derived_once():
    first, second = worked("x ~ Beta(2, 3); y ~ Binomial(9, x); observe y = 4; find x; find E(x)")
    assert "kernel of a beta" in first
    assert "Bayes" not in second
    assert "6/(6 + 8)" in second


def test_a_rounded_number_never_follows_an_equals_sign():
    (steps,) = worked("N ~ Uniform{1..300}; y ~ Uniform{1..N}; observe y = 20; find E(N)")
    assert len(steps.splitlines()) < 30
    assert not re.search(r"= [^\n≈]*\d\.\d{3}", steps)
    assert re.search(r"≈ 20 \* 0\.018\d\d", steps)


def test_a_problem_sheet_has_the_questions_and_no_answers():
    sheet = handout([solved(example("coin"))], "markdown", solutions=False)
    assert "**(a)** Find the posterior distribution of $x$." in sheet
    assert "Beta" not in sheet


@pytest.mark.parametrize(
    ("typed", "in_latex", "in_markdown"),
    [
        ("5% of a_b", r"5\% of a\_b", r"5% of a\_b"),
        ("$x_1$ and x_1", r"$x_1$ and x\_1", r"$x_1$ and x\_1"),
        ("$5 or $6", r"$\$$5 or $\$$6", r"\$5 or \$6"),
        ("$θ < 5%$", r"$\theta  < 5\%$", r"$\theta  < 5\text{％}$"),
    ],
)
def test_only_dollars_make_mathematics_in_prose(typed, in_latex, in_markdown):
    assert (prose(typed, False), prose(typed, True)) == (in_latex, in_markdown)


def test_a_failed_problem_leaves_the_earlier_handout_whole(tmp_path, capsys):
    good, bad, output = DOCS / "examples" / "screening.bayes", tmp_path / "bad.bayes", tmp_path / "notes.md"
    bad.write_text("x ~ Bernoulli(0)\nobserve x = 1\nfind x\n")
    assert main(["notes", str(good), "-o", str(output)]) == 0
    before = output.read_bytes()
    assert main(["notes", str(good), str(bad), "-o", str(output)]) == 2
    assert "impossible-evidence" in capsys.readouterr().err
    assert output.read_bytes() == before
    assert b"Bayes' rule" in before
