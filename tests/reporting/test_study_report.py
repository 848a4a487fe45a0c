"""A study's files, which come from the writers that a comparison uses."""

import html
import shutil
import subprocess

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from mapbench.reporting import figures
from mapbench.reporting.page.latex_text import _ESCAPES, latex_text
from mapbench.reporting.report import Finding, Picture, Report, Section, Table
from mapbench.reporting.text_tables import printable
from tests.reporting.campaigns import AWKWARD_NAMES


def written(folder):
    figure, (axes,) = figures.panels()
    for name in AWKWARD_NAMES[:-1]:
        figures.series(axes, [1, 2], [3, 4], 0, figures.literal(name))
    figures.legend_below(figure, 3)
    assert len(figure.legends[0].texts) == len(AWKWARD_NAMES) - 1
    every_sign = [*_ESCAPES, *map(chr, range(0xA0, 0x100)), "–—‘’“”…⁻⁷ⁿᵢ₂™", *AWKWARD_NAMES]
    table = Table.of(pd.DataFrame({"φ ≤ ε": every_sign, "n": 1}), "Signs", "H* ± 2")
    blocks = [*AWKWARD_NAMES, table, Picture("lines", "a [b]", figure)]
    section = Section("Part", blocks, [Finding("α", "holds", "why " * 99)], {"x": pd.DataFrame({"x": [1]})})
    Report("Title", "Intro.", [section], 1, [], "End.").write(folder)
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return written(tmp_path_factory.mktemp("study"))


def test_the_same_study_gives_the_same_files(study, tmp_path):
    assert set(study) == {"README.md", "verdicts.csv", "x.csv", "lines.png", "lines.pdf", "tables.tex"}
    assert written(tmp_path) == study


def test_a_pdf_embeds_truetype_fonts_and_has_no_date(study):
    assert b"/FontFile2" in study["lines.pdf"]
    assert not any(mark in study["lines.pdf"] for mark in (b"/Type3", b"/CreationDate"))


def test_paragraphs_stay_text(study):
    page = MarkdownIt("commonmark").enable("table").render(study["README.md"].decode())
    for name in AWKWARD_NAMES:
        assert f"<p>{html.escape(printable(name)).replace('&#x27;', chr(39))}</p>" in page
    assert '<img src="lines.png"' in page
    assert '<a href="x.csv">' in page


def test_greek_and_signs_are_typeset():
    assert latex_text("φ ≤ Σ λω") == r"$\varphi$ $\leq$ $\Sigma$ $\lambda$$\omega$"
    assert latex_text("10⁻⁷ ⌊x₂⌋") == (
        r"10\textsuperscript{$-$}\textsuperscript{7} $\lfloor$x\textsubscript{2}$\rfloor$"
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_tables_compile(study, tmp_path):
    (tmp_path / "tables.tex").write_bytes(study["tables.tex"])
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "tables.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout[-2000:]
