"""Random geometric graphs with a minimum separation."""

import math
from dataclasses import dataclass

import numpy as np

from mapbench.generators.base import GraphFamily, node_count
from mapbench.graphs import Graph, Growth
from mapbench.model.arrays import Floats
from mapbench.options import option

_DARTS_AT_ONCE = 1 << 18


@dataclass(frozen=True, kw_only=True)
class Geometric(GraphFamily):
    """Random points in a square, kept a minimum distance apart and joined when they are close.

    The square has area n, so lengths are in units of the mean spacing. Nodes are numbered at random.
    The graph need not be connected.
    """

    n: int = node_count(100)
    degree: float = option(6.0, help="Rough mean degree, away from the border.", minimum=2, maximum=1000)
    # Random darts jam near 0.83, and take ever longer to place on the way there.
    separation: float = option(
        0.7, help="Least distance between points, at one point per unit area.", minimum=0.01, maximum=0.75
    )

    def reach(self) -> float:
        """The longest edge, R. A point has about πR² - 1 + S others that near.

        S = (1 - η)³ / (1 + η) is the compressibility of hard discs that cover a share η of the plane.
        """
        covered = math.pi * self.separation**2 / 4
        return math.sqrt((self.degree + 1 - (1 - covered) ** 3 / (1 + covered)) / math.pi)

    def size(self) -> tuple[int, int]:
        return self.n, round(self.n * min(self.degree, self.n - 1) / 2)

    def growth(self) -> Growth:
        """A ball's points carry disjoint discs of radius s/2, inside one of radius (r - 1)·R + s/2 < r·R."""
        return Growth(2.0, (2 * self.reach() / self.separation) ** 2)

    def build(self, rng: np.random.Generator) -> Graph:
        from scipy.spatial import KDTree

        points = self._points(rng).take(rng.permutation(self.n), axis=0)
        pairs = KDTree(points, balanced_tree=False).query_pairs(self.reach(), output_type="ndarray")
        # Sorted, so that a seed's model does not depend on how the tree was walked.
        keys = np.sort(pairs[:, 0] * self.n + pairs[:, 1])
        return Graph(self.n, np.stack(np.divmod(keys, self.n), axis=1), self.growth(), positions=points)

    def _points(self, rng: np.random.Generator) -> Floats:
        from mapbench.kernels.structure.dart_throwing import place_darts

        side = math.sqrt(self.n)
        points, previous, placed = np.empty((self.n, 2)), np.empty(self.n, np.int32), 0
        last_in_cell = np.full((int(side) + 3, int(side) + 3), -1, np.int32)
        while placed < self.n:
            darts = side * rng.random((min(4 * self.n, _DARTS_AT_ONCE), 2))
            placed = place_darts(darts, self.separation, points, placed, last_in_cell, previous)
        return points
