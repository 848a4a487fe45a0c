"""What is free, what is refused, and what is left out."""

import dataclasses
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import psutil
import pytest

import mapbench as mb
from mapbench import spare_memory as memory
from mapbench.kernels.normal_form import normal_form
from mapbench.kernels.reduction.restriction import conditioned, restricted
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.search.tournament import Breeder
from mapbench.solvers.messages.dual_ascent import DualAscent
from mapbench.spare_memory import LIMIT_VARIABLE, MEGABYTE, spare_bytes
from tests.faults import peaks
from tests.faults.models import OUR_SOLVERS, band, image, tangle

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and its limits")


@pytest.fixture
def spare(monkeypatch):
    """Sets how many megabytes are free, with nothing so small as to go unchecked."""

    def leave(megabytes):
        monkeypatch.setattr(memory, "NEGLIGIBLE", 0)
        monkeypatch.setattr(memory, "spare_bytes", lambda memory_mb=None: megabytes * MEGABYTE)
        monkeypatch.setattr(memory, "_recently_spare", lambda *_: megabytes * MEGABYTE)

    return leave


def test_the_stated_limit_counts_what_is_taken_and_no_option_lifts_it(monkeypatch):
    monkeypatch.setenv(LIMIT_VARIABLE, str(psutil.Process().memory_info().rss / MEGABYTE + 100))
    assert 50 * MEGABYTE < spare_bytes() < 110 * MEGABYTE
    assert spare_bytes(memory_mb=1e6) < 110 * MEGABYTE


@pytest.mark.parametrize("text", ["4G", "0", "-1", "nan"])
def test_a_stated_limit_that_is_no_size_is_an_error(monkeypatch, text):
    monkeypatch.setenv(LIMIT_VARIABLE, text)
    with pytest.raises(mb.OptionError, match=LIMIT_VARIABLE):
        spare_bytes()


@pytest.mark.parametrize(
    ("line", "mount", "limit", "usage", "idle", "no_limit"),
    [
        ("0::/jobs/7", "", "memory.max", "memory.current", "inactive_file", "max"),
        (
            "4:memory:/jobs/7",
            "memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
            2**63 - 4096,
        ),
    ],
)
@pytest.mark.parametrize("limited", ["jobs/7", "jobs", ""])
def test_a_control_group_at_any_level(
    tmp_path, monkeypatch, line, mount, limit, usage, idle, no_limit, limited
):
    for level in ("", "jobs", "jobs/7"):
        (folder := tmp_path / mount / level).mkdir(exist_ok=True)
        (folder / limit).write_text(f"{9000 if level == limited else no_limit}\n")
        (folder / usage).write_text("8500\n")
        (folder / "memory.stat").write_text(f"anon 1\n{idle} 500\n")
    (tmp_path / "own").write_text(f"3:cpu,cpuacct:/\n{line}\n")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "own")
    assert spare_bytes() == 900


@on_linux
def test_a_small_solve_looks_at_nothing_and_a_large_one_at_the_address_space():
    code = """
import resource, sys, numpy as np, mapbench as mb
small, large = (mb.Model.from_grid(np.zeros((n, n, 64)) + np.arange(64), 1 - np.eye(64)) for n in (2, 200))
for name in ("auto", "loc", "trws", "elimination"):
    mb.solve(small, name)
assert "psutil" not in sys.modules
import psutil
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 150 * 2**20,) * 2)
try:
    mb.solve(large, "bp")
except mb.UnsupportedModelError as error:
    print(error)
print(mb.solve(large, time_limit=0.5).energy)
"""
    refusal, energy = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert re.fullmatch(
        r"bp needs \S+e\+08 bytes, more than the \S+ that this process .* fit: .*icm", refusal
    )
    assert float(energy) == 0


