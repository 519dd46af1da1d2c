import io
import math
import shutil
import subprocess
from itertools import pairwise

import pytest
from scipy import stats

from exactbayes.checking.run import results
from exactbayes.errors import Unsupported
from exactbayes.language.problem import read
from exactbayes.model.answers import Answer
from exactbayes.render import figures
from exactbayes.render.figures.drawing import figure
from exactbayes.render.formulas.plain_text import text

COIN = "p ~ Beta(2, 5); k ~ Binomial(20, p); observe k = 14; "
SPIKE = "m ~ Mixture(0.5: Point(0), 0.5: Normal(0, sd=2)); y ~ Normal(m, sd=1); observe y = 1.5; find m"
WORDS = ["a_b 5%", "R&D #1", "$x$ \\ {y", "café, ő]", "^~"]
LABELS = "c ~ Uniform{" + ", ".join(f'"{word}"' for word in [*WORDS, "日"]) + "}; find c"


def answers(problem):
    return [found for found in results(read(problem)) if isinstance(found, Answer)]


def drawn(problem):
    (panel,) = figures.panels_of(answers(problem)[-1])
    return panel


def words(caption):
    return "".join(part if isinstance(part, str) else text(part) for part in caption)


def area(points):
    return sum((b - a) * (left + right) / 2 for (a, left), (b, right) in pairwise(points))


def assert_follows(series, density, panel):
    points = [(x, y) for x, y in series.curves[0] if 0 < y < panel.y.high]
    assert len(points) > 10
    assert [y for _, y in points] == pytest.approx([density(x) for x, _ in points], rel=2e-3)


def test_prior_likelihood_and_posterior():
    panel = drawn(COIN + "find p")
    captions = [words(series.caption) for series in panel.series]
    assert captions == ["prior: Beta(2, 5)", "likelihood, scaled", "posterior: Beta(16, 11)"]
    for series, shapes in zip(panel.series, [(2, 5), (15, 7), (16, 11)], strict=True):
        assert_follows(series, stats.beta(*shapes).pdf, panel)


@pytest.mark.parametrize(
    ("problem", "law"),
    [
        ("x ~ Beta(700001, 300001)", stats.beta(700001, 300001)),
        ("x ~ Normal(299792.458, sd=1e-4)", stats.norm(299792.458, 1e-4)),
        ("x ~ Gamma(3, rate=1e12)", stats.gamma(3, scale=1e-12)),
        ("x ~ Normal(6.02e23, sd=1e20)", stats.norm(6.02e23, 1e20)),
        ("x ~ Normal(1.6e-19, sd=1e-22)", stats.norm(1.6e-19, 1e-22)),
        ("x ~ Cauchy(50, 2)", stats.cauchy(50, 2)),
        ("x ~ Beta(1/2, 11/2)", stats.beta(0.5, 5.5)),
        ("x ~ Pareto(shape=1/2, minimum=3)", stats.pareto(0.5, scale=3)),
    ],
)
def test_the_axes_suit_a_narrow_peak_a_pole_and_a_heavy_tail(problem, law):
    panel = drawn(f"{problem}; find x")
    assert_follows(panel.series[0], law.pdf, panel)
    assert law.cdf(panel.x.high) - law.cdf(panel.x.low) > 0.8
    assert law.ppf(0.75) - law.ppf(0.25) > (panel.x.high - panel.x.low) / 15
    assert law.pdf(law.median()) > panel.y.high / 15
    assert len({text(label) for _, label in panel.x.ticks}) == len(panel.x.ticks) > 2


def test_a_pole_that_holds_most_of_the_mass_leaves_room_for_the_tail():
    assert 0.1 < drawn("x ~ Gamma(1/100, rate=1); find x").x.high < 3


def test_a_narrow_component_is_not_lost_under_a_wide_one():
    panel = drawn("x ~ Mixture(0.5: Normal(-10, sd=0.1), 0.5: Normal(100, sd=5)); find x")
    assert area(panel.series[0].curves[0]) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(("seen", "peak"), [(30, stats.norm.pdf(0)), (300, 0)])
def test_a_far_likelihood_is_shown_whole_or_not_blown_up(seen, peak):
    panel = drawn(f"m ~ Normal(0, 1); y ~ Normal(m, sd=1); observe y = {seen}; find m")
    assert max(y for _, y in panel.series[1].curves[0]) == pytest.approx(peak, abs=0.01)


