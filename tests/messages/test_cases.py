"""Inputs that break other message-passing tools."""

import itertools
import math

import numpy as np
import pytest

import mapbench as mb
from tests import oracle
from tests.messages.models import SOLVERS, colouring, image, truncated

pytestmark = pytest.mark.parametrize("name", SOLVERS)

HIGHER_ORDER = [((0, 1, 2), [1, 1, 1, 0, 1, 0, 0, 2]), ((0,), [2, 3])]
CASES = {
    "ties": ([2, 2], [((0, 1), [[1, 0], [0, 1]])], "costs", 0),
    "joint": ([3, 3], [((0, 1), [[9, 0, 0], [4, 4, 4], [0, 7, 6]])], "potentials", -math.log(9)),
    "parts": ([2, 2, 3, 2], [((0, 1), [[3, 1], [2, 4]]), ((2,), [5, 0, 7])], "costs", 1),
    "infinity": (
        [2, 2],
        [((0,), [np.inf, 50]), ((1,), [0, 0.001]), ((0, 1), [0, 0, 0.002, 0])],
        "costs",
        50.001,
    ),
    "higher order": ([2, 2, 2], HIGHER_ORDER, "potentials", -math.log(6)),
}


@pytest.mark.parametrize("case", CASES)
def test_small_cases_are_solved(name, case):
    *arguments, energy = CASES[case]
    result = mb.solve(mb.Model.from_factors(*arguments), name)
    assert (result.energy, result.status) == (pytest.approx(energy), "optimal")


def test_ties_agree_along_a_randomly_numbered_chain(name):
    names = np.random.default_rng(0).permutation(60)
    model = mb.Model.from_costs(np.zeros((60, 2)), list(itertools.pairwise(names)), np.eye(2))
    assert mb.solve(model, name).energy == 0


def test_rounding_backs_out_of_dead_ends(name):
    rng = np.random.default_rng(0)
    planted = rng.integers(3, size=40)
    edges = [pair for pair in rng.integers(40, size=(140, 2)) if planted[pair[0]] != planted[pair[1]]]
    assert mb.solve(colouring(edges, 3), name, max_iterations=1).energy < math.inf


def test_infeasibility_that_propagation_misses_is_proved(name):
    result = mb.solve(colouring(list(itertools.combinations(range(4), 2)), 3), name)
    assert (result.status, result.stop_reason) == ("infeasible", "completed")


def test_a_time_out_keeps_the_start(name):
    model = oracle.spin_glass(40, 40)
    start = mb.solve(model, "trws", max_iterations=3).assignment
    result = mb.solve(model, name, start=start, time_limit=0.01)
    assert result.energy <= model.energy(start)
    assert result.status == "feasible"


def test_messages_past_the_memory_are_refused(name):
    with pytest.raises(mb.UnsupportedModelError, match=r"more than memory_mb=0\.001"):
        mb.solve(image(truncated(16, 1, 2)), name, memory_mb=0.001)
