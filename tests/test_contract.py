"""What every registered solver promises, checked against plain enumeration."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import mapbench as mb
from mapbench.solvers.registry import OWN_SOLVERS, PEERS
from tests import oracle
from tests.auto.shortcuts import deny_elimination
from tests.outside.peers import needs
from tests.strategies import (
    any_models,
    any_penalised_models,
    constrained_models,
    constrained_penalised_models,
    short_chains,
)

# On models this small, `auto` would otherwise never start its threads.
PORTFOLIO = "auto past its opening"
SOLVERS = [*OWN_SOLVERS, PORTFOLIO, *(pytest.param(peer, marks=needs(peer)) for peer in PEERS)]
pytestmark = pytest.mark.parametrize("name", SOLVERS)

# Left to itself, it uses all of the time limit.
OPTIONS = {"dwave-samplers": {"sweeps": 200}}
STARTS_A_PROCESS = {"toulbar2"}
EXACT = {
    "auto",
    PORTFOLIO,
    "brute-force",
    "milp",
    "cpsat",
    "elimination",
    "clique-tree",
    "branch-and-bound",
    "mincut",
    "toulbar2",
    "pymaxflow",
}
# Outside solvers work to a tolerance, so they may leave a proof open when costs span many scales.
ALWAYS_PROVES = EXACT - {"milp", "cpsat", *PEERS}


def solve(model, name, **arguments):
    if name == PORTFOLIO:
        with pytest.MonkeyPatch.context() as patch:
            deny_elimination(patch, 4)
            return mb.solve(model, **arguments | {"threads": 1 + model.num_factors % 3})
    return mb.solve(model, name, **arguments, **OPTIONS.get(name, {}))


def examples_for(name):
    return settings(max_examples=settings().max_examples // (8 if name in STARTS_A_PROCESS else 1))


def solve_or_reject(model, name, **arguments):
    try:
        return solve(model, name, threads=1, **arguments)
    except mb.UnsupportedModelError as error:
        refusal = str(error)
    assert any(other in refusal.replace(name, "") for other in OWN_SOLVERS)
    reject()


@pytest.mark.parametrize("models", [any_models, any_penalised_models])
def test_answer_is_valid_and_status_honest(name, models):
    @examples_for(name)
    @given(model=models())
    def check(model):
        result = solve_or_reject(model, name)
        oracle.assert_honest(model, result)
        assert result.stop_reason != "time limit"
        if name in ALWAYS_PROVES:
            assert result.status == oracle.proved_status(model)
        assert json.loads(json.dumps(result.to_json(), allow_nan=False))["status"] == result.status

    check()


def test_constraints_are_kept_or_refused(name):
    @settings(max_examples=examples_for(name).max_examples // 4)
    @given(model=st.one_of(constrained_models(), constrained_penalised_models()), seed=st.integers(0, 99))
    def check(model, seed):
        start = np.maximum(
            np.random.default_rng(seed).integers(model.cardinalities) * (model.observed < 0), model.observed
        )
        with short_chains():
            result = solve_or_reject(model, name, start=start if seed % 2 else None)
        oracle.assert_honest(model, result)
        assert result.stop_reason != "time limit"
        assert result.energy <= model.energy(start) or seed % 2 == 0
        if name in ALWAYS_PROVES:
            assert result.status == oracle.proved_status(model)

    check()


def test_never_worse_than_the_start_whatever_the_time(name):
    @examples_for(name)
    @given(model=any_models(), seed=st.integers(0, 99), time_limit=st.sampled_from([0, 0.002, 60]))
    def check(model, seed, time_limit):
        start = np.random.default_rng(seed).integers(model.cardinalities)
        start = np.where(model.observed < 0, start, model.observed)
        result = solve_or_reject(model, name, start=start, seed=seed, time_limit=time_limit)
        oracle.assert_honest(model, result)
        if (energy := model.energy(start)) < math.inf:
            assert result.energy <= energy

    check()


@pytest.mark.parametrize("scale", [1e-9, 1e-3, 1.0, 1e6, 1e12])
@pytest.mark.parametrize("offset", [0.0, 1e6])
def test_neither_scale_nor_offset_changes_the_verdict(name, scale, offset):
    rng = np.random.default_rng(5)
    unary, weights = rng.normal(size=(3, 3, 2)), [rng.random((2, 3)), rng.random((3, 2))]
    potts = np.array([[0, 1], [1, 0]])
    plain = solve(mb.Model.from_grid(unary, potts, weights), name, threads=1)
    model = mb.Model.from_grid((unary + offset) * scale, potts * scale, weights)
    result = solve(model, name, threads=1)
    oracle.assert_honest(model, result)
    assert result.status == plain.status
    assert result.status == "optimal" or name not in EXACT


def test_one_seed_gives_one_result_whatever_ran_between(name):
    rng = np.random.default_rng(1)
    first, second = (mb.Model.from_grid(rng.integers(3, size=(4, 5, 2)), 1 - np.eye(2)) for _ in range(2))
    entries = first.table_entries.copy()
    before, _, after = (solve(model, name, seed=7, threads=1) for model in (first, second, first))
    assert before.assignment.tolist() == after.assignment.tolist()
    assert (before.energy, before.lower_bound) == (after.energy, after.lower_bound)
    assert (first.table_entries == entries).all()


def test_models_with_nothing_to_decide(name):
    empty = solve(mb.Model.from_factors([], [], constant=2.5), name)
    assert (empty.assignment.tolist(), empty.energy, empty.status) == ([], 2.5, "optimal")
    edgeless = solve(mb.Model.from_costs([[1, 0], [0, 2]], [], np.zeros((2, 2))), name)
    assert (edgeless.assignment.tolist(), edgeless.energy, edgeless.status) == ([1, 0], 0, "optimal")


def test_impossible_evidence_is_infeasible_and_names_the_factor(name):
    model = mb.Model.from_factors([2, 2], [((0, 1), np.eye(2))], "potentials").given({0: 0, 1: 1})
    result = solve(model, name)
    assert (result.status, result.assignment) == ("infeasible", None)
    assert "factor 0" in result.details["infeasible_because"]


def test_infinite_costs_make_no_nan(name):
    factors = [((0,), [np.inf, 50]), ((1,), [0, 0.001]), ((0, 1), [[0, 0], [0.002, 0]])]
    result = solve(mb.Model.from_factors([2, 2], factors), name)
    assert result.assignment.tolist() == [1, 1]
    assert result.energy == pytest.approx(50.001)


def test_repeated_factors_all_count(name):
    model = mb.Model.from_factors([2], [((0,), [1, 2]), ((0,), [1, 2]), ((0,), [3, 1])], "potentials")
    result = solve(model, name)
    assert result.assignment.tolist() == [1]
    assert math.exp(-result.energy) == pytest.approx(4)


def test_unknown_option_is_an_error(name):
    with pytest.raises(mb.OptionError, match="no option 'colour'"):
        solve(mb.Model.from_factors([2], []), name, colour=1)
