"""The files and the terminal's text."""

import html
import io
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib import colors, image, rc_context

from mapbench.records.record import NoResult
from mapbench.reporting import figures
from mapbench.reporting.charts import scales
from mapbench.reporting.charts.chart import Chart, Line, style_of
from mapbench.reporting.charts.sheet import sheet
from mapbench.reporting.charts.svg import inline_chart
from mapbench.reporting.comparison import FILES, write_report
from mapbench.reporting.comparison.measures.whole_campaign import Comparison
from mapbench.reporting.comparison.terminal import terminal_summary
from mapbench.reporting.files import LEDGER
from mapbench.reporting.page.latex_text import latex_text
from mapbench.reporting.text_tables import printable
from tests.reporting.campaigns import AWKWARD_NAMES, INF, campaign, random_records, run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def words(text):
    return [line.split() for line in text.splitlines()]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    records = random_records(1, AWKWARD_NAMES, AWKWARD_NAMES, 2)
    named = campaign(*records, title=AWKWARD_NAMES[0])
    folder = tmp_path_factory.mktemp("awkward")
    write_report(named, folder)
    return named, folder


def test_the_same_records_give_the_same_files(awkward, tmp_path):
    with rc_context({"text.usetex": True, "font.size": 20, "savefig.bbox": "tight"}):
        write_report(awkward[0], tmp_path)
    assert set(contents(tmp_path)) == {*FILES, LEDGER}
    assert contents(tmp_path) == contents(awkward[1])


def test_a_new_report_leaves_no_plot_of_the_old_one(awkward, tmp_path):
    shutil.copytree(awkward[1], tmp_path, dirs_exist_ok=True)
    (tmp_path / "mine.png").touch()
    write_report(campaign(run("x", [(1, 2, 0)])), tmp_path)
    assert {path.stem for path in tmp_path.glob("*.png")} == {"mine", "plot-progress", "plot-traces"}