@pytest.mark.parametrize("name", OUR_SOLVERS)
def test_every_solver_refuses_before_it_allocates(name, spare, monkeypatch):
    mb.solve(image(2, 2), name)  # Imports and loads what it needs.
    model = image(200, 2)
    options = {"max_assignments": 1e300} if name == "brute-force" else {}
    model = model.given(dict.fromkeys(range(900, 40_000), 0)) if options else model
    form = normal_form(model)
    monkeypatch.setattr("mapbench.solvers.start.normal_form", lambda _: form)
    spare(1)
    if name == "auto":
        assert "icm" in mb.solve(model).details["left_out"]
        return
    tracemalloc.start()
    with pytest.raises(mb.UnsupportedModelError, match=rf"^{name} needs \S+ bytes, more than .*icm"):
        mb.solve(model, name, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * MEGABYTE


def test_the_solvers_that_a_refusal_names_do_fit(spare):
    model = image(40, 32)
    spare(2)
    with pytest.raises(mb.UnsupportedModelError, match=r"solvers that fit: loc, icm$"):
        mb.solve(model, "bp")
    assert [mb.solve(model, name, time_limit=0.05).status for name in ("loc", "icm")] == ["feasible"] * 2


@pytest.mark.parametrize(
    "call",
    [mb.log_partition, mb.marginals, mb.max_marginals, mb.min_max, mb.to_pairwise],
    ids=lambda f: f.__name__,
)
def test_other_calls_refuse_too(call, spare):
    model = band(200, 30, 3)
    spare(8)
    with pytest.raises(mb.UnsupportedModelError, match=r"needs \S+ bytes.*, more than "):
        call(model)


def test_the_normal_form_is_refused_when_evidence_would_blow_it_up(spare):
    model = band(2000, 50, 3)
    spare(8)
    normal_form(model)
    with pytest.raises(mb.UnsupportedModelError, match="solvers' form"):
        mb.solve(model.given(dict.fromkeys(range(0, 2000, 3), 0)), "icm")


def test_restriction_reserves_nothing_for_tables_that_stay_shared(spare):
    graph = normal_form(image(60, 64)).graph
    spare(16)
    labels = np.zeros(3600, np.int32)
    assert len(conditioned(graph, np.arange(3600) > 0, labels).graph.tables) == 64 * 64
    with pytest.raises(memory.TooLargeError):
        restricted(graph, np.arange(len(graph.unary)) % 64 > 0)


@pytest.mark.parametrize("megabytes", [4, 1.5])
def test_auto_goes_on_with_what_fits(spare, megabytes):
    model = image(40, 24)
    expanded = mb.solve(model, "expansion").energy
    spare(megabytes)
    result = mb.solve(model, time_limit=2, certificate=True)
    left_out = result.details["left_out"]
    assert {"shortlist", "expansion", "icm"} <= {step["step"] for step in result.details["steps"]}
    assert "prover" in left_out
    assert (result.bound_source == "dual solution") == (megabytes == 4) == ("trws" not in left_out)
    assert result.lower_bound <= result.energy <= 1.02 * expanded
    assert mb.verify(model, result.certificate).valid


def fail(*_):
    raise MemoryError


@pytest.mark.parametrize(("owner", "step"), [(Breeder, "breed"), (Subproblem, "keeping")])
def test_auto_outlives_a_task_that_runs_out(monkeypatch, owner, step):
    model = tangle(60, 4)
    bound = mb.solve(model, "trws").lower_bound
    unary = np.where(np.arange(len(model.table_entries)) == 0, np.inf, model.table_entries)
    monkeypatch.setattr(owner, step, fail)
    result = mb.solve(dataclasses.replace(model, table_entries=unary), time_limit=1.5, outside=False)
    assert result.details["left_out"]
    assert result.energy >= result.lower_bound > 0.98 * bound


def test_marginal_map_falls_back_on_the_joint_map(spare):
    model = band(60, 30, 3)
    exact = mb.marginal_map(model, [0])
    spare(4)
    result = mb.marginal_map(model, [0], time_limit=0.5)
    assert result.lower_bound <= exact.energy <= result.energy < np.inf
    assert not result.details["energy_is_exact"]


def test_running_out_in_mid_search_keeps_the_incumbent(monkeypatch):
    model, sweep = tangle(60, 4), DualAscent.sweep
    first = mb.solve(model, "trws", max_iterations=1)
    monkeypatch.setattr(
        DualAscent, "sweep", lambda self, *rest: fail() if self.sweeps else sweep(self, *rest)
    )
    result = mb.solve(model, "trws")
    assert (result.energy, result.lower_bound) == (first.energy, first.lower_bound)
    assert result.stop_reason == "memory limit"
    monkeypatch.setattr(DualAscent, "sweep", fail)
    with pytest.raises(mb.UnsupportedModelError, match=r"trws ran out of memory .* auto"):
        mb.solve(model, "trws")


@on_linux
@pytest.mark.parametrize(("name", "model"), [("trws", "48 labels"), ("qpbo", "spin glass")])
def test_forecasts_are_near_the_measured_peak(name, model):
    forecast, peak = peaks.measured(name, model, seconds=0.5)
    assert peak <= 1.1 * forecast <= 3 * peak
