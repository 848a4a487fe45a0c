"""Potentials on any number of labels."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from mapbench.generators.base import MAX_STRENGTH, PotentialFamily, label_count
from mapbench.graphs import Graph
from mapbench.model import Model
from mapbench.model.arrays import Floats
from mapbench.options import option


@dataclass(frozen=True, kw_only=True)
class _ByDistance(PotentialFamily):
    """Node costs from U[0, 1], and one shared table that depends on |a - b| alone."""

    labels: int = label_count(4)
    coupling: float = option(
        1.0,
        help="Edge weights are uniform between 0 and this. Below 0, neighbours prefer to differ.",
        minimum=-MAX_STRENGTH,
        maximum=MAX_STRENGTH,
    )

    @abstractmethod
    def cost(self, distance: Floats) -> Floats: ...

    def table_entries(self, nodes: int, edges: int) -> int:
        return nodes * self.labels + self.labels**2

    def build(self, graph: Graph, rng: np.random.Generator) -> Model:
        unary = rng.random((graph.num_nodes, self.labels))
        weights = self.coupling * rng.random(graph.num_edges)
        labels = np.arange(float(self.labels))
        table = self.cost(np.abs(np.subtract.outer(labels, labels)))
        return Model.from_costs(unary, graph.edges, table, weights, grid_shape=graph.grid_shape)


@dataclass(frozen=True, kw_only=True)
class Potts(_ByDistance):
    """Node costs uniform in [0, 1], and an edge costs its weight when its labels differ."""

    def cost(self, distance: Floats) -> Floats:
        return np.minimum(distance, 1)


@dataclass(frozen=True, kw_only=True)
class TruncatedLinear(_ByDistance):
    """Node costs uniform in [0, 1], and an edge costs its weight times min(|a - b|, truncation)."""

    labels: int = label_count(5)
    truncation: float = option(2.0, help="The difference of labels at which the cost stops rising.", above=0)

    def cost(self, distance: Floats) -> Floats:
        return np.minimum(distance, self.truncation)


@dataclass(frozen=True, kw_only=True)
class RandomTables(PotentialFamily):
    """Independent uniform costs in every node's and every edge's own table."""

    labels: int = label_count(3)
    max_cost: float = option(10.0, help="Costs lie between 0 and this.", above=0, maximum=1e15)
    integer: bool = option(False, help="Draw whole costs, max_cost included.")
    forbidden: float = option(0.0, help="Chance that an edge's entry is forbidden.", minimum=0, maximum=1)
    feasible: bool = option(True, help="Forbid no entry of one random assignment, so that a solution exists.")

    def table_entries(self, nodes: int, edges: int) -> int:
        return nodes * self.labels + edges * self.labels**2

    def build(self, graph: Graph, rng: np.random.Generator) -> Model:
        unary = self._costs((graph.num_nodes, self.labels), rng)
        tables = self._costs((graph.num_edges, self.labels, self.labels), rng)
        if self.forbidden:
            forbid = rng.random(tables.shape) < self.forbidden
            if self.feasible:
                spared = rng.integers(self.labels, size=graph.num_nodes)[graph.edges]
                forbid[np.arange(graph.num_edges), spared[:, 0], spared[:, 1]] = False
            tables[forbid] = np.inf
        return Model.from_costs(unary, graph.edges, tables, grid_shape=graph.grid_shape)

    def _costs(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        if self.integer:
            return rng.integers(int(self.max_cost), size=shape, endpoint=True).astype(np.float64)
        return rng.uniform(0, self.max_cost, shape)
