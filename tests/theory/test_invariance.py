"""Renumbering, relabelling, shifting and scaling change neither a run nor what is proved of it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench import theory
from tests import oracle
from tests.strategies import SCALES
from tests.theory import cases
from tests.theory.cases import FAMILIES, laws, seeds

# Continuous costs, so that no tie is left to the order of nodes or labels.
untied_models = st.builds(
    lambda f, s: cases.medium_model(f, "random", seed=s), st.sampled_from(FAMILIES), seeds
)


def assert_same_analysis(model, other, last_step, other_last_step, law, scale=1.0):
    bounds = np.array(theory.gap_bounds(model, last_step))
    assert np.divide(theory.gap_bounds(other, other_last_step), scale) == pytest.approx(bounds)
    assert np.divide(theory.expected_gap(other, **law), scale) == pytest.approx(
        theory.expected_gap(model, **law)
    )
    baseline = theory.shift(model) - theory.random_energy(model)
    assert (theory.shift(other) - theory.random_energy(other)) / scale == pytest.approx(baseline)


@given(untied_models, seeds, laws)
def test_renumbering(model, seed, law):
    result, record = cases.recorded(model, seed, **law)
    number = np.random.default_rng(seed).permutation(model.num_variables)
    factors = [(number[list(scope[::-1])], table.T) for scope, table in oracle.factors_of(model)]
    other = mb.Model.from_factors(model.cardinalities, factors)
    search = cases.prepared(other, cases.random_start(model, seed)[np.argsort(number)], **law)
    cases.take(search, number[record["centres"]], record["radii"])
    assert search.state.labels[number].tolist() == result.assignment.tolist()
    assert search.state.last_step[number].tolist() == record["last_step"].tolist()
    assert theory.boundary_probability(other, **law) == pytest.approx(
        theory.boundary_probability(model, **law)
    )
    assert_same_analysis(model, other, record["last_step"], search.state.last_step, law)


@given(untied_models, seeds, laws)
def test_relabelling(model, seed, law):
    result, record = cases.recorded(model, seed, **law)
    old_label = np.random.default_rng(seed).permuted(np.tile(range(3), (model.num_variables, 1)), axis=1)
    factors = [(scope, table[np.ix_(*old_label[list(scope)])]) for scope, table in oracle.factors_of(model)]
    other = mb.Model.from_factors(model.cardinalities, factors)
    start = (old_label == cases.random_start(model, seed)[:, None]).argmax(axis=1)
    again = mb.solve(other, "loc", record=True, seed=seed, start=start, **law)
    assert old_label[range(len(start)), again.assignment].tolist() == result.assignment.tolist()
    assert (again.energy, again.lower_bound) == pytest.approx((result.energy, result.lower_bound))
    assert_same_analysis(model, other, record["last_step"], again.details["record"]["last_step"], law)


@given(untied_models, seeds, laws, st.sampled_from(SCALES), st.sampled_from([0, 1, 1e4]))
def test_shifting_and_scaling(model, seed, law, scale, offset):
    result, record = cases.recorded(model, seed, **law)
    offsets = offset * np.random.default_rng(seed).normal(size=model.num_factors)
    factors = [
        (s, scale * (table + c)) for (s, table), c in zip(oracle.factors_of(model), offsets, strict=True)
    ]
    other = mb.Model.from_factors(model.cardinalities, factors)
    again, other_record = cases.recorded(other, seed, **law)
    assert again.assignment.tolist() == result.assignment.tolist()
    assert again.status == result.status
    assert again.gap / scale == pytest.approx(result.gap, abs=1e-6)
    assert_same_analysis(model, other, record["last_step"], other_record["last_step"], law, scale)
