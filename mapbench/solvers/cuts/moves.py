"""Local search whose every step is a minimum cut.

Boykov, Veksler and Zabih, "Fast Approximate Energy Minimization via Graph Cuts" (2001).
"""

import math
from dataclasses import dataclass
from typing import ClassVar

from mapbench.kernels.cuts.metric import first_violation
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.reduction.propagation import UNTIMED
from mapbench.options import option
from mapbench.result import StopReason
from mapbench.runtime.memory import require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.cuts.descent import descend, starting_labels
from mapbench.solvers.cuts.movers import Expander, Mover, Swapper
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class _Moves(Solver):
    mover: ClassVar[type[Mover]]

    max_cycles: int | None = option(
        None, help="Passes over all moves; None to go on until none helps.", minimum=1
    )

    def search(self, run: Run) -> StopReason:
        run.require_pairwise(self.name)
        require_room(self.name, run.graph)
        labels, cost = starting_labels(run, self.mover)
        if run.graph.num_factors == 0 or run.gap_closed:
            return StopReason.COMPLETED
        if run.out_of_time:
            return StopReason.TIME_LIMIT
        if cost == math.inf:
            return StopReason.CONVERGED
        return descend(self.mover(run, labels), cost, self.max_cycles)


@dataclass(frozen=True, kw_only=True)
class Expansion(_Moves):
    """Let any set of variables take the label α at once, for each α in turn.

    Each move is the best one if every table has T(a, b) + T(α, α) ≤ T(a, α) + T(α, b), as a metric does.
    """

    name = "expansion"
    mover = Expander


@dataclass(frozen=True, kw_only=True)
class Swap(_Moves):
    """Let the variables labelled α or β choose again between the two, for each pair in turn.

    Each move is the best one if every table has T(α, α) + T(β, β) ≤ T(α, β) + T(β, α), as a semi-metric does.
    """

    name = "swap"
    mover = Swapper


def expansion_applies(graph: FactorGraph) -> bool:
    """Whether every expansion is exact."""
    return graph.is_pairwise and first_violation(graph, False, UNTIMED) is None


def swap_applies(graph: FactorGraph) -> bool:
    """Whether every swap is exact."""
    return graph.is_pairwise and first_violation(graph, True, UNTIMED) is None
