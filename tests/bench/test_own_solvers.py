"""Campaigns with a user's solver, and from Python."""

import sys
from pathlib import Path

import pytest

import mapbench as mb
from tests.bench.helpers import results

SOLVER = """
import pathlib
import mapbench as mb

pathlib.Path("imported").touch()

class Zeros(mb.OutsideSolver):
    name = "zeros"

    def solve(self, model, limits):
        return [0] * model.num_variables
"""


@pytest.fixture(autouse=True)
def fresh_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("my_solver", None)


def test_a_solver_from_the_current_folder(run):
    Path("my_solver.py").write_text(SOLVER)
    run("bench net.uai --solver my_solver:Zeros --solver my_solver.py:Zeros")
    assert results()[["solver", "status"]].values.tolist() == [["zeros", "feasible"]]


def test_a_suite_imports_nothing_without_permission(run):
    Path("theirs").mkdir()
    Path("theirs/my_solver.py").write_text(SOLVER)
    Path("theirs/s.toml").write_text(
        'solver = [{name = "my_solver:Zeros"}]\ninstance = [{file = "../net.uai"}]'
    )
    for line in ("bench theirs/s.toml", "bench theirs/s.toml --solver my_solver:Zeros"):
        assert "--allow-commands" in run(line, 2).err
    with pytest.raises(mb.InputError, match="allow"):
        mb.benchmark("theirs/s.toml")
    assert not Path("imported").exists()
    run("bench theirs/s.toml --allow-commands")
    assert results().solver.tolist() == ["zeros"]


@pytest.mark.parametrize(
    ("reference", "fault"),
    [
        ("absent:Zeros", "No module named 'absent'"),
        ("absent.py:Zeros", "no file absent.py"),
        ("my_solver:Ones", "no attribute 'Ones'"),
        ("my_solver:pathlib", "not a subclass"),
        ("json:Zeros", "rename json.py"),
    ],
)
def test_bad_references(run, reference, fault):
    for name in ("my_solver.py", "json.py"):
        Path(name).write_text(SOLVER)
    assert fault in run(f"bench net.uai --solver {reference}", 2).err


def test_the_python_call_takes_models_and_classes_and_tells_constraints_apart(run):
    class Boastful(mb.OutsideSolver):
        name = "boastful"

        def solve(self, model, limits):
            return mb.Answer([1] * model.num_variables, optimal=True)

    free = mb.Model.from_factors([2], [((0,), [0, 1])])
    limited = free.subject_to([mb.Linear({(0, 1): 1}, lower=1)])
    runs = mb.benchmark({"free": free, "limited": limited}, ["brute-force", Boastful], seeds=3)
    assert runs.energy.tolist() == results().energy.tolist() == [0, 1, 1, 1]
    assert runs.instance_hash.nunique() == 2
    assert [failure.split(":")[0] for failure in runs.attrs["failures"]] == ["free"]
