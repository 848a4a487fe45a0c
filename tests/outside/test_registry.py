"""Plug-ins, and peers that are not installed."""

import subprocess
import sys

import pytest

import mapbench as mb
from mapbench import cli
from mapbench.solvers import plugins, registry, versions

SOLVER = """
from mapbench.solvers.outside import OutsideSolver

class Ones(OutsideSolver):
    '''Label 1 everywhere.'''
    name = "ones"
    def solve(self, model, limits):
        return [1] * model.num_variables

class Unfinished(OutsideSolver):
    name = "unfinished"
"""
ENTRIES = {
    "first": "ones = good:Ones\nicm = good:Ones\ntwice = good:Ones\nalias = good:Ones\ntext = good:__name__",
    "second": "twice = good:Unfinished\nunfinished = good:Unfinished\nbroken = bad:X\nabsent = nowhere:X",
    "malformed": "no equals sign",
}


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "good.py").write_text(SOLVER)
    (tmp_path / "bad.py").write_text("raise SystemExit('two\\nlines')")
    for name, entries in ENTRIES.items():
        (folder := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (folder / "entry_points.txt").write_text(f"[mapbench.solvers]\n{entries}\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("good", None)


def test_a_plug_in_solves_beside_broken_ones(installed):
    assert mb.solve(mb.generate("grid", shape=(2, 2)), "ones").assignment.tolist() == [1] * 4
    assert type(mb.solver("icm")).__name__ == "Icm"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("twice", "good:Ones and good:Unfinished share the name"),
        ("alias", "must have name = 'alias'"),
        ("text", "not a subclass"),
        ("unfinished", "lacks the method solve"),
        ("broken", "SystemExit: two lines"),
        ("absent", "No module named 'nowhere'"),
        ("unheard-of", "the solvers are auto, .*ones"),
    ],
)
def test_a_broken_plug_in_is_one_clear_error(installed, name, message):
    with pytest.raises(mb.MapbenchError, match=message):
        mb.solver(name)


def test_the_catalogue_lists_every_kind(installed, capsys):
    assert cli.run(["solvers"]) == 0
    out, err = capsys.readouterr()
    lines = dict(line.split(maxsplit=1) for line in out.splitlines())
    assert lines["ones"] == "Plug-in: Label 1 everywhere."
    assert lines["broken"].startswith("Unusable:")
    assert lines["gco"].startswith("Peer:")
    assert "the name icm is built in" in err
    assert cli.run(["solvers", "command"]) == 0
    assert "command (required)" in capsys.readouterr().out


def test_built_in_names_do_not_look_for_plug_ins(monkeypatch):
    monkeypatch.delattr(plugins, "installed")
    assert [registry.solver_class(name).name for name in registry.BUILT_IN_SOLVERS] == [
        *registry.BUILT_IN_SOLVERS
    ]


def test_constructing_a_peer_imports_none_of_its_libraries():
    code = f"import sys, mapbench; [mapbench.solver(peer) for peer in {registry.PEERS}]; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pytoulbar2", "pysat", "dwave", "dimod", "maxflow", "gco"}.intersection(loaded)


@pytest.mark.parametrize("peer", registry.PEERS)
def test_a_missing_peer_says_how_to_install_it(peer, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(versions, "_version", lambda _: None)
    solver = mb.solver(peer)
    remedy = f"pip install {solver.packages[0]}"
    with pytest.raises(mb.MissingPackageError, match=remedy):
        solver.versions()
    assert cli.run(["solvers"]) == 0
    assert f"Not installed: {remedy}" in capsys.readouterr().out
    mb.write(mb.generate("grid"), path := tmp_path / "grid.uai")
    assert cli.run(["solve", str(path), "--solver", peer]) == 2
    assert capsys.readouterr().err.splitlines() == [
        f"mapbench: {peer} needs {solver.packages[0]}; install it with: {remedy}"
    ]
