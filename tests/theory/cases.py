"""Members of every graph family, and answers by enumeration that share no code with the package."""

import math

import networkx as nx
import numpy as np
from hypothesis import strategies as st

import mapbench as mb
from mapbench.generators import POTENTIAL_FAMILIES, generate_graph
from mapbench.solvers.start import untimed_run
from tests import oracle
from tests.strategies import SCALES

# Per family: parameters small enough to enumerate, then ones at which a ball is a small part of the graph.
SIZES = {
    "path": ({"n": 9}, {"n": 40}),
    "cycle": ({"n": 9}, {"n": 41}),
    "strip": ({"length": 4}, {"length": 20}),
    "grid": ({"shape": (3, 3)}, {"shape": (6, 7)}),
    "torus": ({"shape": (3, 3)}, {"shape": (5, 7)}),
    "geometric": ({"n": 9, "degree": 4}, {"n": 40, "degree": 4}),
    "sierpinski": ({"level": 1}, {"level": 3}),
    "laakso": ({"level": 1}, {"level": 2}),
    "doubling": ({"n": 9, "dimension": 2}, {"n": 40, "dimension": 2}),
    "expander": ({"n": 8, "degree": 3}, {"n": 40, "degree": 3}),
}
FAMILIES = list(SIZES)
AMPLE_WORK = 1 << 40

seeds = st.integers(0, 2**32 - 1)
laws = st.fixed_dictionaries({"phi": st.sampled_from([0.01, 0.3, 0.6, 1.0]), "K": st.integers(1, 4)})


def tiny_model(family, potential="ising", **parameters):
    return mb.generate(family, potential, **SIZES[family][0], **parameters)


def medium_model(family, potential="ising", **parameters):
    return mb.generate(family, potential, **SIZES[family][1], **parameters)


def medium_graph(family, seed=0):
    return generate_graph(family, seed=seed, **SIZES[family][1])


@st.composite
def family_models(draw, families=tuple(FAMILIES), finite=False):
    """Tiny models: the stock potentials, or tables with ties, mixed scales and forbidden entries."""
    family, seed = draw(st.sampled_from(families)), draw(seeds)
    if draw(st.booleans()):
        potential = draw(st.sampled_from([p for p in POTENTIAL_FAMILIES if p != "hardcore" or not finite]))
        labels = {"labels": 3} if hasattr(POTENTIAL_FAMILIES[potential], "labels") else {}
        return tiny_model(family, potential, seed=seed, **labels)
    graph, rng = generate_graph(family, seed=seed, **SIZES[family][0]), np.random.default_rng(seed)
    labels, whole = draw(st.integers(2, 3)), draw(st.booleans())
    scales = draw(st.sampled_from([[1.0], [1e-9], [1e12], SCALES]))

    def tables(count, *shape):
        costs = rng.integers(-2, 3, (count, *shape)) if whole else rng.normal(size=(count, *shape))
        return costs * rng.choice(scales, (count, *[1] * len(shape)))

    unary, pairwise = tables(graph.num_nodes, labels), tables(graph.num_edges, labels, labels)
    # Weak edges are where Lemma 3 says more than the tables' minima do.
    pairwise *= draw(st.sampled_from([1, 1 / 16]))
    if not finite:
        pairwise[rng.random(pairwise.shape) < draw(st.sampled_from([0, 0.03, 0.3]))] = np.inf
    return mb.Model.from_costs(unary, graph.edges, pairwise, grid_shape=graph.grid_shape)


def random_start(model, seed):
    labels = np.random.default_rng(seed).integers(model.cardinalities)
    return np.where(model.observed < 0, labels, model.observed)


def recorded(model, seed=0, **options):
    """A recorded run from a random start, and its record."""
    result = mb.solve(model, "loc", record=True, seed=seed, start=random_start(model, seed), **options)
    return result, result.details.get("record")


def prepared(model, start, seed=0, **options):
    """The solver before its first step, for a model without evidence."""
    run, _ = untimed_run(model, seed)
    run.start = np.array(start, np.int32)
    return mb.solver("loc", record=True, **options).prepare(run)


def take(search, centres, radii):
    """Take all these steps; one that goes to `milp` ends a call to `advance`."""
    centres, radii = np.array(centres, np.int64), np.array(radii, np.int64)
    while len(centres):
        taken = len(search.advance(centres, radii, AMPLE_WORK))
        centres, radii = centres[taken:], radii[taken:]


def distances(model):
    """Between all pairs of variables; +inf across components."""
    graph = nx.empty_graph(model.num_variables)
    for scope, _ in oracle.factors_of(model):
        graph.add_edges_from((u, w) for u in scope for w in scope if u < w)
    return nx.floyd_warshall_numpy(graph)


def local_costs(factors, labels, region):
    """An axis per variable of `region`: the cost, above their minima, of the factors that touch it."""
    total = np.zeros([1] * len(region))
    for scope, table in factors:
        if axes := [region.index(v) for v in scope if v in region]:
            table = table - (table.min() if table.min() < math.inf else 0)
            table = table[tuple(slice(None) if v in region else labels[v] for v in scope)]
            others = [axis for axis in range(len(region)) if axis not in axes]
            total = total + np.expand_dims(table.transpose(np.argsort(axes)), others)
    return total


def best_labels(model):
    """An optimum of a model without evidence."""
    costs = local_costs(oracle.factors_of(model), None, list(range(model.num_variables)))
    return np.array(np.unravel_index(costs.argmin(), costs.shape), int)


def optimum(model):
    return model.energy(best_labels(model))


def rounding(model):
    """Far above what summing the model's terms can lose, and far below any one of them at a single scale."""
    return 1e-13 * sum(np.abs(table[table < np.inf]).max(initial=0) for _, table in oracle.factors_of(model))
