"""Lower bounds from messages."""

from mapbench.kernels.dual_bound import dual_bound
from mapbench.kernels.factor_graph import FactorGraph, table_sizes
from mapbench.model.arrays import Floats
from mapbench.result import BoundSource
from mapbench.solvers.run import Run

_ENTRIES_PER_SECOND = 1e8


def report_dual_bound(run: Run, graph: FactorGraph, messages: Floats) -> None:
    """This reads every entry of every factor in one go, so it is left out when the time would not allow."""
    if table_sizes(graph).sum() <= _ENTRIES_PER_SECOND * run.seconds_left:
        run.raise_bound(dual_bound(graph, messages), BoundSource.DUAL, rounding=0.0)
