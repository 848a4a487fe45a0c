"""The shift, the random baseline and the theorem's numbers."""

import dataclasses
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given

import mapbench as mb
from mapbench import theory
from tests import oracle
from tests.strategies import models
from tests.theory import cases


@given(models())
def test_the_shifted_model_has_no_negative_log_potential_and_the_same_differences(model):
    model = dataclasses.replace(model, cutoff=math.inf)
    shifted, shift = theory.shifted(model), theory.shift(model)
    assert shifted.constant == 0
    for _, table in oracle.factors_of(shifted):
        assert np.isinf(table).all() or table[table < np.inf].max() == 0
    expected = {labels: energy - shift for labels, energy in oracle.energies(model).items()}
    slack = cases.rounding(model) + 1e-15 * abs(model.constant)
    assert oracle.energies(shifted) == pytest.approx(expected, abs=slack)


def test_the_shift_moves_the_cutoff_too():
    model = mb.Model.from_factors([3], [((0,), [1, 4, 6])], constant=10, cutoff=15)
    assert theory.shift(model) == 16
    assert list(oracle.energies(theory.shifted(model)).values()) == [-5, -2, math.inf]


@given(models())
def test_the_random_energy_is_the_mean_over_all_assignments(model):
    energies = oracle.energies(dataclasses.replace(model, cutoff=math.inf)).values()
    slack = cases.rounding(model) + 1e-15 * abs(model.constant)
    assert theory.random_energy(model) == pytest.approx(math.fsum(energies) / len(energies), abs=slack)


def test_the_theorems_numbers():
    assert theory.parameters(0.5, 1, 2) == (0.025, 2549)
    assert theory.parameters(0.5, 2, 2) == (0.0125, 10784)
    assert theory.log10_iteration_cost(0.5, 1, 2, labels=10) == pytest.approx(2 * 2549)
    counts = [theory.iterations(100, rule, 0.1) for rule in ("lemma", "theorem", "figure", "experiments")]
    assert counts == [922, 4242, 2121, 1843]
    law = theory.RadiusLaw(phi=0.5, K=3)
    assert (law.probabilities().tolist(), law.mean()) == ([0.5, 0.25, 0.25], 1.75)


def test_importing_the_theory_loads_no_heavy_library():
    code = "import sys, mapbench.theory; print({'numba', 'scipy', 'networkx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