@pytest.mark.parametrize("seed", range(12))
def test_any_small_campaign_has_a_report(seed, tmp_path):
    records = random_records(
        seed, ["milp", "lp", "loc"][: 1 + seed % 3], "abc"[: 1 + seed // 4], 1 + seed % 2
    )
    some = campaign(*records[:seed], planned=len(records), need_optimum=seed % 5 == 1)
    assert write_report(some, tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "nan" not in page
    assert ("checks failed" in page) == bool(some.failures())


def test_names_stay_text_in_markdown(awkward):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    page = parser.render((awkward[1] / "report.md").read_text("utf-8"))
    for name in AWKWARD_NAMES:
        assert f"<td>{html.escape(printable(name)).replace('&#x27;', chr(39))}</td>" in page
    assert not any(tag in page for tag in ("<script", "<a ", "<em>", '<img src="x', "<img src=x", "<ol"))
    assert page.count("<h1>") == 1


def test_names_stay_text_in_svg_csv_and_the_terminal(awkward):
    named, folder = awkward
    texts = {
        text.lstrip("\u200b") for text in ElementTree.parse(folder / "plot-progress.svg").getroot().itertext()
    }
    assert {printable(name) for name in AWKWARD_NAMES[:-1]} <= texts
    for path in folder.glob("*.csv"):
        frame = pd.read_csv(path)
        names = set(frame["solver" if "solver" in frame else "instance"])
        assert names & {"=1+2", "'=1+2"} == {"'=1+2"}
    assert "\x1b" not in terminal_summary(Comparison(named))


def test_latex_escapes():
    assert latex_text(r"a_b & 5% $x^2$ \y{}") == r"a\_b \& 5\% \$x\textasciicircum{}2\$ \textbackslash{}y\{\}"
    assert latex_text("[a] *b --c é中\n") == r"{[}a] {*}b -{}-c é(U+4E2D)\textbackslash{}n"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_tables_compile(awkward, tmp_path):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", str(awkward[1] / "tables.tex")]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout[-2000:]


def test_the_csv_tables_hold_the_measures(tmp_path):
    records = [
        run("x", [(1, 100, 100)]),
        run("y", [(2, 125, 0)]),
        run("y", [(3, 7, 0)], instance="b", family="f"),
    ]
    write_report(campaign(*records), tmp_path)
    ranking = pd.read_csv(tmp_path / "ranking.csv", keep_default_na=False)
    assert ranking[["scope", "family", "solver", "taken", "gap"]].to_numpy().tolist() == [
        ["all", "", "y", 2, 0.1],
        ["all", "", "x", 1, 0],
        ["family", "grid", "x", 1, 0],
        ["family", "grid", "y", 1, 0.2],
        ["family", "f", "y", 1, 0],
    ]
    assert pd.read_csv(tmp_path / "measures.csv").time_to_target.tolist() == [1, INF, 3]
    assert pd.read_csv(tmp_path / "references.csv").standing.tolist() == ["proved optimal", "best known"]
    assert pd.read_csv(tmp_path / "head-to-head.csv").iloc[1].tolist() == ["x", "y", 1, 1, 0, 1, 0]


def test_failures_and_cautions_come_before_the_ranking(tmp_path):
    elsewhere = {"cpu": "Other CPU", "cores": 64, "memory_gb": 256, "system": "Linux"}
    records = [
        run("liar", [(1, 125, 125)], stop_reason="interrupted"),
        run("slow", [(20, 100, 0)], hardware=elsewhere, threads=4),
        run("frail", NoResult.CRASHED, time_limit=5.0),
    ]
    write_report(campaign(*records, planned=6), tmp_path)
    for name in ("report.md", "report.html", "tables.tex"):
        lead = (tmp_path / name).read_text("utf-8").split("All instances")[0]
        for phrase in (
            *("liar (optimal) gives the bound 125", "Crashed: frail", "3 of 6 runs", "Interrupted"),
            *("2 kinds of machine", "different time limits", "numbers of threads", "by then: slow (1 run)"),
        ):
            assert phrase in lead


def test_the_set_up_is_stated(tmp_path):
    peer = {"versions": {"mapbench": "0.1.0", "peer": "2"}, "options": {"vac": 1}, "time_limit": INF}
    write_report(campaign(run("x", [(1, 2, 0)]), run("y", [(1, 2, 0)], **peer)), tmp_path)
    page = (tmp_path / "report.md").read_text("utf-8")
    assert "| y | icm | vac=1 | peer 2 | 0 | none | 1 | 150 MB |\n\nAll ran with mapbench 0.1.0." in page
    assert "| Some CPU | Linux | 2 | 8 GB | 2 |" in page
    assert "    mapbench bench suite.toml\n" in page


def test_the_terminal_shows_a_ranking_the_energies_and_what_is_missing():
    records = [run("y", [(2, 101, 0)]), run("x", [(1, 100, 100)]), run("peer", NoResult.NOT_INSTALLED)]
    lines = words(terminal_summary(Comparison(campaign(*records))))
    assert lines[1:3] == words("1 x 1 100.0 1 1 0% 1 s\n2 y 1 50.0 0 0 0.99% -")
    assert words("a 100 101 proved optimal")[0] in lines
    assert lines[-1] == words("peer: not installed (1 run): the note on peer")[0]


def test_the_main_job_leads_with_its_own_table(tmp_path):
    rows = {"loc": (0.5, 110, 0), "lp": (0.25, 120, 80), "milp": (1, 100, 100), "cpsat": (2, 100, 100)}
    records = [run(solver, [row]) for solver, row in rows.items()]
    job = campaign(*records, run("loc", [(1, 5, 0)], instance="b"), planned=8, need_optimum=True)
    assert words(write_report(job, tmp_path))[1:3] == words(
        "a 100 100 110 80 10% 20% 0.500 0.250 1.000 2.000 ok\nb 100 unproved 5 - - - 1.000 - - - incomplete"
    )
    assert (
        "| a | 100 | 100 | 110 | 80 | 10% |"
        in (tmp_path / "report.md").read_text("utf-8").split("## Ranking")[0]
    )


def test_ten_solvers_differ_in_colour_and_in_marker():
    styles = [style_of(series) for series in range(100)]
    assert len({s.colour for s in styles[:10]}) == len({s.marker for s in styles[:10]}) == 10
    assert len({(s.colour, s.marker) for s in styles}) == 100


def test_scales():
    assert scales.logarithmic("", 1, 100, str).shares([0, 10, 1e9]).tolist() == pytest.approx([0, 0.5, 1])
    below = scales.about_zero("", np.array([0, -2, -700, -INF]), scales.short, -1)
    assert list(below.ticks.values()) == ["0", "−1", "−10", "−100", "−1,000"]
    assert below.shares([-1000, -10, -0.5, 0]).tolist() == pytest.approx([0, 0.5, 0.875, 1])
    assert [scales.short(value) for value in (5e6, -1e-7)] == ["5×10⁶", "−10⁻⁷"]


@pytest.mark.parametrize(("series", "inked"), [(0, 1.0), (1, 0.7)], ids=["solid", "dashed"])
def test_the_png_and_the_page_show_a_step_where_it_belongs(series, inked):
    scale, style = scales.linear("", 4, scales.short), style_of(series)
    chart = Chart("", scale, scale, [Line(style, np.array([0.0, 3, 4]), np.array([1.5, 3, INF]))])
    figure = sheet([chart, chart], {"x": style})
    pixels = image.imread(io.BytesIO(figures.image(figure, "png")))[::-1, :, :3]
    to_pixels = figure.axes[0].transData + figure.transFigure.inverted()
    (left, level), (right, _) = (
        to_pixels.transform([[0, 0.375], [0.75, 0.375]]) * pixels.shape[1::-1]
    ).astype(int)
    coloured = np.abs(pixels[level, left:right] - colors.to_rgb(style.colour)).sum(axis=1) < 0.6
    assert coloured.mean() == pytest.approx(inked, abs=0.12)

    drawn = inline_chart(chart)
    xs, ys = (re.findall(grid, drawn) for grid in (r"M([\d.]+) \d+V", r"M\d+ ([\d.]+)H"))
    x, y = np.array(xs, float), np.array(ys, float)
    corners = np.array(re.search(r'"M([^"]+)" fill="none"', drawn)[1].split(), float)
    assert corners.tolist() == pytest.approx([x[0], y[1:3].mean(), x[3], y[1:3].mean(), x[3], y[3]], abs=0.1)
