"""A graph as an array of edges, with what is known of its geometry."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mapbench.errors import InputError
from mapbench.model.arrays import Floats, Ints, as_edges, as_floats, first_true
from mapbench.model.validation import MAX_VARIABLES
from mapbench.options import checked

if TYPE_CHECKING:
    import networkx as nx


class Growth(NamedTuple):
    """|B(v, r)| <= C·r^rho for every node v and whole r >= 1, where B(v, r) = {w : d(v, w) < r}.

    Jung, Kohli and Shah, "Local Rules for Global MAP: When Do They Work?" (2009), Definition 2.
    """

    rho: float
    C: float


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """An undirected graph on the nodes 0 to `num_nodes` - 1. Its arrays are copied and made read-only."""

    num_nodes: int
    edges: Ints
    """int32 (m, 2). Generated graphs have no loop and no repeated edge."""
    growth: Growth | None = None
    """What its family guarantees at every size and seed."""
    grid_shape: tuple[int, ...] | None = None
    """Set when the nodes are the cells of an array of this shape, in row-major order."""
    positions: Floats | None = None
    """float64 (n, 2): where to draw each node."""

    def __post_init__(self) -> None:
        count, edges = checked("num_nodes", self.num_nodes, int), as_edges(self.edges)
        if not 0 <= count <= MAX_VARIABLES:
            raise InputError(f"num_nodes must be from 0 to {MAX_VARIABLES:,}, not {count}")
        if (i := first_true((edges < 0) | (edges >= count))) is not None:
            raise InputError(f"edge {i // 2} names node {edges.flat[i]}, but the nodes are 0 to {count - 1}")
        if self.grid_shape is not None and math.prod(self.grid_shape) != count:
            raise InputError(f"grid_shape {self.grid_shape} does not hold {count} nodes")
        arrays: dict[str, np.ndarray] = {"edges": edges.astype(np.int32, order="C")}
        if self.positions is not None:
            positions = as_floats(self.positions, "positions").copy()
            if positions.shape != (count, 2):
                raise InputError(f"positions must have shape {(count, 2)}, not {positions.shape}")
            arrays["positions"] = positions
        for array in arrays.values():
            array.flags.writeable = False
        vars(self).update(arrays, num_nodes=count)

    def __repr__(self) -> str:
        return f"<Graph: {self.num_nodes} nodes, {self.num_edges} edges>"

    @property
    def num_edges(self) -> int:
        return len(self.edges)

    def to_networkx(self) -> "nx.Graph":
        """The same nodes in the same order, with any positions in the node attribute `pos`."""
        import networkx as nx

        graph = nx.empty_graph(self.num_nodes)
        graph.add_edges_from(self.edges.tolist())
        if self.positions is not None:
            nx.set_node_attributes(graph, dict(enumerate(map(tuple, self.positions.tolist()))), "pos")
        return graph
