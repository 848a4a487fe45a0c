"""The sampler behaves as Ocean programs expect."""

import itertools
import json
import math
import subprocess
import sys
import unittest

import dimod
import dimod.testing
import numpy as np
import pytest

import mapbench as mb
from mapbench import api, ocean
from tests.oracle import spin_glass

SMALL = dimod.BQM(
    {"z": 0.5, 3: 0}, {("z", (1, 2)): 2, ((1, 2), "a"): -3, ("a", 3): 1, ("z", "a"): -1}, 10, "SPIN"
)
GLASS = spin_glass(8, 8).to_dimod("SPIN")


def assert_local_minima(bqm, samples):
    spins = bqm.change_vartype("SPIN", inplace=False)
    fields, (first, second, couplings), _ = spins.to_numpy_vectors(list(samples.variables))
    for row in np.where(samples.record.sample > 0, 1, -1):
        pulls = fields.copy()
        np.add.at(pulls, first, couplings * row[second])
        np.add.at(pulls, second, couplings * row[first])
        assert (row * pulls).max() < 1e-9


def ground_energy(bqm):
    return dimod.ExactSolver().sample(bqm).first.energy


@pytest.fixture
def solves(monkeypatch):
    """The solver and keywords of each call to `solve` for a read."""
    calls, solve = [], api.solve

    def recorded(model, solver, **keywords):
        if solver is not ocean._OPENING:
            calls.append({"solver": solver, **keywords})
        return solve(model, solver, **keywords)

    monkeypatch.setattr(api, "solve", recorded)
    return calls


