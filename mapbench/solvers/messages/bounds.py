"""Lower bounds from messages."""

import math
import sys

import numpy as np

from mapbench.kernels.dual_bound import dual_bound
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.propagation import table_sizes
from mapbench.model.arrays import Floats, partial_sums
from mapbench.result import BoundSource
from mapbench.solvers.run import Run

_ENTRIES_PER_SECOND = 1e8


def sum_rounded_down(terms: Floats) -> float:
    if terms.max(initial=0) == math.inf:
        return math.inf
    return math.fsum(partial_sums(terms)) - 8 * sys.float_info.epsilon * float(np.abs(terms).sum())


def report_dual_bound(run: Run, graph: FactorGraph, messages: Floats) -> None:
    """This reads every entry of every factor in one go, so it is left out when the time would not allow."""
    if table_sizes(graph).sum() <= _ENTRIES_PER_SECOND * run.seconds_left:
        run.raise_bound(dual_bound(graph, messages), BoundSource.DUAL)
