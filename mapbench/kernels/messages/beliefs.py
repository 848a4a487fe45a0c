"""Moving between arrays laid out like `graph.unary` and arrays laid out like messages."""

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.messages.rows import added
from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Floats, Ints


def beliefs_of(graph: FactorGraph, starts: Ints, messages: Floats) -> Floats:
    """unary_v + Σ_f messages[f, v]."""
    beliefs = graph.unary.copy()
    _collect(graph, starts, messages, beliefs)
    return beliefs


@kernel
def _collect(graph: FactorGraph, starts: Ints, messages: Floats, beliefs: Floats) -> None:
    for slot in range(len(graph.scope)):
        belief = (beliefs, graph.unary_start[graph.scope[slot]])
        added(starts[slot + 1] - starts[slot], belief, belief, 1.0, (messages, starts[slot]))


@kernel
def set_on_dead_labels(graph: FactorGraph, starts: Ints, messages: Floats, value: float) -> None:
    for slot in range(len(graph.scope)):
        for label in range(starts[slot + 1] - starts[slot]):
            if graph.unary[graph.unary_start[graph.scope[slot]] + label] == np.inf:
                messages[starts[slot] + label] = value
