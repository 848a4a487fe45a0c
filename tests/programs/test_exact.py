import math

import numpy as np
import pytest
from hypothesis import given

import mapbench as mb
from tests import oracle
from tests.programs.chains import COSTS, chain, exact_optimum
from tests.strategies import any_models

pytestmark = pytest.mark.parametrize("name", ["milp", "cpsat"])


@pytest.mark.parametrize("kind", COSTS)
@pytest.mark.parametrize(("length", "labels"), [(16, 2), (8, 3)])
def test_proves_the_exact_optimum_at_any_scale(name, kind, length, labels):
    model = chain(kind, 1, length, labels)
    optimum, result = exact_optimum(model), mb.solve(model, name, threads=1)
    assert "rejected_bound" not in result.details
    assert result.lower_bound <= optimum
    if optimum == math.inf:
        assert result.status == "infeasible"
    else:
        assert result.status == "optimal"
        assert result.energy - optimum <= oracle.optimality_tolerance(model, optimum)


@given(model=any_models())
def test_leaves_no_gap_but_on_huge_integers(name, model):
    result = mb.solve(model, name, threads=1)
    oracle.assert_honest(model, result)
    assert "back_end_failure" not in result.details
    if result.status == "feasible":
        excess = result.energy - result.trace[0].lower_bound
        assert excess > 1e9
        assert result.gap <= 1e-9 * excess + oracle.optimality_tolerance(model, result.energy)
    elif result.status == "unknown":
        assert result.lower_bound <= model.cutoff < math.inf


def test_a_dear_first_answer_calls_for_a_finer_round(name):
    models = [chain("big-M beside tiny", seed) for seed in range(12)]
    results = [mb.solve(model, name, threads=1) for model in models]
    assert max(result.details["rounds"] for result in results) > 1
    for model, result in zip(models, results, strict=True):
        assert result.status == "optimal"
        assert result.energy == pytest.approx(exact_optimum(model), rel=1e-9, abs=0)


def test_proves_infeasible_where_the_relaxation_cannot(name):
    edges = [(u, v) for u in range(4) for v in range(u)]
    model = mb.Model.from_potentials(np.ones((4, 3)), edges, 1 - np.eye(3))
    assert mb.solve(model, "lp").status == "unknown"
    result = mb.solve(model, name)
    assert (result.status, result.bound_source) == ("infeasible", "outside solver")


def test_incumbents_and_bounds_arrive_during_the_search(name):
    rows = []
    result = mb.solve(oracle.spin_glass(8, 8), name, threads=1, progress=rows.append)
    assert result.status == "optimal"
    assert len({row.energy for row in rows}) > 1
    assert len({row.lower_bound for row in rows}) > 3
    assert max(row.lower_bound for row in rows) <= result.energy
