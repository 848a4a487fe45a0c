import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb

dimod = pytest.importorskip("dimod")


@given(st.integers(0, 2**32 - 1))
def test_energies_and_feasibility_are_dimods(seed):
    rng, cqm = np.random.default_rng(seed), dimod.ConstrainedQuadraticModel()
    binary, spin = list(dimod.Binaries([3, "b", 0])), list(dimod.Spins(["s", (1, 2)]))
    cqm.set_objective(
        1.5 + sum(rng.normal() * u * v + rng.normal() * v for u, v in itertools.pairwise(binary + spin))
    )
    if rng.random() < 0.3:
        cqm.add_discrete(["x", "y"])
    for _ in range(rng.integers(4)):
        penalty, unit = rng.choice(["linear", "quadratic"]), rng.choice([1, 0.1])
        terms = binary if penalty == "quadratic" else binary + spin
        left = sum(int(rng.integers(-3, 4)) * unit * term for term in terms) + unit
        sense, level = rng.choice(["<=", ">=", "=="]), rng.integers(-4, 5) * unit / 2
        cqm.add_constraint_from_model(
            left, str(sense), level, weight=rng.choice([None, 2.5]), penalty=str(penalty)
        )
    model, samples = mb.Model.from_dimod(cqm), dimod.ExactCQMSolver().sample_cqm(cqm)
    expected = {
        tuple(row.sample[name] for name in model.variable_names): row.energy
        for row in samples.data()
        if row.is_feasible
    }
    for states in itertools.product(*model.state_names):
        labels = [int(state == 1) for state in states]
        assert model.energy(labels) == pytest.approx(expected.get(states, math.inf), abs=1e-9)
    if expected:
        assert cqm.check_feasible(mb.solve(model).to_dict()) or cqm.num_soft_constraints()


def test_what_is_not_exact_is_refused_by_name():
    x, y = dimod.Binaries("xy")
    for comparison, weight, message in [
        (dimod.Integer("i") + x <= 1, None, "'i' is integer"),
        (dimod.Real("r") <= 1, None, "'r' is real"),
        (x * y <= 0, None, "'c' is quadratic"),
        (sum(math.log(k + 2) ** 2 * dimod.Binary(k) for k in range(200)) <= 1, 2, "'c' can be missed by"),
    ]:
        cqm = dimod.ConstrainedQuadraticModel()
        cqm.add_constraint(comparison, label="c", weight=weight)
        with pytest.raises(mb.UnsupportedModelError, match=message):
            mb.Model.from_dimod(cqm)
