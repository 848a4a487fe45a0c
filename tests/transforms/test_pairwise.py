import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.transforms import to_pairwise
from tests import oracle
from tests.strategies import models

both = pytest.mark.parametrize("consistency", ["forbid", "penalty"])


def cheapest_extension(form, labels):
    """The new variables share no factor, so each takes its cheapest label by itself."""
    count = len(labels)
    costs = [np.zeros(size) for size in form.model.cardinalities[count:]]
    for scope, table in oracle.factors_of(form.model):
        if scope and scope[0] >= count:
            costs[scope[0] - count] += table if len(scope) == 1 else table[:, labels[scope[1]]]
    return [*labels, *(cost.argmin() for cost in costs)]


@both
@given(model=models(max_variables=4, max_arity=4))
def test_every_energy_is_kept_and_no_extension_beats_it(consistency, model):
    form = to_pairwise(model, consistency)
    assert form.model.max_arity <= 2
    assert consistency == "forbid" or np.isfinite(form.model.table_entries).all()
    for labels, energy in oracle.energies(model).items():
        lifted = form.lift(labels)
        assert form.model.energy(lifted) == energy
        assert tuple(form.project(lifted)) == labels
        assert form.model.energy(cheapest_extension(form, labels)) == energy


@both
@given(model=models(max_arity=4), seed=st.integers(0, 99))
def test_projection_never_raises_the_energy(consistency, model, seed):
    form = to_pairwise(model, consistency)
    labels = np.random.default_rng(seed).integers(form.model.cardinalities)
    assert model.energy(form.project(labels)) <= form.model.energy(labels)
    assert form.model.observed.tolist() == model.observed.tolist() + [-1] * len(form.factors)


@both
def test_solving_the_pairwise_form_solves_the_original(consistency):
    factors = [((0, 1, 2), [1, 1, 1, 0, 1, 0, 0, 2]), ((0,), [2, 3])]
    form = to_pairwise(mb.Model.from_factors([2, 2, 2], factors, "potentials"), consistency)
    result = mb.solve(form.model, "brute-force")
    assert form.project(result.assignment).tolist() == [1, 1, 1]
    assert math.exp(-result.energy) == pytest.approx(6)


@both
def test_an_infeasible_model_stays_infeasible(consistency):
    odd = np.indices((2, 2, 2)).sum(axis=0) % 2
    model = mb.Model.from_factors([2] * 3, [((0, 1, 2), odd), ((2, 1, 0), 1 - odd)], "potentials")
    assert mb.solve(to_pairwise(model, consistency).model, "brute-force").status == "infeasible"


def test_names_are_kept_and_new_ones_do_not_collide():
    names = {"variable_names": ["a", "b", "factor_0"], "state_names": [["x", "y"]] * 3}
    form = to_pairwise(mb.Model.from_factors([2] * 3, [((2, 0, 1), range(8))], cutoff=5, **names))
    assert form.model.variable_names == ("a", "b", "factor_0", "_factor_0")
    assert form.model.state_names[3][form.lift([0, 0, 1])[3]] == ("y", "x", "x")
    assert form.model.cutoff == 5


@both
def test_tables_stay_shared_across_blocks_of_factors(consistency):
    count, rng = 40_000, np.random.default_rng(0)
    scopes = np.arange(count)[:, None] + np.arange(3)
    arrays = (3 * np.arange(count + 1), scopes.ravel(), np.zeros(count), rng.integers(-3, 4, count))
    model = mb.Model(np.full(count + 2, 2), *arrays, [0, 8], np.arange(8))
    form = to_pairwise(model, consistency)
    assert len(form.model.table_entries) == 8 + 3 * 16
    labels = rng.integers(2, size=count + 2)
    assert form.model.energy(form.lift(labels)) == model.energy(labels)


def test_a_pairwise_model_is_returned_as_it_is():
    model = oracle.spin_glass(2, 2).given({0: 1})
    assert to_pairwise(model).model is to_pairwise(model, "penalty").model is model


def test_bad_input_is_refused():
    model = mb.Model.from_factors([2] * 3, [((0, 1, 2), range(8))])
    with pytest.raises(mb.InputError, match="'forbid' or 'penalty'"):
        to_pairwise(model, "soft")
    with pytest.raises(mb.InputError, match="takes a Model"):
        to_pairwise("model.uai")
    with pytest.raises(mb.InputError, match="needs 4 labels"):
        to_pairwise(model).project([0, 0, 0])
    with pytest.raises(mb.ModelError, match="more than the limit"):
        to_pairwise(mb.Model.from_factors([10_000, 2, 2], [((0, 1, 2), np.zeros(40_000))]))
