"""Hybrid best-first search: dive from the open node of lowest bound, and leave open what the dive skips.

See Allouche, de Givry, Katsirelos, Schiex and Zytnicki, 2015.
"""

import heapq
import math
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from mapbench.certificates.certificate import Step
from mapbench.kernels.factor_graph import FactorGraph, table_sizes
from mapbench.kernels.labels.depth_first import ENDED, FOUND, FULL, PAUSED, search
from mapbench.kernels.labels.integer_lanes import aligned
from mapbench.kernels.labels.region_layout import fill, gather, region_for
from mapbench.kernels.labels.workspace import CAPS, room_for, workspace_for
from mapbench.model.arrays import Ints, ranges_of
from mapbench.runtime.memory import bytes_needed, require_room
from mapbench.solvers.run import Run

NAME = "branch-and-bound"

_HALVED = 6
_GRAIN = 0.01
"""Of the ceiling, for each variable."""
_DIVE, _DIVES = 300, 200
"""The least work of a dive for each label of the state, which outweighs going back to an open node; and
how many dives it takes to multiply the work by e, so that open nodes grow only with its logarithm."""
_FIRST_SLICE, _FIRST_DEPTH = 500_000, 3
_MOST_MOVES, _MOST_REPLAYED, _MOST_HELD = 1 << 23, 2e10, 1 << 25
"""Of a proof for the checker: its moves, the entries that they read, and the costs along one branch."""


class Arithmetic(NamedTuple):
    """Costs are multiplied by `scale`, and rounded down to whole units of 2^-bits."""

    kind: Any
    bits: int
    scale: float

    @classmethod
    def reaching(cls, ceiling: float, run: Run) -> "Arithmetic":
        if run.is_exact(ceiling):
            return cls(np.int32 if ceiling <= CAPS[np.int32] / 4 else np.int64, 0, 1.0)
        bits = min(53 - math.frexp(ceiling)[1], 1000)
        # A little less, so that no entry is above the model's own, which the graph has rounded.
        return cls(np.int64, bits, math.ldexp(1 - run.rounding, bits))


class _Open(NamedTuple):
    bound: int
    height: int
    """Minus its depth, so that the deepest of equals goes first."""
    ticket: int
    path: np.ndarray
    is_second: bool


