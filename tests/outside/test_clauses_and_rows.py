"""The peers that take constraints."""

import numpy as np
import pytest

import mapbench as mb
from tests import oracle
from tests.outside.peers import needs


def clauses(seed, variables, count):
    """Hard and soft, short and long."""
    rng = np.random.default_rng(seed)
    rows = [
        mb.Linear(
            {(v, rng.integers(2)): 1 for v in rng.permutation(variables)[: rng.choice([1, 2, 2, 3, 14])]},
            lower=1,
            penalty=None if row % 8 == 0 else rng.integers(1, 9),
        )
        for row in range(count)
    ]
    return mb.Model.from_costs(rng.random((variables, 2)), [(0, 1)], np.eye(2)).subject_to(rows)


@pytest.mark.parametrize("peer", [pytest.param(peer, marks=needs(peer)) for peer in ("rc2", "toulbar2")])
@pytest.mark.parametrize("seed", range(3))
def test_clauses_are_proved(peer, seed, caplog):
    model = clauses(seed, 14, 40).given({3: 1, 4: 0, 5: 1})
    result = mb.solve(model, peer)
    oracle.assert_honest(model, result)
    assert result.status == oracle.proved_status(model)
    assert not caplog.records


@needs("toulbar2")
def test_toulbar2_takes_a_knapsack_that_is_too_large_for_tables():
    weights, gains = np.random.default_rng(0).integers(1, 10**6, (2, 60))
    model = mb.Model.from_factors([2] * 60, [([v], [0, -gain]) for v, gain in enumerate(gains)])
    model = model.subject_to(
        [mb.Linear({(v, 1): w for v, w in enumerate(weights)}, upper=weights.sum() // 3)]
    )
    results = [mb.solve(model, name) for name in ("toulbar2", "cpsat")]
    assert {(result.status, result.energy) for result in results} == {("optimal", results[0].energy)}


@needs("rc2")
def test_rc2_keeps_its_bound_at_the_time_limit():
    model = oracle.spin_glass(30, 30)
    result = mb.solve(model, "rc2", time_limit=0.5)
    assert result.stop_reason == "time limit"
    assert result.trace[0].lower_bound < result.lower_bound < mb.solve(model, "icm").energy


@needs("rc2")
def test_rc2_refuses_what_is_not_clauses():
    count = mb.Linear({(v, 1): 1 for v in range(9)}, upper=4)
    with pytest.raises(mb.UnsupportedModelError, match="clauses"):
        mb.solve(clauses(0, 11, 5).subject_to([count]), "rc2")
    with pytest.raises(mb.UnsupportedModelError, match="binary"):
        mb.solve(mb.Model.from_costs(np.zeros((2, 3)), [(0, 1)], np.eye(3)), "rc2")
