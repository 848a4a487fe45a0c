import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from tests import oracle
from tests.strategies import any_penalised_models, models


def test_joint_and_marginal_map_differ():
    model = mb.Model.from_factors([3, 3], [((0, 1), [[9, 0, 0], [4, 4, 4], [0, 7, 6]])], "potentials")
    assert mb.solve(model).assignment.tolist() == [0, 0]
    for query, label in (([0], 2), ([1], 0)):
        result = mb.marginal_map(model, query)
        assert (result.assignment.tolist(), result.status) == ([label], "optimal")
        assert math.exp(-result.energy) == pytest.approx(13)


@given(
    model=st.one_of(models(max_arity=4), any_penalised_models()),
    seed=st.integers(0, 99),
    entries=st.sampled_from([4, 12, 40, 10**6, 10**6]),
)
def test_matches_enumeration_and_stays_honest_when_memory_is_short(model, seed, entries):
    model, rng = dataclasses.replace(model, cutoff=math.inf), np.random.default_rng(seed)
    query = rng.permutation(model.num_variables)[: rng.integers(model.num_variables + 1)].tolist()
    table = oracle.summed_totals(model, query)
    best = min(table.values())
    result = mb.marginal_map(model, query, memory_mb=8 * entries / 2**20)
    assert "rejected_bound" not in result.details
    assert result.lower_bound <= best
    assert (result.status == "infeasible") == (best == math.inf)
    if best < math.inf:
        total = table[tuple(result.assignment.tolist())]
        assert result.tolerance <= 1e-4
        error = 1e-12 * model.num_factors + math.ulp(result.energy) if entries == 10**6 else None
        if error is not None:
            assert result.status == "optimal"
            assert abs(result.energy - total) <= error + 1e-12
        elif result.details["energy_is_exact"]:
            assert abs(result.energy - total) <= 1e-4 + math.ulp(result.energy)
        else:
            assert result.energy >= float(total)
        assert result.status != "optimal" or total - best <= result.tolerance


@pytest.mark.parametrize(("scale", "constant"), [(1e-13, 0), (1, 1e13)])
def test_neither_scale_nor_offset_makes_poor_labels_optimal(scale, constant):
    model = mb.generate("torus", "gaussian", shape=(30, 30))
    model = dataclasses.replace(model, table_entries=scale * model.table_entries, constant=constant)
    assert mb.marginal_map(model, range(900), time_limit=0).status == "feasible"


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
