"""Random regular graphs: the control that has no geometry."""

from dataclasses import dataclass

import numpy as np

from mapbench.errors import OptionError
from mapbench.generators.base import GraphFamily, node_count
from mapbench.graphs import Graph
from mapbench.model.arrays import Ints
from mapbench.options import option


@dataclass(frozen=True, kw_only=True)
class ExpanderGraph(GraphFamily):
    """A random connected regular graph, whose balls grow exponentially.

    It is a union of random cycles through all nodes, and a random perfect matching if the degree is odd.
    """

    n: int = node_count(100, "Number of nodes: at least twice the degree, and even if the degree is odd.")
    degree: int = option(4, help="Neighbours of each node.", minimum=3, maximum=32)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n < 2 * self.degree:
            raise OptionError(f"n must be at least twice the degree, {2 * self.degree}, not {self.n}")
        if self.n * self.degree % 2:
            raise OptionError(f"n must be even when the degree is odd, not {self.n}")

    def size(self) -> tuple[int, int]:
        return self.n, self.n * self.degree // 2

    def growth(self) -> None:
        """No polynomial bounds the balls at every size."""

    def build(self, rng: np.random.Generator) -> Graph:
        neighbours, layers = np.empty((self.n, self.degree), np.int32), []
        for used in range(0, self.degree, 2):
            tour = _tour_avoiding(neighbours[:, :used], rng)
            if used + 1 == self.degree:
                layers.append(tour.reshape(-1, 2))
            else:
                neighbours[tour, used], neighbours[tour, used + 1] = np.roll(tour, -1), np.roll(tour, 1)
                layers.append(np.stack([tour, np.roll(tour, -1)], axis=1))
        return Graph(self.n, np.vstack(layers))


def _tour_avoiding(taken: Ints, rng: np.random.Generator) -> Ints:
    """A random cyclic order of all nodes in which no v is next to one of `taken[v]`.

    Each clash is undone by reversing a stretch of the tour. As in the proof of Ore's theorem, a stretch
    that makes no new clash exists while fewer than half of the nodes are taken.
    """
    tour = rng.permutation(len(taken)).astype(np.int32)
    following = np.roll(tour, -1)
    clashes = (taken[tour] == following[:, None]).any(axis=1)
    for first, second in zip(tour[clashes], following[clashes], strict=True):
        tour = np.roll(tour, -int(np.argmax(tour == first)))
        if tour[-1] == second:
            tour[1:] = tour[:0:-1]
        if tour[1] == second:
            blocked = np.isin(tour[2:-1], taken[first]) | np.isin(tour[3:], taken[second])
            end = 2 + rng.choice(np.flatnonzero(~blocked))
            tour[1 : end + 1] = tour[end:0:-1]
    return tour
