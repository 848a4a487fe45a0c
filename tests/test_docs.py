"""The manual's examples run, and say what the manual says."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from mapbench import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, text):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def run_example(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "docs/examples")
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(ROOT / f"docs/examples/{name}.py"))
    return capsys.readouterr().out


@pytest.mark.parametrize("name", ["denoising", "stereo", "side_chains", "diagnosis", "tagging"])
def test_worked_examples_print_what_the_manual_shows(name, tmp_path, monkeypatch, capsys):
    printed = run_example(name, tmp_path, monkeypatch, capsys)
    assert printed
    assert printed in (ROOT / "docs/examples.md").read_text("utf-8")
    assert (tmp_path / f"{name}.png").exists() == (name in ("denoising", "stereo"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_runs_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", re.sub(r"`[^`]*`|\n    .*", "", text)):
        assert (page.parent / target).exists(), target
    shutil.copytree(ROOT / "instances", tmp_path / "instances")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks("python", text):
        exec(block, names)
    for suite in blocks("toml", text) if page.name == "bench.md" else []:
        Path("suite.toml").write_text(suite)
        assert cli.run(["bench", "suite.toml"]) == 0
    # The other pages' commands name files that only the reader has.
    for line in "".join(blocks("sh", text)).splitlines() if page.name in ("README.md", "tutorial.md") else []:
        if line.startswith("mapbench "):
            assert cli.run(shlex.split(line, comments=True)[1:]) == 0, line
