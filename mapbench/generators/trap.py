"""A ferromagnet whose field is just too weak for any ball of a given radius to follow it."""

from dataclasses import dataclass

import numpy as np

from mapbench.generators.base import PotentialFamily
from mapbench.graphs import Graph
from mapbench.graphs.expansion import local_expansion
from mapbench.model import Model
from mapbench.options import option


@dataclass(frozen=True, kw_only=True)
class Trap(PotentialFamily):
    """All 1 is optimal, yet from all 0 no change within one ball of this radius gains anything.

    An edge costs 1 if its labels differ, and label 0 costs h_v = strength·`local_expansion`. Turning a
    set S inside a ball to 1 gains Σ_S h_v <= strength·|∂S|, and pays |∂S|. Nothing is drawn at random.
    """

    radius: int = option(3, help="Balls {w : d(u, w) < radius} are trapped.", minimum=1, maximum=1e6)
    strength: float = option(0.99, help="The field, as a share of what would tie.", above=0, below=1)

    def build(self, graph: Graph, rng: np.random.Generator) -> Model:
        field = self.strength * local_expansion(graph, self.radius)
        unary = np.stack([field, np.zeros(graph.num_nodes)], axis=1)
        return Model.from_costs(unary, graph.edges, [[0, 1], [1, 0]], grid_shape=graph.grid_shape)
