"""Paths, cycles, strips, grids and tori."""

import math
from dataclasses import dataclass

import numpy as np

from mapbench.errors import OptionError
from mapbench.generators.base import GraphFamily, node_count
from mapbench.graphs import Graph, Growth
from mapbench.model.builders import lattice_edges

MAX_AXES = 32


@dataclass(frozen=True, kw_only=True)
class Path(GraphFamily):
    """Nodes in a line."""

    n: int = node_count(100)

    def size(self) -> tuple[int, int]:
        return self.n, self.n - 1

    def growth(self) -> Growth:
        """A ball holds at most 2r - 1 nodes."""
        return Growth(1.0, 2.0)

    def build(self, rng: np.random.Generator) -> Graph:
        return Graph(self.n, lattice_edges([self.n]), self.growth(), (self.n,))


@dataclass(frozen=True, kw_only=True)
class Cycle(Path):
    """Nodes in a ring."""

    n: int = node_count(100, minimum=3)

    def size(self) -> tuple[int, int]:
        return self.n, self.n

    def build(self, rng: np.random.Generator) -> Graph:
        return Graph(self.n, np.vstack([lattice_edges([self.n]), [self.n - 1, 0]]), self.growth())


@dataclass(frozen=True, kw_only=True)
class Strip(GraphFamily):
    """A long grid of fixed width; width 2 is the ladder."""

    length: int = node_count(50, "Nodes along the strip.")
    width: int = node_count(2, "Nodes across the strip.")

    def size(self) -> tuple[int, int]:
        nodes = self.length * self.width
        return nodes, 2 * nodes - self.length - self.width

    def growth(self) -> Growth:
        """A ball meets at most 2r - 1 rows of `width` nodes."""
        return Growth(1.0, 2.0 * self.width)

    def build(self, rng: np.random.Generator) -> Graph:
        shape = (self.length, self.width)
        return Graph(math.prod(shape), lattice_edges(shape), self.growth(), shape)


@dataclass(frozen=True, kw_only=True)
class Grid(GraphFamily):
    """A grid of any dimension."""

    shape: tuple[int, ...] = node_count((10, 10), "Nodes along each axis, such as 30x10 or 8x8x8.")

    def size(self) -> tuple[int, int]:
        if not 1 <= len(self.shape) <= MAX_AXES:
            raise OptionError(f"shape must have 1 to {MAX_AXES} axes, not {len(self.shape)}")
        nodes = math.prod(self.shape)
        return nodes, sum(nodes - nodes // side for side in self.shape)

    def growth(self) -> Growth:
        """No ball outgrows that of Z^d, where d counts the axes longer than 1.

        Those hold 2r - 1, 2r² - 2r + 1 and (2r - 1)(2r² - 2r + 3)/3 nodes for d = 1, 2 and 3. For larger d,
        summing over the slices of one dimension less gives at most r^d.
        """
        dimension = max(1, sum(side > 1 for side in self.shape))
        return Growth(float(dimension), max(1.0, 2**dimension / math.factorial(dimension)))

    def build(self, rng: np.random.Generator) -> Graph:
        return Graph(math.prod(self.shape), lattice_edges(self.shape), self.growth(), self.shape)


@dataclass(frozen=True, kw_only=True)
class Torus(Grid):
    """A grid whose opposite faces are joined.

    An axis of length 1 or 2 gains no edge, as it would be a loop or a repeat.
    """

    def size(self) -> tuple[int, int]:
        nodes, edges = super().size()
        return nodes, edges + sum(nodes // side for side in self.shape if side > 2)

    def build(self, rng: np.random.Generator) -> Graph:
        cells = np.arange(math.prod(self.shape), dtype=np.int32).reshape(self.shape)
        seams = [
            np.stack([cells.take(-1, axis), cells.take(0, axis)], axis=-1).reshape(-1, 2)
            for axis, side in enumerate(self.shape)
            if side > 2
        ]
        return Graph(cells.size, np.vstack([lattice_edges(self.shape), *seams]), self.growth(), self.shape)
