import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.solvers.cuts.mincut import mincut_applies
from tests import oracle
from tests.cuts.models import POTTS, flipped_submodular, graph_of, noisy_grid

TRIANGLE = [(0, 1), (1, 2), (0, 2)]


def assert_solved(model):
    assert mincut_applies(graph_of(model))
    result = mb.solve(model, "mincut")
    oracle.assert_honest(model, result)
    assert result.status == ("optimal" if oracle.optimum(model) < math.inf else "infeasible")
    return result


@given(
    seed=st.integers(0, 2**32 - 1),
    scales=st.sampled_from([[1.0], [1e-9, 1e12], [1e-9, 1e-3, 1, 1e6, 1e12], [1e-200, 1, 1e200]]),
    forbidden=st.sampled_from([0, 0.03, 0.15]),
)
def test_exact_behind_flips_at_any_mix_of_scales(seed, scales, forbidden):
    assert_solved(flipped_submodular(np.random.default_rng(seed), scales, forbidden))


@given(
    seed=st.integers(0, 2**32 - 1),
    scales=st.sampled_from([[1.0], [1e-9, 1e12]]),
    forbidden=st.sampled_from([0, 0.15]),
)
def test_certificates_hold_behind_flips(seed, scales, forbidden):
    model = flipped_submodular(np.random.default_rng(seed), scales, forbidden)
    checked = mb.verify(model, mb.solve(model, "mincut", certificate=True).certificate)
    assert (checked.valid, checked.status) == (True, oracle.proved_status(model))


@pytest.mark.parametrize("hard", [1, 1e14, np.inf])
@pytest.mark.parametrize("whole", [False, True])
def test_the_flow_is_the_whole_proof(hard, whole):
    rng = np.random.default_rng(0)
    edges = np.array(nx.convert_node_labels_to_integers(nx.grid_2d_graph(12, 12)).edges)
    unary, tables = 9 * rng.random((144, 2)), 4 * rng.random((len(edges), 1, 1)) * POTTS
    tables += rng.random((len(edges), 2, 1))
    tables[::7, 0, 1] = tables[::14, 1, 0] = tables[3::70, 0] = unary[5, 0] = hard
    model = mb.Model.from_costs(unary.round(9 - 9 * whole), edges, tables.round(9 - 9 * whole)).given(
        {143: 0}
    )
    certificate = mb.solve(model, "mincut", certificate=True).certificate
    assert [step["step"] for steps in certificate.proof for step in steps] == ["dual"]
    assert mb.verify(model, certificate).status == "optimal"


def test_frustrated_triangle_is_refused_with_an_edge():
    model = mb.Model.from_costs(np.zeros((3, 2)), TRIANGLE, np.eye(2))
    assert not mincut_applies(graph_of(model))
    with pytest.raises(mb.UnsupportedModelError, match=r"factor 5 over \(0, 2\).*qpbo"):
        mb.solve(model, "mincut")


def test_cut_after_a_flip():
    result = assert_solved(mb.Model.from_costs([[0, 1], [0, 2]], [(0, 1)], [[4, 0], [0, 4]]))
    assert (result.assignment.tolist(), result.energy) == ([1, 0], 1)


def test_hardcore_on_a_bipartite_graph_meets_koenigs_theorem():
    graph = nx.bipartite.gnmk_random_graph(150, 170, 500, seed=1)
    model = mb.Model.from_costs([[0, -1]] * 320, list(graph.edges), [[0, 0], [0, np.inf]])
    matching = len(nx.bipartite.maximum_matching(graph, range(150))) // 2
    result = mb.solve(model, "mincut")
    assert (result.status, result.energy) == ("optimal", matching - 320)


