"""Ctrl-C and deaths among processes: the command, the compiler, and a large program's own process."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import mapbench as mb
from mapbench.runtime.thread import Leash
from mapbench.solvers import registry
from tests.faults.models import image, tangle

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")

ROOT = Path(__file__).parents[2]
# Says when the solve has reached the function `place`, and then runs the command line.
COMMAND = """
import importlib, signal, sys
from mapbench import cli
signal.signal(signal.SIGINT, signal.default_int_handler)
module, name = sys.argv.pop(1).split(":")
module = importlib.import_module(module)
function = getattr(module, name)
def announcing(*arguments, **keywords):
    print("reached", file=sys.stderr, flush=True)
    return function(*arguments, **keywords)
setattr(module, name, announcing)
cli.main()
"""


@pytest.mark.parametrize(
    ("solver", "place", "cold"),
    [
        ("auto", "mapbench.solvers.start:normal_form", True),
        ("auto", "mapbench.solvers.auto.prove.bounding:DualAscent", False),
        ("milp", "mapbench.solvers.programs.apart:_relay", False),
    ],
)
def test_the_command_writes_every_output(tmp_path, solver, place, cold):
    number = signal.SIGINT if place.endswith("DualAscent") else signal.SIGTERM
    path, answer, proof = (tmp_path / name for name in ("model.uai", "answer.json", "proof.json"))
    mb.write(tangle(200, 8), path)
    line = [sys.executable, "-c", COMMAND, place, "solve", path, "--solver", solver, "--time-limit", "inf"]
    line += ["--output", answer, "--certificate", proof, "--json"]
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(tmp_path)} if cold else {})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, env=environment, cwd=ROOT, process_group=0, **pipes) as process:
        assert "reached\n" in iter(process.stderr.readline, "")
        children = psutil.Process(process.pid).children()
        os.killpg(process.pid, number)  # As a terminal or a scheduler does.
        printed, errors = process.communicate(timeout=120)
    assert (process.returncode, "Traceback" in errors) == (0, False)
    assert not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children)
    result, model = json.loads(printed), mb.read(path)
    assert result == json.loads(answer.read_text())
    assert (result["stop_reason"], result["energy"]) == ("interrupted", model.energy(result["assignment"]))
    assert mb.verify(model, mb.Certificate.load(proof)).valid


def test_a_second_ctrl_c_does_not_cost_the_output(tmp_path):
    code = """
import os, signal
from mapbench import cli
from mapbench.solvers import start
signal.signal(signal.SIGINT, signal.default_int_handler)
def pressing(function):
    return lambda argument: (os.kill(os.getpid(), signal.SIGINT), function(argument))[1]
start.normal_form, os.fsync = pressing(start.normal_form), pressing(os.fsync)
cli.main()
"""
    path, answer = tmp_path / "model.uai", tmp_path / "answer.json"
    mb.write(tangle(200, 8), path)
    printed = subprocess.check_output(
        [sys.executable, "-c", code, "solve", path, "--output", answer, "--json"]
    )
    assert json.loads(printed) == json.loads(answer.read_text())
    assert json.loads(printed)["stop_reason"] == "interrupted"


def test_ctrl_c_inside_the_compiler_is_not_lost_and_leaves_it_working(tmp_path):
    code = """
import os, signal
import mapbench as mb
from numba.core.codegen import JITCodeLibrary
from tests.faults.models import image
signal.signal(signal.SIGINT, signal.default_int_handler)
hook, pressed = JITCodeLibrary._object_compiled_hook, []
def pressing(*arguments):  # LLVM calls this through ctypes, which drops exceptions.
    if not pressed:
        pressed.append(os.kill(os.getpid(), signal.SIGINT))
    return hook(*arguments)
JITCodeLibrary._object_compiled_hook = pressing
for _ in range(2):
    result = mb.solve(image(4, 2), "brute-force")
    print(result.stop_reason, result.status, result.energy)
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = subprocess.check_output(
        [sys.executable, "-c", code], env=environment, cwd=ROOT, text=True
    ).splitlines()
    assert first.startswith("interrupted feasible")
    assert second == f"completed optimal {mb.solve(image(4, 2), 'mincut').energy}"


@pytest.mark.parametrize("name", ["lp", "milp", "cpsat"])
def test_a_program_gives_the_same_in_its_own_process(name, monkeypatch):
    model = tangle(12, 3)
    here = mb.solve(model, name, threads=1)
    monkeypatch.setattr(registry.solver_class(name), "stoppable_nonzeros", 0)
    there = mb.solve(model, name, threads=1)
    assert (there.status, there.stop_reason, there.bound_source) == (
        here.status,
        "completed",
        here.bound_source,
    )
    assert (there.energy, there.lower_bound) == pytest.approx((here.energy, here.lower_bound))
    assert there.details.keys() == here.details.keys()


def test_cluster_bp_gives_the_same_in_its_own_process(monkeypatch):
    model = image(4, 3)
    here = mb.solve(model, "cluster-bp")
    monkeypatch.setattr("mapbench.solvers.messages.cluster_bp._STOPPABLE_FACTORS", 0)
    there = mb.solve(model, "cluster-bp")
    assert (there.status, there.stop_reason, there.energy) == ("optimal", here.stop_reason, here.energy)
    assert there.details["is_tree"]
    with pytest.raises(mb.OptionError, match="names variable 99"):
        mb.solve(model, "cluster-bp", clusters="0,99")


def test_a_back_end_that_is_killed_for_its_memory_loses_no_answer(monkeypatch):
    post, others = Leash.post, set(psutil.Process().children())

    def killing(leash, *arguments):
        for child in set(psutil.Process().children()) - others:
            child.kill()
        post(leash, *arguments)

    monkeypatch.setattr(Leash, "post", killing)
    result = mb.solve(tangle(200, 8), "milp", time_limit=None)
    assert result.status == "feasible"
    assert "signal 9" in result.details["out_of_memory"]
