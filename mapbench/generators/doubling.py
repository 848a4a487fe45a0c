"""Random graphs with a chosen doubling dimension."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mapbench.generators.base import GraphFamily, node_count
from mapbench.graphs import Graph, Growth
from mapbench.model.arrays import Ints
from mapbench.options import option


@dataclass(frozen=True, kw_only=True)
class Doubling(GraphFamily):
    """A random connected graph of any doubling dimension, whole or not.

    It is a random, discrete form of Laakso's spaces: parallel paths ("tracks") with rungs between them.
    Column c = 1, 2, ... has scale k if 2^k is the largest power of two in c. Its rungs pair off tracks at
    random within aligned groups of about 2^((k+1)(ρ-1)), and so join the groups of the scale below.
    Every second column of a scale keeps only a random half of its rungs. Within r steps a walk thus reaches
    about r columns of about r^(ρ-1) tracks, wherever it starts. Nodes are numbered at random.
    """

    n: int = node_count(100)
    dimension: float = option(1.5, help="Balls grow as r to this power.", minimum=1, maximum=6)

    def size(self) -> tuple[int, int]:
        scales = self._scale_of_each_bit()
        rungs = sum(3 * self.n >> (scale + 4) for scale in scales)
        return self.n, self.n - 2 ** len(scales) + rungs

    def growth(self) -> Growth:
        """With r <= 2^k < 2r, columns of scale below k keep a walk in a group of at most (2r)^(ρ-1) tracks.

        The walk meets at most one column of a higher scale, which opens fewer than 2^⌈ρ-1⌉ more groups.
        Two such columns are at least r apart, so the stretches reached beyond them total at most 2r columns.
        """
        return Growth(self.dimension, 2 ** (self.dimension + math.ceil(self.dimension - 1)))

    def build(self, rng: np.random.Generator) -> Graph:
        scales = self._scale_of_each_bit()
        # Until they are renumbered, nodes run column by column, and the last column may be short.
        tracks, nodes = 2 ** len(scales), np.arange(self.n, dtype=np.int32)
        along = np.stack([nodes[: self.n - tracks], nodes[tracks:]], axis=1)
        edges = np.vstack([along, *self._rungs(scales, rng)])
        numbers = rng.permutation(nodes)
        positions = np.empty((self.n, 2))
        positions[numbers] = np.stack(np.divmod(nodes, tracks), axis=1)
        return Graph(self.n, numbers[edges], self.growth(), positions=positions)

    def _scale_of_each_bit(self) -> list[int]:
        """The scale whose rungs flip each bit of a track's number, for as many bits as n nodes can link."""
        bits_per_scale = Fraction(str(self.dimension)) - 1
        scales: list[int] = []
        while bits_per_scale:
            bits = len(scales) + 1
            scale = math.ceil(bits / bits_per_scale) - 1
            if bits + scale >= self.n.bit_length():
                break
            scales.append(scale)
        return scales

    def _rungs(self, scales: list[int], rng: np.random.Generator) -> Iterator[Ints]:
        tracks = 2 ** len(scales)
        for bit, scale in enumerate(scales):
            columns = np.arange(2**scale - 1, self.n // tracks, 2 ** (scale + 1), dtype=np.int32)
            group_size = 2 ** sum(other <= scale for other in scales)
            lower = np.flatnonzero(np.arange(tracks) & (1 << bit) == 0).astype(np.int32)
            ends = np.add.outer(columns * tracks, lower).reshape(-1, group_size // 2)
            # One mask for a whole group carries each smaller group onto another. A free matching would
            # scatter it, and balls would outgrow the dimension.
            masks = rng.integers(1 << bit, 2 << bit, (len(ends), 1), np.int32)
            rungs = np.stack([ends, ends ^ masks], axis=-1).reshape(len(columns), -1, 2)
            kept = rng.random(rungs.shape[:2]) < 0.5
            kept[::2] = True
            yield rungs[kept]
