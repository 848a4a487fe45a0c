"""Each potential family draws the energy that it names."""

import math

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from mapbench.generators import generate, generate_graph
from tests import oracle

NODES = 3000


def tables_of(potential, **parameters):
    """The node tables and the edge tables of a long cycle, weights applied."""
    model = generate("cycle", potential, n=NODES, **parameters)
    return (np.array([model.table(first + f) for f in range(NODES)]) for first in (0, NODES))


def assert_follows(sample, law):
    """A Kolmogorov-Smirnov test, which a correct generator fails for one seed in 10^6."""
    assert stats.kstest(sample.ravel(), law.cdf).pvalue > 1e-6


def test_ising_is_the_papers():
    nodes, edges = tables_of("ising", alpha=8)
    assert not nodes[:, 0].any()
    assert not edges.reshape(-1, 4)[:, :3].any()
    assert_follows(nodes[:, 1], stats.uniform(-1, 2))
    assert_follows(edges[:, 1, 1], stats.uniform(-8, 16))


@pytest.mark.parametrize(("penalty", "cost"), [(None, math.inf), (100, 100)])
def test_hardcore_is_the_papers(penalty, cost):
    nodes, edges = tables_of("hardcore", penalty=penalty)
    assert not nodes[:, 0].any()
    assert_follows(-nodes[:, 1], stats.uniform(0, 1))
    assert (edges == [[0, 0], [0, cost]]).all()


def test_the_hardcore_optimum_is_the_heaviest_independent_set():
    model, graph = generate("grid", "hardcore", shape="3x3"), generate_graph("grid", shape="3x3")
    independent_sets = nx.find_cliques(nx.complement(graph.to_networkx()))
    heaviest = max(sum(-model.table(v)[1] for v in nodes) for nodes in independent_sets)
    assert oracle.optimum(model) == pytest.approx(-heaviest)


def test_plus_minus_j():
    nodes, edges = tables_of("pm-j", ferromagnetic=0.8, field=2)
    assert {tuple(table) for table in nodes.tolist()} == {(-2, 2), (2, -2)}
    assert {tuple(table) for table in edges.reshape(-1, 4).tolist()} == {(1, -1, -1, 1), (-1, 1, 1, -1)}
    assert stats.binomtest(int((edges[:, 0, 0] < 0).sum()), NODES, 0.8).pvalue > 1e-6


def test_gaussian():
    nodes, edges = tables_of("gaussian", field=0.3)
    assert (nodes == nodes[:, 1:] * [-1, 1]).all()
    assert (edges == edges[:, :1, :1] * [[1, -1], [-1, 1]]).all()
    assert_follows(nodes[:, 1], stats.norm(0, 0.3))
    assert_follows(edges[:, 0, 0], stats.norm(0, 1))


@pytest.mark.parametrize(
    ("potential", "parameters", "table"),
    [
        ("potts", {}, [[0, 1, 1], [1, 0, 1], [1, 1, 0]]),
        ("truncated-linear", {"truncation": 1.5}, [[0, 1, 1.5], [1, 0, 1], [1.5, 1, 0]]),
    ],
)
@pytest.mark.parametrize("coupling", [3, -2])
def test_tables_by_distance(potential, parameters, table, coupling):
    nodes, edges = tables_of(potential, labels=3, coupling=coupling, **parameters)
    assert (edges == edges[:, :1, 1:2] * table).all()
    assert_follows(nodes, stats.uniform(0, 1))
    assert_follows(edges[:, 0, 1] / coupling, stats.uniform(0, 1))


def test_random_tables():
    for tables in tables_of("random", labels=4, max_cost=5):
        assert_follows(tables, stats.uniform(0, 5))
    nodes, edges = tables_of("random", max_cost=3, integer=True, forbidden=0.25, feasible=False)
    assert set(nodes.flat) == {0, 1, 2, 3}
    assert set(edges.flat) == {0, 1, 2, 3, math.inf}
    assert stats.binomtest(int(np.isinf(edges).sum()), edges.size, 0.25).pvalue > 1e-6


@pytest.mark.parametrize(("feasible", "solutions"), [(True, 1), (False, 0)])
def test_forbidding_everything_leaves_only_the_spared_assignment(feasible, solutions):
    model = generate("grid", "random", shape="2x3", forbidden=1, feasible=feasible)
    assert sum(map(math.isfinite, oracle.energies(model).values())) == solutions


def test_ising_on_spins_has_the_same_draws():
    (nodes, edges), (spin_nodes, spin_edges) = tables_of("ising"), tables_of("ising", spins=True)
    assert (spin_nodes == nodes[:, 1:] * [-1, 1]).all()
    assert (spin_edges == edges[:, 1:, 1:] * [[1, -1], [-1, 1]]).all()


@pytest.mark.parametrize("potential", ["permutation", "planted"])
def test_each_edge_rewards_a_uniform_permutation(potential):
    nodes, edges = tables_of(potential, labels=3)
    assert not nodes.any()
    assert set(edges.flat) == {0, -1}
    assert (edges.sum(axis=1) == -1).all()
    assert (edges.sum(axis=2) == -1).all()
    counts = np.unique(edges.reshape(NODES, -1), axis=0, return_counts=True)[1]
    assert len(counts) == 6
    assert stats.chisquare(counts).pvalue > 1e-6


def test_the_field_of_permutation():
    assert_follows(-next(tables_of("permutation", field=0.2)), stats.uniform(0, 0.2))


def test_only_planted_permutations_can_all_be_earned():
    planted, frustrated = (
        generate("torus", name, shape="3x3", labels=3) for name in ("planted", "permutation")
    )
    assert oracle.optimum(planted) == -18 < oracle.optimum(frustrated)
