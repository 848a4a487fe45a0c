"""Conversions to and from dimod keep every energy."""

import dataclasses
import itertools
import math

import dimod
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from tests.ecosystem.checks import rounding
from tests.oracle import energies, factors_of, spin_glass
from tests.strategies import models

VALUES = {"BINARY": (0, 1), "SPIN": (-1, 1)}


@given(st.one_of(models(max_labels=2, max_arity=2), models()), st.sampled_from(list(VALUES)))
def test_to_dimod_keeps_every_energy_or_has_a_reason_to_refuse(model, vartype):
    free = [v for v in range(model.num_variables) if model.observed[v] < 0 and model.cardinalities[v] > 1]
    table = energies(model)
    if (
        model.cutoff < math.inf
        or math.inf in table.values()
        or any(model.cardinalities[free] > 2)
        or any(len(set(scope) & set(free)) > 2 for scope, _ in factors_of(model))
    ):
        with pytest.raises(mb.UnsupportedModelError, match="cannot hold"):
            model.to_dimod(vartype)
        return
    bqm = model.to_dimod(vartype)
    assert (list(bqm.variables), bqm.vartype.name) == (free, vartype)
    for labels, energy in table.items():
        assert abs(bqm.energy({v: VALUES[vartype][labels[v]] for v in free}) - energy) <= rounding(model)


def test_to_dimod_labels_variables_by_name():
    model = mb.Model.from_qubo([[1, 2, 0], [0, 3, 4], [0, 0, 5]], variable_names=[2, ("a", 1), 0], constant=7)
    assert model.to_dimod() == dimod.BQM(
        {2: 1, ("a", 1): 3, 0: 5}, {(2, ("a", 1)): 2, (("a", 1), 0): 4}, 7, "BINARY"
    )
    assert model.given({1: 1}).to_dimod(dimod.BINARY) == dimod.BQM({2: 3, 0: 9}, {}, 10, "BINARY")
    with pytest.raises(mb.UnsupportedModelError, match="named None"):
        dataclasses.replace(model, variable_names=[None, 0, 1]).to_dimod()
    with pytest.raises(mb.InputError, match="vartype"):
        model.to_dimod("INTEGER")


def test_to_dimod_over_many_blocks_of_factors():
    model = spin_glass(120, 120)
    labels = np.random.default_rng(0).integers(2, size=model.num_variables)
    energy = model.to_dimod("SPIN").energy((2 * labels - 1, range(len(labels))))
    assert energy == pytest.approx(model.energy(labels), abs=1e-9)


NAMES = [3, "a", (0, "b"), 0, frozenset([1]), 2.5]


def assert_same_energies(source, model):
    states = model.state_names or [range(size) for size in model.cardinalities]
    assert set(model.variable_names) == set(source.variables)
    for labels, energy in energies(model).items():
        sample = {name: states[v][labels[v]] for v, name in enumerate(model.variable_names)}
        assert energy == pytest.approx(source.energy(sample), abs=1e-5)


@given(
    st.integers(0, 2**32 - 1),
    st.sampled_from(list(VALUES)),
    st.sampled_from([np.float64, np.float32, object]),
)
def test_binary_models_with_any_labels_round_trip(seed, vartype, dtype):
    rng = np.random.default_rng(seed)
    names = [NAMES[i] for i in rng.permutation(6)[: rng.integers(7)]]
    quadratic = {pair: rng.normal() for pair in itertools.combinations(names, 2) if rng.random() < 0.6}
    bqm = dimod.BQM({name: rng.normal() for name in names}, quadratic, rng.normal(), vartype, dtype=dtype)
    model = mb.Model.from_dimod(bqm)
    assert model.variable_names == tuple(bqm.variables)
    assert_same_energies(bqm, model)
    if names:
        dimod.testing.assert_bqm_almost_equal(model.to_dimod(), bqm)


@pytest.mark.parametrize("vartype", VALUES)
def test_the_offset_survives_every_conversion(vartype):
    bqm = dimod.BQM({"s0": 0.5}, {("s0", "s1"): 2, ("s1", "s2"): -3}, 10, "SPIN")
    for source in (mb.Model.from_dimod(bqm).to_dimod(vartype), getattr(bqm, vartype.lower())):
        result = mb.solve(mb.Model.from_dimod(source), "brute-force")
        assert (result.energy, result.to_dict()) == (4.5, {"s0": VALUES[vartype][0], "s1": 1, "s2": 1})


@given(st.integers(0, 2**32 - 1))
def test_discrete_quadratic_models(seed):
    rng, dqm = np.random.default_rng(seed), dimod.DiscreteQuadraticModel()
    for name in NAMES[: rng.integers(5)]:
        dqm.add_variable(rng.integers(1, 4), name)
        dqm.set_linear(name, rng.normal(size=dqm.num_cases(name)))
    for u, v in itertools.permutations(dqm.variables, 2):
        for _ in range(rng.integers(3)):
            dqm.set_quadratic_case(
                u, rng.integers(dqm.num_cases(u)), v, rng.integers(dqm.num_cases(v)), rng.normal()
            )
    dqm.offset = rng.normal()
    assert_same_energies(dqm, mb.Model.from_dimod(dqm))


def test_case_labels_become_state_names():
    dqm = dimod.CaseLabelDQM()
    dqm.add_variable(["red", "blue"], "left", shared_labels=True)
    dqm.add_variable(["red", "blue", "green"], "right", shared_labels=True)
    dqm.set_quadratic_case("left", "blue", "right", "green", -1)
    assert mb.solve(mb.Model.from_dimod(dqm), "brute-force").to_dict() == {"left": "blue", "right": "green"}


@given(st.integers(0, 2**32 - 1), st.sampled_from(list(VALUES)))
def test_polynomials(seed, vartype):
    rng = np.random.default_rng(seed)
    terms = [
        tuple(NAMES[i] for i in rng.integers(6, size=rng.integers(6))) for _ in range(rng.integers(1, 8))
    ]
    polynomial = dimod.BinaryPolynomial({term: rng.normal() for term in [*terms, ("a",)]}, vartype)
    assert_same_energies(polynomial, mb.Model.from_dimod(polynomial))


def test_from_dimod_refuses_what_it_cannot_read():
    with pytest.raises(mb.ModelError, match="not a QuadraticModel"):
        mb.Model.from_dimod(dimod.QuadraticModel())
    with pytest.raises(mb.ModelError, match="must be finite"):
        mb.Model.from_dimod(dimod.BQM({0: math.inf}, {}, 0, "BINARY"))
    with pytest.raises(mb.UnsupportedModelError, match="degree 70"):
        mb.Model.from_dimod(dimod.BinaryPolynomial({tuple(range(70)): 1}, "SPIN"))
    dqm = dimod.DiscreteQuadraticModel()
    dqm.set_quadratic_case(dqm.add_variable(60_000), 0, dqm.add_variable(60_000), 0, 1)
    with pytest.raises(mb.UnsupportedModelError, match="limit"):
        mb.Model.from_dimod(dqm)
