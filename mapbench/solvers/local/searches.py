"""The solvers `vns` and `packing`, which take rounds of the searches of those names."""

import math
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain
from typing import Any

from mapbench.options import option
from mapbench.result import StopReason
from mapbench.runtime.memory import require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.local import packing, vns
from mapbench.solvers.run import Run

_PATIENCE = 10
"""A search that has stagnated this many times as long as it took to find its best is over."""
_MOST_IDLE_ROUNDS = 30_000
_SEARCHES = {"packing": packing.rounds, "vns": vns.rounds}


def _rounds_option() -> Any:
    return option(None, help="Stop after this many. Default: after long stagnation.", minimum=1)


@dataclass(frozen=True, kw_only=True)
class Vns(Solver):
    """Variable neighbourhood search: branch and bound around conflicts, and between pairs of results.

    On a packing model it takes turns with `packing`.
    """

    name = "vns"

    rounds: int | None = _rounds_option()

    def search(self, run: Run) -> StopReason:
        require_room(self.name, run.graph)
        return _take_rounds(run, ["packing", "vns"] if packing.applies(run.graph) else ["vns"], self.rounds)


@dataclass(frozen=True, kw_only=True)
class Packing(Solver):
    """For independent sets and other packings: annealing by ejection chains. Other models go to `vns`."""

    name = "packing"

    rounds: int | None = _rounds_option()

    def search(self, run: Run) -> StopReason:
        require_room(self.name, run.graph)
        return _take_rounds(run, ["packing" if packing.applies(run.graph) else "vns"], self.rounds)


def _take_rounds(run: Run, names: list[str], limit: int | None) -> StopReason:
    if run.graph.num_factors == 0:
        return run.solve_without_factors()
    run.details |= {"searches": names, "rounds": 0}
    with ExitStack() as stack:
        # Closing a search makes it offer what it holds.
        searches = [stack.enter_context(closing(_SEARCHES[name](run))) for name in names]
        least_idle = min(_MOST_IDLE_ROUNDS, 2 + len(run.graph.unary) ** 2 // 300)
        best, found = math.inf, 0
        for done, _ in enumerate(chain.from_iterable(zip(*searches, strict=False)), 1):
            run.details["rounds"] = done
            if run.best_cost < best:
                best, found = run.best_cost, done
            if run.gap_closed:
                return StopReason.COMPLETED
            if done == limit:
                return StopReason.ITERATION_LIMIT
            if limit is None and done - found > max(least_idle, _PATIENCE * found):
                return StopReason.CONVERGED
    run.offer(run.initial_labels())
    return StopReason.TIME_LIMIT
