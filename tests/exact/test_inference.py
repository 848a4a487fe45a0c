import dataclasses
import itertools
import math

import numpy as np
import pytest
from hypothesis import assume, given
from scipy.special import logsumexp

import mapbench as mb
from tests import oracle
from tests.strategies import models


def without_cutoff(model):
    return dataclasses.replace(model, cutoff=math.inf)


def rounding_of(model):
    finite = [np.abs(costs[np.isfinite(costs)]).max(initial=0) for _, costs in oracle.factors_of(model)]
    return 1e-14 * (sum(finite) + abs(model.constant) + 1)


@given(models(max_arity=4).map(without_cutoff))
def test_log_partition_and_marginals_match_enumeration(model):
    table = oracle.energies(model)
    expected = (
        logsumexp([-energy for energy in table.values()]) if min(table.values()) < math.inf else -math.inf
    )
    assert mb.log_partition(model) == pytest.approx(expected, abs=rounding_of(model))
    assume(expected > -math.inf and rounding_of(model) < 1e-4)
    for variable, found in enumerate(mb.marginals(model)):
        wanted = np.zeros(model.cardinalities[variable])
        for labels, energy in table.items():
            wanted[labels[variable]] += math.exp(-energy - expected)
        assert found == pytest.approx(wanted, abs=10 * rounding_of(model))


@given(models(max_arity=4).map(without_cutoff))
def test_max_marginals_match_enumeration(model):
    table = oracle.energies(model)
    for variable, found in enumerate(mb.max_marginals(model)):
        wanted = np.full(model.cardinalities[variable], np.inf)
        for labels, energy in table.items():
            wanted[labels[variable]] = min(wanted[labels[variable]], energy)
        assert found == pytest.approx(wanted, abs=rounding_of(model))


@given(models(max_arity=4))
def test_min_max_matches_enumeration(model):
    factors = oracle.factors_of(model)

    def largest(labels):
        return max((costs[tuple(labels[v] for v in scope)] for scope, costs in factors), default=-math.inf)

    found = mb.min_max(model)
    assert found.largest_cost == min(map(largest, oracle.energies(model)))
    assert found.largest_cost == (math.inf if found.assignment is None else largest(found.assignment))


@pytest.mark.parametrize("sizes", [[2] * 13, [5, 3, 7, 2, 11, 4], [1500, 3, 2], [3, 2, 1500]])
def test_buckets_of_many_blocks_and_many_tables(sizes):
    rng = np.random.default_rng(0)
    scopes = [rng.permutation(pair) for pair in itertools.combinations(range(len(sizes)), 2)] * 4
    factors = [(scope, rng.normal(size=[sizes[v] for v in scope])) for scope in scopes]
    joint = np.zeros(sizes)
    for (u, v), costs in factors:
        joint += np.expand_dims(
            costs if u < v else costs.T, [a for a in range(len(sizes)) if a not in (u, v)]
        )
    model = mb.Model.from_factors(sizes, factors)
    assert mb.solve(model, "elimination").energy == pytest.approx(joint.min())
    assert mb.log_partition(model) == pytest.approx(logsumexp(-joint))
    for variable, (best, chance) in enumerate(zip(mb.max_marginals(model), mb.marginals(model), strict=True)):
        others = tuple(axis for axis in range(len(sizes)) if axis != variable)
        assert best == pytest.approx(joint.min(axis=others))
        assert chance == pytest.approx(np.exp(logsumexp(-joint, axis=others) - logsumexp(-joint)))


def test_probability_of_the_map_assignment_of_a_bayesian_network():
    factors = [((0,), [0.4, 0.6]), ((0, 1), [[0.1, 0.2, 0.7], [0.3, 0.6, 0.1]])]
    model = mb.Model.from_factors([2, 3], factors, "potentials")
    assert mb.probability(model, mb.solve(model, "elimination").assignment) == pytest.approx(0.36)
    assert mb.probability(model.given({1: 2}), [0, 2]) == pytest.approx(0.28 / 0.34)
    assert math.exp(mb.log_partition(model.given({1: 2}))) == pytest.approx(0.34)


def test_sums_refuse_a_cutoff_that_binds_and_evidence_that_is_impossible():
    model = mb.Model.from_factors([2, 2], [((0, 1), [[0, np.inf], [1, 5]])])
    assert mb.log_partition(dataclasses.replace(model, cutoff=6)) == mb.log_partition(model)
    with pytest.raises(mb.UnsupportedModelError, match="cutoff"):
        mb.log_partition(dataclasses.replace(model, cutoff=5))
    with pytest.raises(mb.InputError, match="allow no assignment"):
        mb.marginals(model.given({0: 0, 1: 1}))
