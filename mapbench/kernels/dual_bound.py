"""The lower bound that any set of messages gives, however they were found.

With a finite message λ[f, v](a) for each factor f, variable v of its scope and label a,

    Σ_v min_a (unary_v(a) + Σ_f λ[f, v](a))  +  Σ_f min_x (cost_f(x) - Σ_v λ[f, v](x_v))

is at most the cost of any labels, and its maximum over λ is the value of the local-polytope LP.
Labels with an infinite unary cost are left out of every minimum.
"""

import math
import sys

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph, table_size
from mapbench.kernels.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints, partial_sums, starts_of

_EPSILON = sys.float_info.epsilon


def message_starts(graph: FactorGraph) -> Ints:
    """The layout of messages: λ for slot s of `graph.scope` and label a is at `starts[s] + a`."""
    return starts_of(graph.cardinalities[graph.scope])


def dual_bound(graph: FactorGraph, messages: Floats) -> float:
    """The bound above, less all that rounding can have added. -inf if a message is not finite."""
    starts = message_starts(graph)
    if messages.shape != (starts[-1],):
        raise ValueError("the messages do not fit the graph")
    if not np.isfinite(messages).all():
        return -math.inf
    terms = np.empty(graph.num_variables + graph.num_factors)
    beliefs, sizes = graph.unary.copy(), np.zeros(len(graph.unary))
    _minima(graph, starts, messages, beliefs, sizes, np.zeros(64, np.int64), terms)
    if terms.max(initial=0) == math.inf:
        return math.inf
    return math.fsum(partial_sums(terms)) - 8 * _EPSILON * float(np.abs(terms).sum())


@inlined
def _factor_minimum(graph: FactorGraph, starts: Ints, messages: Floats, factor: int, labels: Ints) -> float:
    first, last = graph.scope_start[factor], graph.scope_start[factor + 1] - 1
    count = graph.cardinalities[graph.scope[last]]
    unary = graph.unary[graph.unary_start[graph.scope[last]] :]
    message = messages[starts[last] :]
    slack = _EPSILON * (last - first + 3)
    lowest = np.inf
    for row in range(table_size(graph, factor) // count):
        taken, alive = 0.0, True
        for slot in range(first, last):
            value = messages[starts[slot] + labels[slot - first]]
            taken += value + slack * abs(value)
            alive &= graph.unary[graph.unary_start[graph.scope[slot]] + labels[slot - first]] < np.inf
        costs = graph.tables[graph.table_offset[factor] + row * count :]
        scale = graph.weight[factor] * (1 - slack)
        for label in range(count if alive else 0):
            if unary[label] < np.inf:
                value = message[label] + slack * abs(message[label])
                lowest = min(lowest, scale * costs[label] - taken - value)
        # An odometer, which ends back at all zeros.
        for slot in range(last - 1, first - 1, -1):
            labels[slot - first] += 1
            if labels[slot - first] < graph.cardinalities[graph.scope[slot]]:
                break
            labels[slot - first] = 0
    return lowest


@kernel
def _minima(
    graph: FactorGraph,
    starts: Ints,
    messages: Floats,
    beliefs: Floats,
    sizes: Floats,
    labels: Ints,
    terms: Floats,
) -> None:
    """Each entry is lowered by its own rounding error, so a huge one that is no minimum costs nothing."""
    for slot in range(len(graph.scope)):
        first = graph.unary_start[graph.scope[slot]]
        for label in range(starts[slot + 1] - starts[slot]):
            beliefs[first + label] += messages[starts[slot] + label]
            sizes[first + label] += abs(beliefs[first + label])
    for variable in range(len(graph.cardinalities)):
        lowest = np.inf
        for entry in range(graph.unary_start[variable], graph.unary_start[variable + 1]):
            if beliefs[entry] < np.inf:
                lowest = min(lowest, beliefs[entry] - _EPSILON * sizes[entry])
        terms[variable] = lowest
    for factor in range(len(graph.weight)):
        terms[len(graph.cardinalities) + factor] = _factor_minimum(graph, starts, messages, factor, labels)
