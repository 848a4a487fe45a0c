"""A graph or a model as LOC-ALGO sees it: an observed or one-label variable has no neighbours."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mapbench.errors import InputError
from mapbench.graphs import Graph, GraphLike, adjacency
from mapbench.graphs.neighbours import from_networkx
from mapbench.model import Model
from mapbench.model.arrays import Ints

if TYPE_CHECKING:
    from mapbench.kernels.factor_graph import FactorGraph
    from mapbench.kernels.structure.adjacency import Adjacency


class EdgeList(NamedTuple):
    num_nodes: int
    ends: Ints
    """int32 (m, 2), in the caller's order. An edge that no ball can split is written as a loop."""


def require_model(model: Model) -> None:
    if not isinstance(model, Model):
        raise InputError(f"expected a Model, not {type(model).__name__}")


def pairwise_graph(model: Model) -> "FactorGraph":
    """What is left of a model after its evidence, which must be pairwise."""
    from mapbench.kernels.normal_form import normal_form

    require_model(model)
    graph = normal_form(model).graph
    _require_pairs(model, graph.origin[np.diff(graph.scope_start) > 2])
    return graph


def edge_list(graph: GraphLike) -> EdgeList:
    """A model's edges are its factors over two variables, in order."""
    from mapbench.kernels.structure.adjacency import Adjacency

    if isinstance(graph, Model):
        arities = np.diff(graph.scope_start)
        _require_pairs(graph, np.flatnonzero(arities > 2))
        ends = graph.scope_variables[graph.scope_start[:-1][arities == 2, None] + np.arange(2)]
        fixed = ((graph.observed >= 0) | (graph.cardinalities == 1))[ends].any(axis=1)
        ends[fixed, 1] = ends[fixed, 0]
        return EdgeList(graph.num_variables, ends)
    if isinstance(graph, Adjacency):
        return EdgeList(graph.num_nodes, adjacency(graph).edges())
    if not isinstance(graph, Graph):
        graph = from_networkx(graph)
    return EdgeList(graph.num_nodes, graph.edges)


def ball_graph(graph: GraphLike) -> "Adjacency":
    """The graph in which balls grow. A model may have any arity."""
    from mapbench.kernels.normal_form import normal_form
    from mapbench.kernels.structure.adjacency import adjacency_of, incidence_of

    if not isinstance(graph, Model):
        return adjacency(graph)
    free = normal_form(graph).graph
    scopes = free.scope_start, free.scope
    return adjacency_of(*scopes, incidence_of(free.num_variables, *scopes))


def _require_pairs(model: Model, larger_factors: Ints) -> None:
    if len(larger_factors):
        factor = model.describe_factor(larger_factors[0])
        raise InputError(f"the analysis is of pairwise models, but {factor} has more than two variables")