class BestFirst:
    """One search of the run's graph, for labels that cost less than a ceiling."""

    def __init__(self, run: Run, ceiling: float) -> None:
        graph, self.run, self.arithmetic = run.graph, run, Arithmetic.reaching(ceiling, run)
        kind, _, scale = self.arithmetic
        room, self.first_ceiling = room_for(graph, kind), ceiling
        stored = np.dtype(kind).itemsize * (room.tables + (6 + _FIRST_DEPTH) * room.state) + 32 * room.tuples
        run.details["bytes"] = bytes_needed(NAME, graph) + stored
        require_room(NAME, graph, needed=run.details["bytes"])
        self._space = space = workspace_for(room, kind, _FIRST_DEPTH)
        self._status = status = space.status[0]
        self._order, region = _heaviest_first(graph, ceiling), region_for(graph.num_variables, room)
        status["variables"], status["wanted"] = len(self._order), CAPS[kind]
        space.variables["origin"][: len(self._order)] = self._order
        region.position[self._order] = np.arange(len(self._order))
        is_gathered = gather(graph, run.incidence, space, region, run.initial_labels(), math.inf) >= 0
        if not (is_gathered and fill(graph, space, region, math.inf, scale)):
            raise AssertionError("the graph does not fit the room that was measured for it")
        self.lower_ceiling(ceiling)
        status["discrepancies"], status["halved"] = 1 << 62, _HALVED
        status["grain"] = _GRAIN * status["wanted"] / len(self._order)
        self._open: list[_Open] = []
        self._tickets, self._lowest, self.is_over = count(), 0, False
        self._mean_table = table_sizes(graph).mean()
        status["is_logging"] = run.wants_proof and self._mean_table * graph.num_factors <= _MOST_MOVES
        self._opening = self._rounded_problem() if status["is_logging"] else {}

    @property
    def bound(self) -> float:
        return math.ldexp(min(self._lowest, int(self._status["wanted"])), -self.arithmetic.bits)

    @property
    def nodes(self) -> int:
        return int(self._status["node"])

    def lower_ceiling(self, ceiling: float) -> None:
        units = math.ceil(math.ldexp(ceiling, self.arithmetic.bits))
        self._status["wanted"] = min(self._status["wanted"], units)

    def dive(self) -> Iterator[Ints]:
        """Yield ever cheaper labels. The first dive ends with the root, so that its bound comes at once."""
        status, outcome = self._status, None
        work = max(_DIVE * status["labels"], status["work"] // _DIVES) if self.nodes else 1
        status["pause_at"] = status["work"] + work
        for budget in self.run.slices(_FIRST_SLICE):
            outcome = search(self._space, status["work"] + budget)
            if outcome == FOUND:
                labels = np.zeros(self.run.graph.num_variables, np.int32)
                labels[self._order] = self._space.variables["best"][: len(self._order)]
                yield labels
            elif outcome == FULL:
                self._grow()
            elif outcome in (PAUSED, ENDED):
                self._leave_open(self._space.choices[: max(0, status["depth"])].copy())
                self._take_lowest()
                return

    def proof(self) -> list[list[Step]] | None:
        """Of `bound`, after a dive; or None once it is too long to check."""
        status, space = self._status, self._space
        if not status["is_logging"]:
            return None
        nodes = space.nodes[: status["noted"]]
        branches = {name: nodes[name][1:] for name in ("variable", "low", "high")}
        branches |= {"parent": nodes["parent"][1:], "second": nodes["is_second"][1:].view(np.int8)}
        branches |= {"fresh": nodes["is_fresh"][1:].view(np.int8), "ceiling": nodes["ceiling"]}
        moves = {"moves": space.log[: status["logged"]], "move_start": nodes["start"]}
        return [[{"step": "search", **self._opening, **branches, **moves}]]

    def _leave_open(self, path: np.ndarray) -> None:
        """The branch that was about to be taken, and every second branch above it."""
        floor, bounds, seconds = self._status["floor"], path["proven"].tolist(), path["is_second"].tolist()
        branches = [(depth, True) for depth in range(floor, len(path)) if not seconds[depth]]
        for depth, is_second in branches + [(len(path) - 1, last) for last in seconds[-1:]]:
            heapq.heappush(self._open, _Open(bounds[depth], -1 - depth, next(self._tickets), path, is_second))

    def _take_lowest(self) -> None:
        status, choices = self._status, self._space.choices
        self.is_over = not self._open or self._open[0].bound >= status["wanted"]
        if self.is_over:
            self._lowest = int(status["wanted"])
            return
        self._lowest, height, _, path, is_second = heapq.heappop(self._open)
        status["depth"] = status["floor"] = depth = -height
        status["applied"], choices[:depth] = 0, path[:depth]
        choices["is_second"][depth - 1] = is_second

    def _grow(self) -> None:
        status, space, graph = self._status, self._space, self.run.graph
        held = status["deepest"] * 2 * status["labels"]
        replayed = status["logged"] * self._mean_table + status["noted"] * status["labels"]
        if status["logged"] > _MOST_MOVES or replayed > _MOST_REPLAYED or held > _MOST_HELD:
            status["is_logging"] = False
        needs = {
            "trail": status["trail"] + status["length"],
            "saved": status["saved"] + status["variables"] + status["factors"],
            "choices": status["depth"] + 1,
            "log": status["is_logging"] * (status["logged"] + 2 * status["factors"]),
            "nodes": status["is_logging"] * (status["noted"] + 1),
        }
        for name, needed in needs.items():
            if needed > len(old := getattr(space, name)):
                require_room(NAME, graph, needed=2.0 * needed * old.itemsize)
                new = (aligned if name == "trail" else np.zeros)(2 * needed, old.dtype)
                new[: len(old)] = old
                self._space = self._space._replace(**{name: new})

    def _rounded_problem(self) -> Step:
        """As `fill` has it, in the checker's terms, which leave out the variables without a choice."""
        graph, (kind, bits, scale) = self.run.graph, self.arithmetic
        sizes, is_free = table_sizes(graph), graph.cardinalities > 1
        unary = graph.unary[np.repeat(is_free, graph.cardinalities)]
        with np.errstate(over="ignore"):
            tables = np.repeat(graph.weight, sizes) * graph.tables[ranges_of(graph.table_offset, sizes)]
            costs = np.minimum(np.append(tables, unary) * scale, CAPS[kind]).astype(kind)
        order, factors = (np.cumsum(is_free) - 1)[self._order], self._space.factors["origin"]
        return {"bits": bits, "costs": costs, "order": order, "factors": factors[: graph.num_factors].copy()}


def _heaviest_first(graph: FactorGraph, ceiling: float) -> Ints:
    """The variables with a choice, by the mean costs of their factors. Costs flow toward the first."""
    sizes, sums = table_sizes(graph), np.zeros(len(graph.tables) + 1)
    np.minimum(graph.tables, ceiling, out=sums[1:])
    np.cumsum(sums, out=sums)
    means = (sums[graph.table_offset + sizes] - sums[graph.table_offset]) / sizes
    means = np.minimum(graph.weight * means, ceiling)
    weights = np.bincount(graph.scope, np.repeat(means, np.diff(graph.scope_start)), graph.num_variables)
    order = np.argsort(-weights, kind="stable")
    return order[graph.cardinalities[order] > 1]
