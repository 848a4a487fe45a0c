import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from mapbench.bench.instances import Generated
from mapbench.bench.jobs import Allowance, Job
from mapbench.bench.pools import open_pool
from mapbench.errors import MissingPackageError
from mapbench.result import StopReason
from mapbench.solvers.base import Solver
from tests.bench.helpers import is_gone, results, wait_for

PATH = Generated("path", "path", parameters={"n": 6})


def solver_that(acts):
    @dataclass(frozen=True, kw_only=True)
    class Acting(Solver):
        name = "acting"
        gains_from_warm_up = False

        def search(self, run):
            acts(run)
            return StopReason.COMPLETED

    return Acting


def records_of(*actions, allowance=Allowance(1), **settings):  # noqa: B008
    """One after another, in one slot."""
    jobs, records = [[Job(PATH, solver_that(acts)(), **settings)] for acts in actions], []
    with open_pool(1, None) as pool:
        pool.run(jobs, allowance, lambda _, batch: records.extend(batch))
    return records


def test_each_way_to_fail_is_a_row_and_the_next_run_goes_on():
    def hoard(run):
        kept = [b"x" * 2**20 for _ in range(900)]
        time.sleep(len(kept))

    def chatter(run):
        print("noise" * 100_000, flush=True)
        assert sys.stdin.read() == ""

    failures = [
        (lambda _: 1 / 0, "crashed", "ZeroDivisionError: division by zero"),
        (lambda _: ctypes.string_at(0), "crashed", "signal 11"),
        (lambda _: sys.exit("no licence"), "crashed", "status 1: no licence"),
        (lambda run: run.offer([9]), "crashed", "do not fit"),
        (hoard, "out of memory", "700 MB"),
    ]
    *failed, last = records_of(*(acts for acts, _, _ in failures), chatter, allowance=Allowance(1, 700))
    for record, (_, status, note) in zip(failed, failures, strict=True):
        assert record["status"] == status
        assert note in record["note"]
    assert last["status"] == "feasible"


def test_the_hard_limit_kills_a_solver_with_its_children(tmp_path):
    def hang(run):
        child = subprocess.Popen(
            [sys.executable, "-c", "import time; time.sleep(300)"], start_new_session=True
        )
        (tmp_path / "pid").write_text(str(child.pid))
        # Holds the interpreter's lock, as a C extension can.
        ctypes.PyDLL(None).sleep(300)

    (record,) = records_of(hang, time_limit=0.1)
    assert (record["status"], record["note"]) == ("timed out", "killed at the hard limit of 2.11 s")
    pid = int((tmp_path / "pid").read_text())
    wait_for(lambda: not psutil.pid_exists(pid) or is_gone(psutil.Process(pid)))


def test_the_hard_limit_waits_while_the_clock_stands_still():
    def compile_slowly(run):
        with run.clock.paused():
            time.sleep(2.5)

    (record,) = records_of(compile_slowly, time_limit=0.1)
    assert record["status"] == "feasible"
    assert record["compile_seconds"] >= 2.5


def test_a_process_killed_from_outside_costs_no_result(tmp_path):
    def die_once(run):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    assert [record["status"] for record in records_of(die_once)] == ["feasible"]


def test_a_process_is_reused_unless_a_thread_lives_on():
    def linger(run):
        threading.Thread(target=time.sleep, args=(300,)).start()

    def facts(model, result):
        return {"pid": os.getpid(), "omp": os.environ["OMP_NUM_THREADS"]}

    records = records_of(lambda _: None, linger, lambda _: None, allowance=Allowance(3), measure=facts)
    first, second, third = (record["pid"] for record in records)
    assert os.getpid() != first == second != third
    assert {(record["threads"], record["omp"]) for record in records} == {(3, "3")}


def test_an_instance_that_changed_is_not_solved():
    (record,) = records_of(lambda _: None, instance_hash="0" * 64)
    assert (record["status"], record["note"]) == ("not loaded", "the instance changed while the campaign ran")


@pytest.mark.parametrize("alone", [False, True])
def test_a_missing_solver_is_a_row_until_it_is_installed(run, register, alone):
    def need_package(run, marker=Path("installed").absolute()):  # noqa: B008
        if not marker.exists():
            raise MissingPackageError("install it with: pip install acting")

    register(solver_that(need_package))
    command = "bench net.uai --solver acting" + " --solver icm" * (not alone)
    assert "pip install acting" in run(command, status=int(alone)).out
    assert results().status[0] == "not installed"
    Path("installed").touch()
    run(command)
    assert results().status[0] == "feasible"
