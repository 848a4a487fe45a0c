"""Edges that reward a permutation of the labels: no constant labelling does well, and single sites stall."""

from dataclasses import dataclass

import numpy as np

from mapbench.generators.base import MAX_STRENGTH, PotentialFamily, label_count
from mapbench.graphs import Graph
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints
from mapbench.options import option


@dataclass(frozen=True, kw_only=True)
class _ByPermutation(PotentialFamily):
    labels: int = label_count(8)

    def table_entries(self, nodes: int, edges: int) -> int:
        return nodes * self.labels + edges * self.labels**2

    def _permutations(self, graph: Graph, rng: np.random.Generator) -> Ints:
        return rng.permuted(np.tile(np.arange(self.labels), (graph.num_edges, 1)), axis=1)

    def _model(self, graph: Graph, rewards: Floats, permutations: Ints) -> Model:
        tables = np.where(permutations[:, :, None] == np.arange(self.labels), -1.0, 0.0)
        return Model.from_costs(0.0 - rewards, graph.edges, tables, grid_shape=graph.grid_shape)


@dataclass(frozen=True, kw_only=True)
class Permutation(_ByPermutation):
    """An edge earns 1 if its labels follow its own random permutation. Most cycles are frustrated."""

    field: float = option(0.0, help="Each label earns U[0, field].", minimum=0, maximum=MAX_STRENGTH)

    def build(self, graph: Graph, rng: np.random.Generator) -> Model:
        rewards = self.field * rng.random((graph.num_nodes, self.labels))
        return self._model(graph, rewards, self._permutations(graph, rng))


@dataclass(frozen=True, kw_only=True)
class Planted(_ByPermutation):
    """Permutation rewards that one hidden labelling earns on every edge, so the optimum is -(edges)."""

    def build(self, graph: Graph, rng: np.random.Generator) -> Model:
        first, second = rng.integers(self.labels, size=graph.num_nodes)[graph.edges].T
        permutations = self._permutations(graph, rng)
        # Rotating the images keeps a permutation uniform among those that join the hidden labels.
        rotation = second - permutations[np.arange(graph.num_edges), first]
        permutations = (permutations + rotation[:, None]) % self.labels
        return self._model(graph, np.zeros((graph.num_nodes, self.labels)), permutations)