@dimod.testing.load_sampler_bqm_tests(mb.MapbenchSampler)
class TestDimodsOwnChecks(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(mb.MapbenchSampler())


@pytest.mark.parametrize("bqm", [SMALL, SMALL.binary, dimod.BQM({}, {}, 1.5, "SPIN")])
@pytest.mark.parametrize("reads", [10, 20])
def test_the_reads_of_a_solved_model_are_its_lowest_assignments(bqm, reads):
    samples = mb.MapbenchSampler().sample(bqm, num_reads=reads, time_limit=math.inf)
    lowest = sorted(dimod.ExactSolver().sample(bqm).record.energy)[:reads] if bqm.variables else [1.5]
    best = lowest[0]
    assert samples.record.energy.tolist() == lowest + [best] * (reads - len(lowest))
    assert len(np.unique(samples.record.sample, axis=0)) == len(lowest)
    assert (samples.info["status"], samples.info["num_ranked"]) == ("optimal", len(lowest))
    assert best - 1e-8 < samples.info["lower_bound"] <= best
    assert json.loads(json.dumps(samples.to_serializable()))["info"] == samples.info


@pytest.mark.parametrize(
    "composite",
    [
        dimod.TrackingComposite,
        lambda child: dimod.TruncateComposite(child, 2),
        lambda child: dimod.StructureComposite(child, list(SMALL.variables), list(SMALL.quadratic)),
    ],
)
def test_under_composites(composite):
    sampler = composite(mb.MapbenchSampler())
    assert "time_limit" in sampler.parameters
    assert sampler.sample(SMALL, num_reads=3, seed=1).first.energy == ground_energy(SMALL)


def test_under_the_higher_order_composite():
    terms = {(0, 1, 2): 1, (1, 2, 3): -1, (0,): 0.5}
    samples = dimod.HigherOrderComposite(mb.MapbenchSampler()).sample_hising({}, terms, penalty_strength=10)
    assert samples.first.energy == -2.5


def test_reads_are_seeded_and_share_one_time_limit(solves):
    sampler = mb.MapbenchSampler("annealing", sweeps=3, time_limit=1000)
    first = sampler.sample(GLASS, num_reads=5, seed=1)
    limits = [call["time_limit"] for call in solves]
    assert limits[0] == pytest.approx(900, rel=0.01)
    assert limits[1] <= 250
    assert first.info["status"] == "feasible"
    assert len(first.aggregate()) > 1
    assert np.array_equal(first.record, sampler.sample(GLASS, num_reads=5, seed=first.info["seed"]).record)


@pytest.mark.parametrize("solver", ["auto", "loc", "icm", "trws", "annealing"])
@pytest.mark.parametrize("time_limit", [0, 0.1])
def test_every_read_is_searched_however_short_the_time(solver, time_limit):
    bqm = dimod.generators.ran_r(1, 150, seed=1)
    samples = mb.MapbenchSampler(solver).sample(bqm, num_reads=200, time_limit=time_limit, seed=0)
    assert_local_minima(bqm, samples)
    # The ground state of such a model lies near -0.73·n^1.5, and random spins near 0.
    assert samples.record.energy.max() < -0.5 * 150**1.5
    assert len(samples) == 200
    assert len(samples.aggregate()) > 20


def test_reads_of_a_large_model_with_no_time_are_searched_and_differ():
    bqm = spin_glass(80, 80).to_dimod("BINARY")
    samples = mb.MapbenchSampler().sample(bqm, num_reads=20, time_limit=0, seed=0)
    assert_local_minima(bqm, samples)
    assert len(samples.aggregate()) == 20


@pytest.mark.parametrize("solver", ["auto", "elimination", "mincut", "expansion"])
@pytest.mark.parametrize("time_limit", [0, math.inf])
def test_reads_differ_among_ground_states(solver, time_limit):
    bqm = dimod.BQM({}, {(v, v + 1): -1 for v in range(0, 60, 2)}, 0, "SPIN")
    samples = mb.MapbenchSampler(solver).sample(bqm, num_reads=20, time_limit=time_limit, seed=0)
    assert samples.record.energy.tolist() == [-30] * 20
    assert len(samples.aggregate()) > 15


def test_no_read_is_worse_than_its_start():
    best = mb.MapbenchSampler("elimination").sample(GLASS).first
    starts = [dict.fromkeys(GLASS.variables, 1)] * 2 + [best.sample]
    samples = mb.MapbenchSampler("icm").sample(GLASS, initial_states=starts, time_limit=0)
    assert_local_minima(GLASS, samples)
    assert samples.record.energy[2] == best.energy
    assert (samples.info["num_solves"], samples.info["stop_reason"]) == (1, "time limit")


def test_ctrl_c_between_reads_keeps_the_finished_ones(monkeypatch):
    solve, count = api.solve, itertools.count()

    def interrupted(*arguments, **keywords):
        if next(count) == 3:
            raise KeyboardInterrupt
        return solve(*arguments, **keywords)

    monkeypatch.setattr(api, "solve", interrupted)
    samples = mb.MapbenchSampler("icm", time_limit=1000).sample(GLASS, num_reads=4)
    assert (len(samples), samples.info["num_solves"], samples.info["stop_reason"]) == (2, 2, "interrupted")


def test_initial_states_are_matched_by_name_and_vartype():
    # No single flip improves either of the two states in which a and b differ.
    bqm = dimod.BQM({"b": 0, "a": 0.5, "c": -1}, {("b", "a"): 5}, 0, "SPIN")
    starts = (np.array([[1, 1, 0], [1, 0, 1]]), ["c", "a", "b"])
    samples = mb.MapbenchSampler("icm").sample(bqm, initial_states=starts)
    assert list(samples.samples(sorted_by=None)) == [{"a": 1, "b": -1, "c": 1}, {"a": -1, "b": 1, "c": 1}]


def test_options_reach_the_solver_and_unknown_keywords_warn(solves):
    sampler = mb.MapbenchSampler(mb.solver("annealing", sweeps=3))
    assert "sweeps" in sampler.parameters
    sampler.sample(SMALL, sweeps=4)
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning, match="chain_strength"):
        sampler.sample_qubo({(0, 1): 1}, chain_strength=2)
    sampler.sample_ising({}, {(0, 1): 1}, solver="trws", max_iterations=7)
    assert [call["solver"] for call in solves] == [
        mb.solver("annealing", sweeps=4),
        mb.solver("annealing", sweeps=3),
        mb.solver("trws", max_iterations=7),
    ]


@pytest.mark.parametrize(
    "keywords",
    [
        {"num_reads": 0},
        {"num_reads": 1.5},
        {"time_limit": -1},
        {"seed": "x"},
        {"solver": "quantum"},
        {"initial_states": {"z": 1}},
        {"initial_states": dict.fromkeys(SMALL.variables, 2)},
    ],
)
def test_bad_arguments(keywords):
    with pytest.raises(mb.InputError, match=next(iter(keywords))):
        mb.MapbenchSampler().sample(SMALL, **keywords)


def test_only_the_sampler_needs_dimod():
    script = """
import sys
sys.modules["dimod"] = sys.modules["pgmpy"] = None
import mapbench as mb
mb.Model, mb.Result
assert not {"pandas", "networkx", "matplotlib"} & set(sys.modules)
assert "MapbenchSampler" not in mb.__all__
try:
    mb.MapbenchSampler
except mb.MissingPackageError as error:
    print(error)
"""
    assert "pip install dimod" in subprocess.check_output([sys.executable, "-c", script], text=True)
