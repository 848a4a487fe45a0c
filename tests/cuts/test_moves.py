import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.kernels.factor_graph import total_cost
from mapbench.solvers.cuts import movers
from mapbench.solvers.cuts.moves import expansion_applies, swap_applies
from tests import oracle
from tests.cuts.models import graph_of, montage, noisy_grid, random_edges, random_pairwise, truncated

both = pytest.mark.parametrize("name", ["expansion", "swap"])


def neighbours(name, labels, sizes):
    """Every assignment that one move reaches."""
    if name == "expansion":
        moves = [[{x, new} for x in labels] for new in range(max(sizes))]
    else:
        pairs = itertools.combinations(range(max(sizes)), 2)
        moves = [[set(pair) if x in pair else {x} for x in labels] for pair in pairs]
    for move in moves:
        yield from itertools.product(*(c & set(range(size)) for c, size in zip(move, sizes, strict=True)))


@both
@given(
    seed=st.integers(0, 2**32 - 1),
    scales=st.sampled_from([[1.0], [1e-9, 1e12], [1e-9, 1, 1e6]]),
    forbidden=st.sampled_from([0, 0.2]),
)
def test_no_move_improves_the_result(name, seed, scales, forbidden):
    """On mixed label counts, with tables that are directed, off zero on the diagonal or forbidding."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 5, 5).tolist()
    factors = []
    for v, size in enumerate(sizes):
        costs = rng.random(size) * rng.choice(scales, size)
        factors.append(((v,), np.where(rng.random(size) < forbidden, np.inf, costs)))
    for u, v in random_edges(rng, 5, 7):
        table = truncated(4, rng.integers(1, 4)) + np.tri(4, k=-1) + rng.integers(2, size=(4, 1))
        table = table * rng.random() * rng.choice(scales)
        if rng.random() < forbidden:
            table[np.tri(4, k=-1, dtype=bool)] = np.inf
        factors.append(((u, v), table[: sizes[u], : sizes[v]]))
    model = mb.Model.from_factors(sizes, factors)
    result = mb.solve(model, name, start=rng.integers(sizes))
    oracle.assert_honest(model, result)
    if result.assignment is None:
        assert forbidden
        return
    energies = oracle.energies(model)
    best = min(energies[other] for other in neighbours(name, result.assignment.tolist(), sizes))
    assert best >= result.energy - oracle.optimality_tolerance(model, result.energy)


@pytest.mark.parametrize("seed", range(12))
def test_kept_flows_and_regions_change_nothing(seed, monkeypatch):
    model = noisy_grid(np.random.default_rng(seed), 40, truncated(6, 1 + seed % 3), 0.2 + seed / 30)
    regional = mb.solve(model, "expansion")
    monkeypatch.setattr(movers, "_KEPT_FLOW_BYTES", 0)
    afresh = mb.solve(model, "expansion")
    assert regional.assignment.tolist() == afresh.assignment.tolist()
    assert regional.details["cycles"] == afresh.details["cycles"] > 1


@both
def test_two_labels_reach_the_optimum(name):
    model = noisy_grid(np.random.default_rng(0), 40, truncated(2, 1))
    assert mb.solve(model, name).energy == pytest.approx(mb.solve(model, "mincut").energy, rel=1e-12)


@both
def test_max_cycles(name):
    model = noisy_grid(np.random.default_rng(0), 30, truncated(6, 2), 0.5)
    short, full = mb.solve(model, name, max_cycles=1), mb.solve(model, name)
    assert (short.stop_reason, short.details["cycles"], full.stop_reason) == (
        "iteration limit",
        1,
        "converged",
    )
    assert full.energy < short.energy
    with pytest.raises(mb.OptionError, match="max_cycles must be at least 1"):
        mb.solver(name, max_cycles=0)


@both
def test_a_forbidden_start_is_repaired(name):
    ordered = np.where(np.tri(3, k=-1), np.inf, 0)
    model = mb.Model.from_costs([[2, 1, 0], [0, 3, 3], [1, 0, 1]], [(0, 1), (1, 2)], ordered)
    assert model.energy([2, 0, 1]) == math.inf
    assert mb.solve(model, name).energy == 2


def test_only_swaps_are_exact_on_a_semi_metric():
    tables = [truncated(3, 2), truncated(3, 4, power=2)]
    model = mb.Model.from_costs(np.eye(3), [(0, 1), (1, 2)], tables)
    assert (expansion_applies(graph_of(model)), swap_applies(graph_of(model))) == (False, True)
    assert mb.solve(model, "swap").energy == oracle.optimum(model)


@both
@pytest.mark.parametrize("forbidden", [0, 0.1])
def test_on_any_tables_a_move_gains_at_least_what_it_claims(name, forbidden, monkeypatch):
    cut, gains = movers.Mover._cut, []

    def checked(mover, *move):
        before = total_cost(mover.run.graph, mover.labels)
        gain, escaped = cut(mover, *move)
        if escaped is None:
            gains.append(gain)
            assert 0 <= gain <= before - total_cost(mover.run.graph, mover.labels)
        return gain, escaped

    monkeypatch.setattr(movers.Mover, "_cut", checked)
    for seed in range(60):
        model = random_pairwise(np.random.default_rng(seed), 6, 4, forbidden)
        oracle.assert_honest(model, mb.solve(model, name))
    assert np.count_nonzero(gains) > 60


@both
@pytest.mark.parametrize("table", [np.eye(2), [[0, 0], [0, np.inf]]])
def test_repulsive_tables_are_taken(name, table):
    model = mb.Model.from_costs([[2, 0], [0.5, 0]], [(0, 1)], table)
    assert mb.solve(model, name, start=[0, 0]).energy == 0.5


@pytest.mark.parametrize("name", ["expansion", "shortlist"])
def test_the_size_of_a_forbidding_cost_hides_nothing(name):
    start = mb.solve(montage(1e5), name, time_limit=0).energy
    energies = [mb.solve(montage(forbidding), name).energy for forbidding in (1e5, 1e30, np.inf)]
    assert start > 1e5
    assert max(energies) <= 1.1 * mb.solve(montage(np.inf), "trws").lower_bound


def test_rounding_does_not_spoil_a_linear_table():
    model = mb.Model.from_costs(np.zeros((2, 20)), [(0, 1)], 0.1 * truncated(20, 20) + 7)
    assert expansion_applies(graph_of(model))


@both
def test_ctrl_c_keeps_the_moves_made(name):
    model = noisy_grid(np.random.default_rng(0), 30, truncated(6, 2), 0.5)
    start = mb.solve(model, name, time_limit=0).energy
    seen = []

    def interrupt(row):
        if row.energy < start - 1e-6 and not seen:
            seen.append(row.energy)
            raise KeyboardInterrupt

    result = mb.solve(model, name, progress=interrupt)
    assert (result.stop_reason, result.energy) == ("interrupted", pytest.approx(seen[0]))
