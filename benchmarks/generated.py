"""Families of generated models, each a function of a seed. The seed also varies their sizes."""

import itertools
from collections.abc import Callable

import networkx as nx
import numpy as np

import mapbench as mb

Family = Callable[[int], mb.Model]


def sized(size: int, seed: int) -> int:
    """An even number from 0.7 to 1.4 times `size`."""
    return 2 * round(size * 2 ** np.random.default_rng([seed, size]).uniform(-0.5, 0.5) / 2)


def family(graph: str, potential: str, **parameters: object) -> Family:
    def model(seed: int) -> mb.Model:
        varied = {name: sized(parameters[name], seed) for name in ("n", "length") if name in parameters}
        return mb.generate(graph, potential, seed=seed, **parameters | varied)

    return model


def on(graph: Callable[[int, int], nx.Graph], size: int, potential: str, **parameters: object) -> Family:
    return lambda seed: mb.generate(graph(sized(size, seed), seed), potential, seed=seed, **parameters)


def small_world(size: int, seed: int) -> nx.Graph:
    return nx.watts_strogatz_graph(size, 6, 0.1, seed)


def scale_free(size: int, seed: int) -> nx.Graph:
    return nx.barabasi_albert_graph(size, 3, seed)


def complete(size: int, _: int) -> nx.Graph:
    return nx.complete_graph(size)


def torus_with_hubs(side: int, _: int) -> nx.Graph:
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side, periodic=True))
    graph.add_edges_from(itertools.product(range(side * side), range(side * side, side * side + 5)))
    return graph


def hubs_and_leaves(size: int, _: int) -> nx.Graph:
    return nx.complete_bipartite_graph(4, size)


def dense_qubo(size: int, seed: int, density: float = 1.0) -> mb.Model:
    rng = np.random.default_rng(seed)
    return mb.Model.from_qubo(
        np.triu(rng.integers(-100, 101, (size, size)) * (rng.random((size, size)) < density))
    )


def choose_k(size: int, seed: int) -> mb.Model:
    """A tenth of the items under dense pair costs, by the penalty (Σx - k)²."""
    chosen, costs = size // 10, np.triu(np.random.default_rng(seed).integers(-100, 101, (size, size)), 1)
    penalty = 100 * chosen
    return mb.Model.from_qubo(costs + penalty * (1 - 2 * chosen * np.eye(size)), constant=penalty * chosen**2)


def assignment(side: int, seed: int) -> mb.Model:
    """One item in each row and column, by the penalty (Σx - 1)² on each."""
    costs, ones, same = (
        np.random.default_rng(seed).integers(1, 100, side * side),
        np.ones((side, side)),
        np.eye(side),
    )
    lines = np.kron(same, ones) + np.kron(ones, same) - 4 * np.eye(side * side)
    return mb.Model.from_qubo(np.diag(costs) + 200 * lines, constant=400 * side)


def independent_set(size: int, seed: int, degree: float = 20) -> mb.Model:
    edges = np.array(nx.gnm_random_graph(size, int(size * degree / 2), seed).edges)
    return mb.Model.from_costs([[0, -1]] * size, edges, [[0, 0], [0, 2]])


def colouring(size: int, seed: int) -> mb.Model:
    """Five colours on a random graph that needs a few more."""
    edges = np.array(nx.gnm_random_graph(size, 8 * size, seed).edges)
    return mb.Model.from_costs(np.zeros((size, 5)), edges, np.eye(5))


def clauses(size: int, seed: int) -> mb.Model:
    """Weighted MAX-3-SAT, with six clauses a variable."""
    rng = np.random.default_rng(seed)
    tables = np.eye(8)[rng.integers(8, size=6 * size)] * rng.integers(1, 10, (6 * size, 1))
    return mb.Model.from_factors(
        [2] * size, [(rng.choice(size, 3, replace=False), table) for table in tables]
    )


FAMILIES: dict[str, Family] = {
    "chain, 5 labels": family("path", "random", n=100_000, labels=5),
    "strip of spins": family("strip", "gaussian", length=2000, width=12),
    "Sierpinski, random": family("sierpinski", "random", level=9),
    "grid, Ising": family("grid", "ising", shape=(200, 200), alpha=8),
    "grid, hardcore": family("grid", "hardcore", shape=(200, 200)),
    "grid, Potts": family("grid", "potts", shape=(100, 100)),
    "grid, forbidden entries": family("grid", "random", shape=(50, 50), labels=5, forbidden=0.2),
    "grid, 32 labels": family("grid", "truncated-linear", shape=(100, 100), labels=32, coupling=0.3),
    "3D ±J": family("torus", "pm-j", shape=(16, 16, 16)),
    "3D, 3 labels": family("torus", "random", shape=(12, 12, 12)),
    "geometric, hardcore": family("geometric", "hardcore", n=4000, degree=7),
    "geometric, 12 labels": family("geometric", "truncated-linear", n=10_000, labels=12),
    "doubling, spins": family("doubling", "gaussian", n=10_000, dimension=2.5),
    "expander, spins": family("expander", "gaussian", n=5000),
    "large expander, spins": family("expander", "pm-j", n=50_000, degree=6),
    "expander, hardcore": family("expander", "hardcore", n=2000, degree=6),
    "expander, 5 labels": family("expander", "random", n=1000, labels=5),
    "expander, 30 labels": family("expander", "random", n=200, degree=8, labels=30),
    "expander, forbidden entries": family("expander", "random", n=300, degree=6, labels=8, forbidden=0.3),
    "small world, spins": on(small_world, 5000, "gaussian"),
    "small world, Potts": on(small_world, 5000, "potts", labels=8),
    "scale-free, spins": on(scale_free, 5000, "pm-j"),
    "scale-free, hardcore": on(scale_free, 5000, "hardcore"),
    "scale-free, 4 labels": on(scale_free, 2000, "random", labels=4),
    "hubs and leaves": on(hubs_and_leaves, 20_000, "gaussian"),
    "torus with hubs": on(torus_with_hubs, 60, "gaussian"),
    "complete, spins": on(complete, 300, "gaussian"),
    "complete, 6 labels": on(complete, 60, "random", labels=6),
    "dense QUBO": lambda seed: dense_qubo(sized(800, seed), seed),
    "choose-k penalty": lambda seed: choose_k(sized(200, seed), seed),
    "assignment penalty": lambda seed: assignment(sized(20, seed), seed),
    "independent-set penalty": lambda seed: independent_set(sized(1000, seed), seed),
    "colouring": lambda seed: colouring(sized(500, seed), seed),
    "MAX-3-SAT": lambda seed: clauses(sized(1000, seed), seed),
}
