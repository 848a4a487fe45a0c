"""What `solve` does for every solver: arguments, time-outs, Ctrl-C, threads and false claims."""

import json
import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

import mapbench as mb
from mapbench.kernels.support import cache
from mapbench.result import BoundSource, StopReason
from mapbench.solvers.base import Solver
from tests.oracle import spin_glass


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({"solver": "best"}, "no solver is named 'best'"),
        ({"time_limit": -1}, "time_limit must be at least 0"),
        ({"time_limit": math.nan}, "time_limit must be a number"),
        ({"seed": 0.5}, "seed must be a whole number"),
        ({"threads": 0}, "threads must be at least 1"),
        ({"start": [0]}, "needs 4 labels"),
        ({"solver": "loc", "phi": 2}, "phi must be at most 1"),
        ({"solver": "loc", "phi": 0.1, "radius": 2}, "give one"),
        ({"solver": "loc", "epsilon": 0.1}, "needs both epsilon and rho"),
        ({"solver": "loc", "iterations": "many"}, "one of 'lemma'.* or a whole number"),
    ],
)
def test_bad_arguments(arguments, fault):
    with pytest.raises(mb.InputError, match=fault):
        mb.solve(spin_glass(2, 2), **arguments)


@pytest.mark.parametrize("name", ["auto", "loc", "annealing", "milp", "cpsat", "lp", "trws"])
def test_a_time_out_keeps_the_warm_start(name):
    model = spin_glass(40, 40)
    start = mb.solve(model, "loc", radius=2).assignment
    result = mb.solve(model, name, time_limit=0.01, start=start)
    assert result.energy <= model.energy(start)
    assert result.status == "feasible"


@pytest.mark.parametrize("name", ["loc", "trws", "icm"])
def test_ctrl_c_returns_the_best_so_far(name):
    rows = []

    def interrupt(row):
        rows.append(row)
        if len(rows) == 2:
            raise KeyboardInterrupt

    result = mb.solve(spin_glass(60, 60), name, progress=interrupt)
    assert result.stop_reason == "interrupted"
    assert result.energy <= rows[1].energy + 1e-6


def test_solves_on_several_threads_do_not_disturb_each_other():
    model = spin_glass(12, 12)
    names = ["loc", "auto", "elimination", "annealing"] * 2
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda name: mb.solve(model, name).energy, names))
    assert together == [mb.solve(model, name).energy for name in names]


def test_a_bound_that_the_runs_own_assignment_refutes_is_an_error_and_is_withdrawn(caplog):
    @dataclass(frozen=True, kw_only=True)
    class Boaster(Solver):
        name = "boaster"

        def search(self, run):
            run.raise_bound(run.offer(run.initial_labels()) + 1, BoundSource.DUAL)
            return StopReason.COMPLETED

    result = mb.solve(spin_glass(4, 4), Boaster())
    assert result.status == "feasible"
    assert result.details["rejected_bound"] > result.energy > result.lower_bound
    assert [(r.levelname, r.message[:19]) for r in caplog.records if "bound" in r.message] == [
        ("ERROR", "boaster is at fault")
    ]


def test_results_do_not_depend_on_the_hash_seed():
    code = """
import networkx as nx, mapbench as mb
graph = nx.relabel_nodes(nx.triangular_lattice_graph(8, 16), str)
nx.set_edge_attributes(graph, [[1, 0], [0, 1]], "pairwise")
print(mb.solve(mb.Model.from_networkx(graph), "loc", radius=3, iterations=50, seed=3).assignment.tolist())
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second
    assert 0 < np.mean(json.loads(first)) < 1


def test_a_kernels_cache_key_follows_the_kernels_that_it_imports(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "__file__", str(tmp_path / "support" / "cache.py"))
    (tmp_path / "caller.py").write_text("from mapbench.kernels.callee import helper\n")
    digests = []
    for body in ("helper = 1", "helper = 2"):
        (tmp_path / "callee.py").write_text(body)
        cache.source_digest.cache_clear()
        digests.append(cache.source_digest("caller"))
    assert digests[0] != digests[1]
