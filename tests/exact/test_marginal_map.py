import dataclasses
import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

import mapbench as mb
from tests import oracle
from tests.strategies import models


def marginal_energies(model, query):
    groups = defaultdict(list)
    for labels, energy in oracle.energies(model).items():
        groups[tuple(labels[v] for v in query)].append(-energy)
    return {key: -logsumexp(terms) if max(terms) > -math.inf else math.inf for key, terms in groups.items()}


def test_joint_and_marginal_map_differ():
    model = mb.Model.from_factors([3, 3], [((0, 1), [[9, 0, 0], [4, 4, 4], [0, 7, 6]])], "potentials")
    assert mb.solve(model).assignment.tolist() == [0, 0]
    for query, label in (([0], 2), ([1], 0)):
        result = mb.marginal_map(model, query)
        assert (result.assignment.tolist(), result.status) == ([label], "optimal")
        assert math.exp(-result.energy) == pytest.approx(13)


@given(model=models(max_arity=4), seed=st.integers(0, 99), entries=st.sampled_from([4, 12, 40, 10**6]))
def test_matches_enumeration_and_stays_honest_when_memory_is_short(model, seed, entries):
    model, rng = dataclasses.replace(model, cutoff=math.inf), np.random.default_rng(seed)
    query = rng.permutation(model.num_variables)[: rng.integers(model.num_variables + 1)].tolist()
    table = marginal_energies(model, query)
    best = min(table.values())
    result = mb.marginal_map(model, query, memory_mb=8 * entries / 2**20)
    sizes = [np.abs(costs[np.isfinite(costs)]).max(initial=0) for _, costs in oracle.factors_of(model)]
    rounding = 1e-14 * (1 + sum(sizes) + abs(model.constant))
    assert result.lower_bound <= best + rounding
    assert (result.status == "infeasible") == (best == math.inf)
    if best < math.inf:
        true_energy = table[tuple(result.assignment.tolist())]
        assert result.energy >= true_energy - rounding
        assert not result.details["energy_is_exact"] or result.energy <= true_energy + rounding
        assert result.status == "optimal" or entries < 10**6
        assert result.status != "optimal" or true_energy <= best + 1e-9 * max(1, abs(best)) + rounding


def test_local_search_and_mini_buckets_close_in_on_a_model_too_wide_for_the_memory():
    model, query = mb.generate("grid", "gaussian", shape=(8, 8), field=1), list(range(0, 64, 5))
    exact, narrow = mb.marginal_map(model, query), mb.marginal_map(model, query, memory_mb=0.1)
    assert (exact.status, narrow.status) == ("optimal", "feasible")
    assert narrow.details["energy_is_exact"]
    assert narrow.energy == pytest.approx(
        -mb.log_partition(model.given(dict(zip(query, narrow.assignment, strict=True))))
    )
    assert (
        mb.solve(model).energy - 10
        < narrow.lower_bound
        <= exact.energy
        <= narrow.energy + 1e-9
        < exact.energy + 0.5
    )


def test_a_sum_too_wide_is_said_to_be_inexact():
    model = mb.generate("grid", "gaussian", shape=(12, 12), field=1)
    result = mb.marginal_map(model, [0], memory_mb=0.02)
    assert not result.details["energy_is_exact"]
    assert -mb.log_partition(model.given({0: result.assignment[0]})) < result.energy < mb.solve(model).energy


@pytest.mark.parametrize(
    ("query", "fault"), [([0, 0], "twice"), ([2], "0 to 1"), ([-1], "0 to 1"), ([0.5], "whole")]
)
def test_bad_queries(query, fault):
    with pytest.raises(mb.InputError, match=fault):
        mb.marginal_map(mb.Model.from_factors([2, 2], []), query)
