"""Lemma 4, exactly: the chance that the last ball to touch an edge held only one of its ends."""

import math
from typing import TYPE_CHECKING

import numpy as np

from mapbench.graphs import GraphLike
from mapbench.model.arrays import Floats
from mapbench.theory.schedule import RadiusLaw
from mapbench.theory.views import EdgeList, edge_list

if TYPE_CHECKING:
    from mapbench.kernels.structure.adjacency import Adjacency

_LOG_RESOLUTION = -53 * math.log(2)


def boundary_probability(graph: GraphLike, phi: float, K: int) -> Floats:
    """Pr[e ∈ B] for each edge, in the graph's own order, given that some ball touched e.

    It is Σ_c (s(near) - s(far)) / Σ_c s(near) over centres c, where s(d) = Pr[Q > d], and near and far
    are the distances from c to the edge's ends. Each edge costs one search of depth at most K.
    """
    stopping, truncation = probability_terms(edge_list(graph), RadiusLaw(phi=phi, K=K))
    return np.minimum(stopping + truncation, 1.0)


def truncation_term(graph: GraphLike, phi: float, K: int) -> Floats:
    """What Lemma 4 leaves out: Pr[e ∈ B] <= φ + this, with equality on a bipartite graph.

    It is N·(1-φ)^K / Σ_c s(near), where N counts the centres with near = K - 1 and far = K. It is given
    as 0 where it is too small to change φ in float64.
    """
    return probability_terms(edge_list(graph), RadiusLaw(phi=phi, K=K))[1]


def probability_terms(edges: EdgeList, law: RadiusLaw) -> tuple[Floats, Floats]:
    """Pr[e ∈ B] in two parts: the geometric law's own stopping, at most φ, and the cut at K."""
    from mapbench.kernels.loc.edge_layers import edge_layers
    from mapbench.kernels.structure.adjacency import adjacency_of_edges

    stopping, truncation = np.zeros((2, len(edges.ends)))
    if len(edges.ends) == 0:
        return stopping, truncation
    adjacency = adjacency_of_edges(*edges)
    diameter, bipartite = _survey(adjacency)
    depth = min(law.K, diameter + 1, _resolved_depth(law.phi, edges.num_nodes))
    cut = depth == law.K <= diameter
    if bipartite and not cut:
        return law.phi * (edges.ends[:, 0] != edges.ends[:, 1]), truncation
    survival = law.survival(np.arange(depth))
    for block in edge_layers(adjacency, edges.ends, depth):
        touching = block.nodes @ survival
        stopping[block.edges] = law.phi * np.minimum(block.uneven @ survival / touching, 1.0)
        if cut:
            truncation[block.edges] = block.uneven[:, -1] * survival[-1] * (1 - law.phi) / touching
    return stopping, truncation


def _resolved_depth(phi: float, count: int) -> int:
    """A distance from which `count` centres together weigh less than the last bit of φ."""
    if phi == 1:
        return 1
    return 1 + math.ceil(min(count, (_LOG_RESOLUTION + math.log(phi) - math.log(count)) / math.log1p(-phi)))


def _survey(adjacency: "Adjacency") -> tuple[int, bool]:
    """An upper bound on the diameter of every component, and whether all are bipartite."""
    from scipy import sparse
    from scipy.sparse import csgraph

    count = adjacency.num_nodes
    entries = np.ones(len(adjacency.neighbours))
    matrix = sparse.csr_array((entries, adjacency.neighbours, adjacency.start), (count, count))
    roots = np.unique(csgraph.connected_components(matrix, directed=False)[1], return_index=True)[1]
    depths = csgraph.dijkstra(matrix, indices=roots, min_only=True)
    first, second = depths[adjacency.edges()].T
    return 2 * int(depths.max()), bool((first != second).all())
