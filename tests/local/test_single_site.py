import numpy as np
import pytest
from hypothesis import given

import mapbench as mb
from mapbench.kernels.normal_form import normal_form
from mapbench.kernels.spins.replicas import replicas_of, sweep_replicas
from mapbench.kernels.spins.spin_graph import spin_graph
from mapbench.solvers.local.annealing import Chain
from mapbench.solvers.start import untimed_run
from tests import oracle
from tests.strategies import models


@given(models(forbidden=False, extras=False))
def test_icm_ends_where_no_single_change_helps(model):
    result = mb.solve(model, "icm")
    tolerance = oracle.optimality_tolerance(model, result.energy)
    for labels, energy in oracle.energies(model).items():
        assert np.count_nonzero(result.assignment != labels) != 1 or energy >= result.energy - tolerance


@pytest.mark.parametrize("labels", [2, 3])
def test_a_fixed_temperature_samples_the_boltzmann_law(labels):
    """Both kernels. A cell is off by five standard errors in fewer than one seed in 50,000."""
    model = mb.generate("cycle", "random", n=3, labels=labels, max_cost=1)
    run, temperatures, ends, draws = untimed_run(model)[0], np.full(40, 0.7), [], 3200
    chain = Chain(run)
    while len(ends) < draws:
        if labels == 2:
            replicas = replicas_of(spin_graph(run.graph), np.ones(3), run.rng)
            sweep_replicas(replicas, temperatures, 0, 120)
            ends += [tuple((replicas.words >> lane) & 1) for lane in range(32)]
        else:
            ends.append(tuple(chain.cooled(np.zeros(3, np.int32), temperatures)))
    weights = {
        x: np.exp(-(energy - normal_form(model).floor) / 0.7) for x, energy in oracle.energies(model).items()
    }
    for assignment, weight in weights.items():
        expected = draws * weight / sum(weights.values())
        assert abs(ends.count(assignment) - expected) < 5 * np.sqrt(expected) + 1


@pytest.mark.parametrize("potential", ["gaussian", "hardcore", "potts"])
def test_annealing_gets_near_the_optimum(potential):
    model = mb.generate("grid", potential, shape=(12, 8))
    best, greedy, annealed = (
        mb.solve(model, name).energy for name in ("elimination", "icm", mb.solver("annealing", anneals=10))
    )
    assert annealed - best < 0.3 * (greedy - best)
