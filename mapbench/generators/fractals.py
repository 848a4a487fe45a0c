"""Self-similar graphs of bounded doubling dimension."""

import math
from dataclasses import dataclass

import numpy as np

from mapbench.generators.base import GraphFamily
from mapbench.graphs import Graph, Growth
from mapbench.options import option


@dataclass(frozen=True, kw_only=True)
class Sierpinski(GraphFamily):
    """The Sierpinski gasket: three copies of the level below, joined at their corners."""

    level: int = option(
        4, help="0 is a triangle; there are (3^(level+1) + 3)/2 nodes.", minimum=0, maximum=14
    )

    def size(self) -> tuple[int, int]:
        edges = 3 ** (self.level + 1)
        return (edges + 3) // 2, edges

    def growth(self) -> Growth:
        """A ball lies in one sub-gasket of side below 2r (4.5·r^ρ nodes) and the tips of three more (2·r^ρ).

        The tips' depths sum to less than r, and a tip of depth t has at most t^ρ unit triangles, each
        adding two nodes.
        """
        return Growth(math.log2(3), 6.5)

    def build(self, rng: np.random.Generator) -> Graph:
        # The point (row, column) of the triangular lattice has the key row·stride + column.
        stride = 2**self.level + 1
        triangle = np.array([0, stride, stride + 1])
        corners = triangle
        for level in range(self.level):
            corners = np.add.outer(triangle << level, corners).ravel()
        keys, nodes = np.unique(corners, return_inverse=True)
        edges = nodes.reshape(-1, 3)[:, [0, 1, 0, 2, 1, 2]].reshape(-1, 2)
        row, column = np.divmod(keys, stride)
        positions = np.stack([column - row / 2, row * -math.sqrt(0.75)], axis=1)
        return Graph(len(keys), edges, self.growth(), positions=positions)


@dataclass(frozen=True, kw_only=True)
class Laakso(GraphFamily):
    """The Laakso graph: each edge of the level below becomes an edge, a diamond and an edge."""

    level: int = option(3, help="0 is one edge; there are (4·6^level + 6)/5 nodes.", minimum=0, maximum=9)

    def size(self) -> tuple[int, int]:
        edges = 6**self.level
        return (4 * edges + 6) // 5, edges

    def growth(self) -> Growth:
        """With 4^k < r - 1 <= 4^(k+1), a ball meets few copies of level k, each of about 0.8·6^k nodes.

        It meets at most 11, 16 or 22 while r - 1 is at most 2, 3 or 4 times 4^k. The first is the worst.
        """
        return Growth(math.log(6, 4), 9.0)

    def build(self, rng: np.random.Generator) -> Graph:
        # Columns 0 and 1 are an edge's ends, and 2 to 5 its diamond. Points are complex numbers.
        replacement = [0, 2, 2, 3, 2, 4, 3, 5, 4, 5, 5, 1]
        diamond = np.array([0.25, 0.5 + 0.2j, 0.5 - 0.2j, 0.75])
        edges, points = np.array([[0, 1]], np.int32), np.array([0, 4**self.level], complex)
        for _ in range(self.level):
            first, second = points[edges[:, :1]], points[edges[:, 1:]]
            added = np.arange(len(points), len(points) + 4 * len(edges), dtype=np.int32).reshape(-1, 4)
            points = np.append(points, first + (second - first) * diamond)
            edges = np.hstack([edges, added])[:, replacement].reshape(-1, 2)
        return Graph(
            len(points), edges, self.growth(), positions=np.stack([points.real, points.imag], axis=1)
        )
