import os

import pytest

from mapbench.errors import FormatError
from mapbench.reporting.files import LEDGER, OutputFolder

NAMES = ["page.md", "plot.png"]


@pytest.fixture
def out(tmp_path):
    folder = OutputFolder(tmp_path / "out", NAMES)
    for name in NAMES:
        folder.write(name, "first")
    return folder.path


def test_only_our_own_files_are_replaced_and_removed(out):
    (out / "notes.md").write_text("mine")
    OutputFolder(out, ["other.csv"]).write("other.csv", "another report's")
    folder = OutputFolder(out, NAMES)
    folder.write("page.md", "second")
    folder.remove_stale()
    found = {path.name: path.read_text() for path in out.iterdir() if path.name != LEDGER}
    assert found == {"page.md": "second", "notes.md": "mine", "other.csv": "another report's"}


@pytest.mark.parametrize(("name", "cause"), [("page.md", "has changed"), ("new.csv", "did not write")])
def test_a_users_file_is_refused_before_the_work_and_after_it(out, name, cause):
    opened = OutputFolder(out, [name])
    (out / name).write_text("mine")
    for step in (lambda: OutputFolder(out, [name]), lambda: opened.write(name, "x"), opened.remove_stale):
        with pytest.raises(FormatError, match=f"{name}: .*{cause}"):
            step()
    assert (out / name).read_text() == "mine"


@pytest.mark.parametrize("name", ["page.md", LEDGER])
@pytest.mark.parametrize("dangling", [False, True])
def test_no_link_is_followed(out, name, dangling):
    (out / name).rename(target := out.parent / "thesis.txt")
    (out / name).symlink_to(target)
    if dangling:
        target.unlink()
    with pytest.raises(FormatError, match="is a link"):
        OutputFolder(out, NAMES)
    assert target.exists() != dangling


def test_a_hard_link_keeps_its_content(out):
    os.link(out / "page.md", kept := out.parent / "kept.md")
    OutputFolder(out, NAMES).write("page.md", "second")
    assert kept.read_text() == "first"