@pytest.mark.parametrize(
    ("question", "share", "caption"),
    [
        ("interval(p, 90%)", 0.9, "90% interval: [0.436, 0.742]"),
        ("hdi(p, 0.5)", 0.5, "50% HDI"),
        ("P(p < 0.5 or p > 0.7)", stats.beta.cdf(0.5, 16, 11) + stats.beta.sf(0.7, 16, 11), "P("),
    ],
)
def test_the_shaded_area_is_the_probability(question, share, caption):
    panel = drawn(f"{COIN}find {question}")
    assert sum(map(area, panel.shaded)) == pytest.approx(share, abs=0.003)
    assert words(panel.shade_caption).startswith(caption)


def test_a_point_mass_is_read_from_an_axis_of_its_own():
    panel = drawn(SPIKE)
    spike, slab = stats.norm.pdf(1.5), stats.norm.pdf(1.5, scale=math.sqrt(5))
    ((place, height),) = panel.series[-1].stems
    assert (place, panel.y.share(height) * panel.right.high) == pytest.approx((0, spike / (spike + slab)))


def test_mass_functions_on_one_axis():
    chances = (0.3, 0.5, 0.8)
    panel = figures.overlay(answers("".join(f"k{i} ~ Binomial(30, {p}); find k{i}\n" for i, p in enumerate(chances))))
    assert len({series.look for series in panel.series}) == 3
    for series, p in zip(panel.series, chances, strict=True):
        assert [y for _, y in series.stems] == pytest.approx(
            [stats.binom.pmf(round(x), 30, p) for x, _ in series.stems]
        )
        assert sum(y for _, y in series.stems) > 0.999


def test_bars_for_an_event():
    panel = drawn("P(S) = 0.6; P(V | S) = 0.11; P(V | not S) = 0.01; find P(S | V)")
    assert [label for _, label in panel.x.ticks] == ["S", "not S"]
    assert [series.bars[0][1][1] for series in panel.series] == pytest.approx([0.6, 11 / 12, 33 / 35])


def test_each_update():
    (panel,) = figures.updates(answers("p ~ Beta(2, 2); x[i] ~ Bernoulli(p); observe x = [1, 1, 0]; find p")[0])
    for series, shapes in zip(panel.series, [(2, 2), (3, 2), (4, 2), (4, 3)], strict=True):
        assert_follows(series, stats.beta(*shapes).pdf, panel)


def test_a_likelihood_keeps_its_own_height():
    panel = drawn(COIN + "find likelihood(p)")
    assert_follows(panel.series[0], lambda p: stats.binom.pmf(14, 20, p), panel)


@pytest.mark.parametrize(
    ("problem", "said"), [("assume a > 0; x ~ Beta(a, 1); find x", "on a"), ("find 1", "no picture")]
)
def test_what_cannot_be_drawn(problem, said):
    with pytest.raises(Unsupported, match=said):
        drawn(problem)


@pytest.mark.filterwarnings("error")
def test_labels_stay_text_in_matplotlib():
    picture = figure([drawn(LABELS), drawn(SPIKE)])
    picture.savefig(io.BytesIO(), format="png")
    shown = [label.get_text().replace("\\$", "$") for label in picture.axes[0].get_xticklabels()]
    assert shown == [*WORDS, "[U+65E5]"]


@pytest.mark.parametrize(("kind", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_each_kind_of_file(kind, start):
    assert figures.image([drawn(COIN + "find p")], kind, colour=False).startswith(start)


def test_an_svg_file_is_the_same_each_time():
    panels = [drawn(COIN + "find p")]
    assert figures.image(panels, "svg") == figures.image(panels, "svg")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_pgfplots_compiles_within_the_page(tmp_path):
    panels = [drawn(LABELS), drawn(SPIKE), drawn(COIN + "find hdi(p, 95%)")]
    (tmp_path / "figure.tex").write_bytes(figures.image(panels, "tex"))
    (tmp_path / "page.tex").write_text(
        r"\documentclass{article}\usepackage[margin=3cm]{geometry}\usepackage{amsmath,amssymb,pgfplots}"
        r"\pgfplotsset{compat=1.16}\begin{document}\input{figure}\end{document}"
    )
    run = subprocess.run(["pdflatex", "-halt-on-error", "page"], cwd=tmp_path, capture_output=True, input=b"")
    assert run.returncode == 0, run.stdout[-800:]
    assert b"Overfull" not in run.stdout
