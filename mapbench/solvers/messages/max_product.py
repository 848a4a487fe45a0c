"""What `bp` and `cluster-bp` share: their options, their loop and their report."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.messages.forms import Forms, cost_ceiling, forms_of
from mapbench.kernels.messages.schedules import Network, Update
from mapbench.kernels.messages.wiring import Wiring
from mapbench.kernels.reduction.propagation import arc_consistent
from mapbench.options import option
from mapbench.result import BoundSource, StopReason
from mapbench.runtime.memory import memory_option, require_messages
from mapbench.solvers.base import Solver
from mapbench.solvers.messages.passing import Passing, Schedule
from mapbench.solvers.run import Run

_LOOPY_DAMPING = 0.5
_SAMPLE = 10_000


class Setup(NamedTuple):
    network: Network
    wiring: Wiring
    is_forest: bool
    decode: Callable[[bool], None]
    """Gives the run labels and a bound from the messages. It is told whether the call is the last."""


@dataclass(frozen=True, kw_only=True)
class MaxProduct(Solver):
    schedule: Schedule = option("sequential", help="The order in which messages are updated.")
    damping: float | None = option(
        None, help="The old message's share. Default: 0 on a forest, else 0.5.", minimum=0, below=1
    )
    max_iterations: int = option(200, help="Each updates every message about once.", minimum=1)
    tolerance: float = option(1e-9, help="The relative change of a message that counts as none.", minimum=0)
    memory_mb: float | None = memory_option()

    @abstractmethod
    def set_up(self, run: Run, graph: FactorGraph, forms: Forms, update: Update) -> Setup | None:
        """For the arc-consistent `graph`; None if the time ran out. `update` does not damp."""

    def search(self, run: Run) -> StopReason:
        require_messages(self.name, run.graph, self.memory_mb)
        run.details |= {"converged": False, "iterations": 0, "residual": math.inf, "residuals": []}
        graph = arc_consistent(run.graph, run.incidence, run.slices())
        if graph is None:
            run.prove_best()
            return StopReason.COMPLETED
        forms = forms_of(graph)
        ceiling = cost_ceiling(graph, forms)
        update = Update(0.0, 2 * ceiling or 1.0, _typical_cost(graph, forms), self.tolerance)
        if (setup := self.set_up(run, graph, forms, update)) is None:
            return StopReason.TIME_LIMIT
        default_damping = 0.0 if setup.is_forest else _LOOPY_DAMPING
        damping = run.details["damping"] = default_damping if self.damping is None else self.damping
        passing = Passing(setup.network, setup.wiring, update._replace(damping=damping), self.schedule)
        next_decoding = 1
        for iteration in range(1, self.max_iterations + 1):
            if (residual := passing.iterate(run.slices)) is None:
                return StopReason.TIME_LIMIT
            converged = residual <= self.tolerance
            run.details |= {"converged": converged, "iterations": iteration, "residual": residual}
            run.details["residuals"].append(residual)
            last = converged or iteration == self.max_iterations
            if last or iteration == next_decoding:
                next_decoding += 1 + iteration // 16
                setup.decode(last)
            if run.bound > ceiling:
                run.raise_bound(math.inf, BoundSource.DUAL)
                return StopReason.COMPLETED
            if converged:
                return StopReason.CONVERGED
        return StopReason.ITERATION_LIMIT


def _typical_cost(graph: FactorGraph, forms: Forms) -> float:
    """A median, which scales with the costs and which a few huge penalties do not move."""
    factors = slice(None, None, 1 + graph.num_factors // _SAMPLE)
    unary = graph.unary[:: 1 + len(graph.unary) // _SAMPLE]
    costs = np.concatenate([unary, forms.largest_finite[factors] * graph.weight[factors]])
    costs = np.sort(costs[(costs > 0) & (costs < math.inf)])
    return float(costs[(len(costs) - 1) // 2]) if len(costs) else 1.0
