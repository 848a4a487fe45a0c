"""Nothing of the user's is lost, run or published."""

import json
import os
import shutil
import signal
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil
import pytest

import mapbench as mb
from mapbench.errors import FormatError
from mapbench.records import saved_runs as store
from mapbench.records.privacy import without_folders
from mapbench.reporting.comparison import FILES
from mapbench.reporting.comparison.measures.whole_campaign import Comparison
from mapbench.reporting.comparison.terminal import terminal_summary
from mapbench.reporting.unlisted import ASIDE
from tests.bench.helpers import NETWORK, OUT, results, saved_lines, started, wait_for

DATA = Path(__file__).parent / "data"
WAITER = """
import os, pathlib, sys, time
pathlib.Path(sys.argv[1]).write_text('MPE 2 1 1\\n')
if not os.path.exists('hurry'):
    pathlib.Path('waiting').touch()
    time.sleep(300)
"""


def contents(folder=Path()):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_suite(script, name="w", path=Path("s.toml")):
    path.with_name("solver.py").write_text(script)
    command = json.dumps([sys.executable, str(path.with_name("solver.py").absolute()), "{output}", "{model}"])
    path.write_text(f'instance = [{{ file = "net.uai" }}]\n[[solver]]\nname = "{name}"\ncommand = {command}')


@pytest.mark.parametrize("name", [*FILES, "results.csv", "campaign.json", "runs.jsonl", ".campaign.lock"])
@pytest.mark.parametrize("linked", [False, True])
def test_a_users_file_is_refused_before_any_work(run, name, linked):
    OUT.mkdir()
    Path("thesis.txt" if linked else OUT / name).write_text('{"mine": 1}')
    if linked:
        (OUT / name).symlink_to("../thesis.txt")
    before = contents()
    assert name in run("bench missing.uai", status=2).err
    assert contents() == before


def test_report_leaves_what_the_user_edited_or_linked(run):
    shutil.copytree(DATA / "campaign.v1", OUT)
    run("report mapbench-results")
    (OUT / "report.md").write_text((OUT / "report.md").read_text().replace("Ranking", "My ranking"))
    before = contents()
    assert "report.md: this file has changed" in run("report mapbench-results", status=2).err
    assert contents() == before
    (OUT / "report.md").rename("thesis.txt")
    (OUT / "report.md").symlink_to("../thesis.txt")
    before = contents()
    assert "report.md: this is a link" in run("report mapbench-results", status=2).err
    assert contents() == before


def test_a_snapshot_of_hard_links_does_not_change(run):
    run("bench net.uai --solver icm")
    shutil.copytree(OUT, "snapshot", copy_function=os.link)
    before = contents(Path("snapshot"))
    run("bench net.uai --solver icm --rerun")
    assert contents(Path("snapshot")) == before


def test_a_report_from_before_the_ledger_is_set_aside(run):
    shutil.copytree(DATA / "campaign.v1", OUT)
    shutil.copytree(DATA / "report.v1", OUT, dirs_exist_ok=True)
    (OUT / "plot-scaling.png").write_text("mine")
    assert "plot-scaling.png" in run("report mapbench-results", status=2).err
    (OUT / "plot-scaling.png").unlink()
    run("report mapbench-results")
    assert sorted(contents(OUT / ASIDE).values()) == sorted(contents(DATA / "report.v1").values())
    earlier = saved_lines()
    run("bench net.uai --solver icm")
    assert saved_lines()[:-1] == earlier