@pytest.mark.parametrize("weights", [[3, -1], [0.1, 0.2, -0.3], [-0.1, -0.2, 0.3]])
@pytest.mark.parametrize("other", [1, -1])
def test_repeated_edges_count_as_their_sum(weights, other):
    edges = [(1, 2), (0, 2), (0, 1), (1, 0), (0, 1)][: 2 + len(weights)]
    unary = [[0, 0.5], [0.7, 0], [0, 0.2]]
    assert_solved(mb.Model.from_costs(unary, edges, POTTS, [other, other, *weights]))


def test_a_forbidden_label_breaks_a_frustrated_cycle():
    assert_solved(mb.Model.from_costs([[np.inf, 0], [0, 1], [0, 0]], TRIANGLE, np.eye(2)))


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("other", [POTTS, np.eye(2)])
def test_a_table_with_a_forbidden_line_has_no_sign(turns, other):
    tables = [POTTS, other, np.rot90([[np.inf, np.inf], [2, 1]], turns)]
    assert_solved(mb.Model.from_costs(np.zeros((3, 2)), TRIANGLE, tables))


@pytest.mark.parametrize("offset", [0, 1e3])
def test_tables_that_are_modular_up_to_rounding(offset):
    rng = np.random.default_rng(0)
    edges = list(nx.complete_graph(8).edges)
    tables = offset + rng.random((28, 2, 1)) + rng.random((28, 1, 2))
    assert_solved(mb.Model.from_costs(rng.random((8, 2)), edges, tables))


def test_a_whole_unit_is_never_taken_for_rounding():
    table = [[0, 1e14], [1e14, 2e14 + 1]]
    assert not mincut_applies(graph_of(mb.Model.from_costs(np.zeros((3, 2)), TRIANGLE, table)))


def test_large_integer_costs_are_exact():
    unary = [[0, 1e15], [1e15 + 1, 0]]
    assert assert_solved(mb.Model.from_costs(unary, [(0, 1)], 2e15 * POTTS)).lower_bound == 1e15


def test_huge_costs_on_seeds_leave_the_proof_standing():
    rng = np.random.default_rng(0)
    unary = 1e-9 * rng.random((60, 60, 2))
    seeds = np.zeros_like(unary)
    seeds[0, :, 0] = seeds[-1, :, 1] = 1
    soft, hard = (
        mb.solve(mb.Model.from_grid(np.where(seeds, big, unary), POTTS, 1e-9), "mincut")
        for big in (1e12, np.inf)
    )
    assert soft.status == hard.status == "optimal"
    assert soft.energy == hard.energy


def test_only_variables_in_edges_must_be_binary():
    assert_solved(mb.Model.from_factors([2, 2, 3], [((0, 1), POTTS), ((2,), [5, 7, 0]), ((2,), [0, 1, 2])]))
    model = mb.Model.from_factors([2, 2, 3], [((0, 1), POTTS), ((1, 2), np.eye(2, 3))])
    assert not mincut_applies(graph_of(model))
    with pytest.raises(mb.UnsupportedModelError, match=r"factor 1 over \(1, 2\).*more than two labels"):
        mb.solve(model, "mincut")


@pytest.mark.parametrize("name", ["mincut", "qpbo", "expansion", "swap", "shortlist"])
def test_higher_order_is_refused_with_the_factor(name):
    factors = [((0, 1, 2), [1, 1, 1, 0, 1, 0, 0, 2]), ((0,), [2, 3])]
    with pytest.raises(mb.UnsupportedModelError, match=r"factor 0 over \(0, 1, 2\)"):
        mb.solve(mb.Model.from_factors([2, 2, 2], factors, "potentials"), name)


@pytest.mark.parametrize("name", ["mincut", "qpbo", "expansion", "swap", "shortlist"])
def test_a_time_out_claims_no_proof(name):
    model = noisy_grid(np.random.default_rng(0), 30, POTTS)
    result = mb.solve(model, name, time_limit=0)
    assert (result.status, result.stop_reason) == ("feasible", "time limit")
    assert result.lower_bound < mb.solve(model, "mincut").energy < result.energy
