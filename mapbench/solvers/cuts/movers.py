"""Single expansion and swap moves, on one network that all of them share."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from mapbench.kernels.cuts import move_networks as moves
from mapbench.kernels.cuts.max_flow import maximise_flow
from mapbench.kernels.cuts.move_space import move_space, region
from mapbench.kernels.cuts.network import SOURCE, network_for
from mapbench.model.arrays import Floats, Ints
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.run import Run
from mapbench.spare_memory import affordable

_KEPT_FLOW_BYTES = 2**29
_FIRST_WORK = 200_000
# A region grown from more than this share of the variables costs about as much as all of them.
_LOCAL_SHARE = 0.25


class Mover(ABC):
    """Improves feasible `labels` in place."""

    def __init__(self, run: Run, labels: Ints) -> None:
        graph = run.graph
        self.run, self.labels = run, labels
        self.num_labels = int(graph.cardinalities[graph.scope].max())
        self.ceiling = math.inf
        self.cuts = 0
        self._network = network_for(graph.num_variables, graph.scope)
        self._space = move_space(graph, self._network, labels)
        self._no_shares = np.zeros(graph.num_factors)
        self._moves = 0
        self._changed_at = np.zeros(graph.num_variables, np.int64)

    @abstractmethod
    def cycle(self) -> Iterator[float]:
        """Make each move that could help, and yield what it gained."""

    def rescale(self, cost: float) -> None:
        """Fit the grid that costs are rounded to around the current cost. Every move is then due again."""
        self.ceiling = math.ldexp(2.0, math.frexp(cost)[1])
        self._moves += 1
        self._changed_at.fill(self._moves)

    def adopt(self, labels: Ints) -> None:
        """Go on from other labels that cost no more. Only the moves that they bear on are due again."""
        changed = np.flatnonzero(labels != self.labels)
        self._moves += 1
        self._changed_at[changed] = self._moves
        for held in (self.labels, self._space.variables["zero"], self._space.variables["one"]):
            held[changed] = labels[changed]

    def _cut(
        self, alpha: int, beta: int, members: Ints, edges: Ints, shares: Floats | None
    ) -> tuple[float, Ints | None]:
        """Make a move on a region, and return its gain.

        If the cut reaches the rim, nothing moves, and its source side is returned as well.
        """
        graph, network, space, labels = self.run.graph, self._network, self._space, self.labels
        keep_flow, shares = shares is not None, self._no_shares if shares is None else shares
        moves.load_variables(graph, network, space, members, alpha, beta, self.ceiling)
        moves.load_edges(graph.tables, network, space, edges, labels, shares, self.ceiling)
        if alpha == moves.EXPAND and len(edges) < graph.num_factors:
            moves.neutralise_rim(network, space, members)
        if not maximise_flow(network, members, self.run.slices(_FIRST_WORK)):
            raise OutOfTime
        self.cuts += 1
        gain, escapes = moves.cut_gain(network, space, members, labels)
        escaped = np.flatnonzero(network.tree == SOURCE) if escapes else None
        self._moves += 1
        moves.unload_edges(network, space, edges, shares, keep_flow)
        take_cut = gain > 0 and not escapes
        moves.unload_variables(network, space, members, labels, take_cut, self._changed_at, self._moves)
        return gain, escaped


class Expander(Mover):
    """Keeps each label's flow, and on its next turn looks only around the variables that have changed.

    After a move no variable is left with an excess, and only a change beside it can give it one. So
    a cut of a region around the changes that stays clear of the rim is a cut of the whole graph.
    """

    def __init__(self, run: Run, labels: Ints) -> None:
        super().__init__(run, labels)
        edges = run.graph.num_factors
        kept = affordable(min(8 * edges * self.num_labels, _KEPT_FLOW_BYTES), share=0.25)
        self._shares = np.zeros((int(kept // (8 * edges)), edges))
        self._everything = np.arange(len(labels), dtype=np.uint32), np.arange(edges, dtype=np.uint32)
        self._tried_at = [0] * self.num_labels
        self.order = list(range(self.num_labels))

    def cycle(self) -> Iterator[float]:
        for label in self.order:
            changed = self._changed_at > self._tried_at[label]
            if changed.any():
                yield self._expand(label, changed)
                self._tried_at[label] = self._moves

    def _expand(self, label: int, changed: Ints) -> float:
        shares = self._shares[label] if label < len(self._shares) else None
        limit = _LOCAL_SHARE * len(changed)
        if shares is not None and np.count_nonzero(changed) <= limit:
            seeds, radius = np.flatnonzero(changed), 1
            while len(seeds) <= limit:
                members, edges = region(self._network, self._space, seeds, radius)
                gain, escaped = self._cut(moves.EXPAND, label, members, edges, shares)
                if escaped is None:
                    return gain
                seeds, radius = escaped, 2 * radius
        return self._cut(moves.EXPAND, label, *self._everything, shares)[0]


class Swapper(Mover):
    """Looks only at the variables with either label, and skips a pair if nothing has changed since."""

    def __init__(self, run: Run, labels: Ints) -> None:
        super().__init__(run, labels)
        self._tried_at: dict[tuple[int, int], int] = {}

    def cycle(self) -> Iterator[float]:
        last_change = int(self._changed_at.max())
        for pair in itertools.combinations(range(self.num_labels), 2):
            if self._tried_at.get(pair, 0) >= last_change:
                continue
            gain = 0.0
            seeds = np.flatnonzero((self.labels == pair[0]) | (self.labels == pair[1]))
            if len(seeds):
                gain, _ = self._cut(*pair, *region(self._network, self._space, seeds, 0), None)
            self._tried_at[pair] = self._moves
            if gain > 0:
                last_change = self._moves
            yield gain