def stop_when_waiting(*arguments, number=signal.SIGTERM, everyone=False):
    with started("mapbench", *arguments) as command:
        wait_for(Path("waiting").exists, command)
        root = psutil.Process(command.pid)
        # Children first, which is the worst order that a scheduler can choose.
        for process in [*reversed(root.children(recursive=True) if everyone else []), root, root]:
            os.kill(process.pid, number)
        return command.wait()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("number", "everyone"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_a_signal_keeps_the_answer_under_way(run, number, everyone):
    write_suite(WAITER)
    arguments = ["bench", "s.toml", "--allow-commands", "--seed", "1", "--seed", "2"]
    assert stop_when_waiting(*arguments, number=number, everyone=everyone) == 1
    assert results()[["status", "stop_reason"]].values.tolist() == [["feasible", "interrupted"]]
    assert store.compact(OUT) == set()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_sigterm_keeps_the_answer_of_a_solve_that_ignores_ctrl_c(run):
    write_suite(WAITER)
    option = f"command={sys.executable} solver.py {{output}} {{model}}"
    arguments = ["solve", "net.uai", "--solver", "command", "--option", option, "--output", "a.json"]
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # As a shell leaves it for a background job.
    try:
        assert stop_when_waiting(*arguments, everyone=True) == 0
    finally:
        signal.signal(signal.SIGINT, handler)
    saved = json.loads(Path("a.json").read_text())
    assert (saved["assignment"], saved["stop_reason"]) == ([1, 1], "interrupted")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_rerun_that_is_stopped_keeps_the_saved_runs(run):
    write_suite(WAITER)
    Path("hurry").touch()
    run(line := "bench s.toml --allow-commands --seed 1 --seed 2")
    before = saved_lines()
    Path("hurry").unlink()
    assert stop_when_waiting(*line.split(), "--rerun") == 1
    assert saved_lines() == before
    assert results().stop_reason.tolist() == ["completed"] * 2


def test_the_library_leaves_sigterm_alone():
    seen = set()
    mb.solve(mb.generate("grid"), "icm", progress=lambda _: seen.add(signal.getsignal(signal.SIGTERM)))
    assert seen == {signal.SIG_DFL}


def test_a_suite_runs_no_command_unless_allowed(run):
    write_suite("open('ran', 'w'); raise SystemExit(3)", name="auto")
    Path("outer.toml").write_text('include = "s.toml"')
    for line in ("bench s.toml", "bench s.toml --solver auto"):
        assert "s.toml: solver 1: 'auto' is a command" in run(line, status=2).err
    run("bench outer.toml --solver auto")
    run("bench s.toml --solver icm")
    assert not Path("ran").exists()
    run("bench s.toml --allow-commands", status=1)
    assert Path("ran").exists()


def test_a_suite_gives_a_plug_in_no_text_unless_allowed(run, register):
    @dataclass(frozen=True)
    class Wrapper(mb.OutsideSolver):
        name = "wrapper"
        back_ends: tuple[str, ...] | None = None
        mode: Literal["a", "b"] = "a"

        def __post_init__(self):
            assert not self.back_ends

        def solve(self, model, limits):
            return [1, 1]

    register(Wrapper)
    suite = 'instance = [{{ file = "net.uai" }}]\nsolver = [{{ name = "wrapper", options = {{ {} }} }}]'
    Path("s.toml").write_text(suite.format('back-ends = ["module"]'))
    assert "--allow-commands" in run("bench s.toml", status=2).err
    Path("s.toml").write_text(suite.format('mode = "b"'))
    run("bench s.toml")


def test_a_campaigns_folder_holds_no_local_path(run, tmp_path):
    home = tmp_path / "private place"
    for folder in (home / "a", home / "b"):
        folder.mkdir(parents=True)
        (folder / "net.uai").write_text(NETWORK)
    write_suite("raise OSError(2, 'no licence', __file__)", path=home / "a/s.toml")
    arguments = [home / "a/s.toml", home / "b/net.uai", "--out", home / "out", "--allow-commands"]
    assert mb.cli.run(["bench", *map(str, arguments), "--solver", "w", "--solver", "icm"]) == 0
    assert results(home / "out").instance.unique().tolist() == ["a/net.uai", "b/net.uai"]
    assert "no licence: 'solver.py'" in results(home / "out").note[0]
    for path, content in contents(home / "out").items():
        for secret in ("private", " place", tmp_path.name, os.path.dirname(sys.executable)):
            assert secret.encode() not in content, path


def test_the_report_of_an_earlier_campaign_loses_its_paths(run):
    shutil.copytree(DATA / "campaign.v1", OUT)
    for path in OUT.iterdir():
        text = path.read_text().replace('"net"', '"/home/secret/net.uai"')
        path.write_text(text.replace("mapbench bench", "mapbench bench '/home/my secret/s.toml'"))
    run("report mapbench-results")
    leaks = {path.name for path, content in contents(OUT).items() if b"secret" in content}
    assert leaks == {"campaign.json", "runs.jsonl"}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('File "/home/ann/x/run.py", line 3', 'File "run.py", line 3'),
        (r"cannot open C:\Users\ann\m.uai or \\server\share\n.uai", "cannot open m.uai or n.uai"),
        ("cc -I/opt/ann/lib --in=~/work/m P=/a/bin:/c/d ../../ann/m", "cc -Ilib --in=m P=bin:d m"),
        ("see file:///home/ann/log", "see log"),
        ("3/4 and/or a / b, sub-1/run.py ./run {model}/x https://example.org/a/b", None),
    ],
)
def test_folders_are_taken_out_of_text(text, shown):
    assert without_folders(text) == (shown or text)


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda text: "oops\n" + text, "line 1: this is not JSON"),
        (lambda text: text.replace('"format_version":1', '"format_version":2'), "format_version is 2"),
        (lambda text: text.replace('"seed"', '"s"'), "line 1: a field is missing or damaged: 'seed'"),
        (lambda text: text + '{"format_version":1}', "line 5: a field is missing"),
        (lambda text: text + "my note", "line 5: this is not JSON"),
    ],
)
def test_damaged_records_are_named_and_left_alone(run, damage, fault):
    shutil.copytree(DATA / "campaign.v1", OUT)
    (OUT / "runs.jsonl").write_text(damaged := damage((OUT / "runs.jsonl").read_text()))
    for command in ("report mapbench-results", "bench net.uai"):
        assert fault in run(command, status=2).err
    assert (OUT / "runs.jsonl").read_text() == damaged


def damaged(value):
    """Each way to drop or spoil one field of a JSON value."""
    yield from (None, "text", [[]], -1)
    for key, item in value.items() if isinstance(value, dict) else ():
        yield {other: kept for other, kept in value.items() if other != key}
        yield from (value | {key: spoilt} for spoilt in damaged(item))


@pytest.mark.parametrize(("name", "place"), [("runs.jsonl", ", line 1: "), ("campaign.json", "")])
def test_any_damaged_field_is_named_or_harmless(tmp_path, name, place):
    shutil.copytree(DATA / "campaign.v1", tmp_path, dirs_exist_ok=True)
    text = (tmp_path / name).read_text()
    first, rest = text.split("\n", 1) if place else (text, "")
    refusals = []
    for fields in damaged(json.loads(first)):
        (tmp_path / name).write_text(f"{json.dumps(fields)}\n{rest}")
        try:
            assert terminal_summary(Comparison(store.load(tmp_path)))
        except FormatError as error:
            refusals.append(str(error))
    assert len(refusals) > 30
    assert all(name + place in refusal for refusal in refusals)
