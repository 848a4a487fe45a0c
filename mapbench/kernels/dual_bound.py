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
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints, partial_sums, starts_of

_EPSILON = sys.float_info.epsilon


def message_starts(graph: FactorGraph) -> Ints:
    """The layout of messages: λ for slot s of `graph.scope` and label a is at `starts[s] + a`."""
    return starts_of(graph.cardinalities[graph.scope])


def dual_bound(graph: FactorGraph, messages: Floats, rises: Floats | None = None) -> float:
    """The bound above, less all that rounding can have added. -inf if a message is not finite.

    `rises`, zeros laid out as `graph.unary`, gets how much higher the bound is with each label fixed.
    """
    starts = message_starts(graph)
    if messages.shape != (starts[-1],):
        raise ValueError("the messages do not fit the graph")
    if not np.isfinite(messages).all():
        return -math.inf
    terms = np.empty(graph.num_variables + graph.num_factors)
    beliefs, sizes = graph.unary.copy(), np.zeros(len(graph.unary))
    rises = np.zeros(len(graph.unary)) if rises is None else rises
    _minima(graph, starts, messages, beliefs, sizes, np.zeros(64, np.int64), terms, rises)
    return sum_rounded_down(terms)


def sum_rounded_down(terms: Floats) -> float:
    if terms.max(initial=0) == math.inf:
        return math.inf
    return math.fsum(partial_sums(terms)) - 8 * _EPSILON * float(np.abs(terms).sum())


@inlined
def _factor_minimum(
    graph: FactorGraph, starts: Ints, messages: Floats, factor: int, labels: Ints, marginals: Floats
) -> float:
    """Also leaves each label's own minimum in `marginals`, laid out as `graph.unary`."""
    first, last = graph.scope_start[factor], graph.scope_start[factor + 1] - 1
    for variable in graph.scope[first : last + 1]:
        marginals[graph.unary_start[variable] : graph.unary_start[variable + 1]] = np.inf
    count, tail = graph.cardinalities[graph.scope[last]], graph.unary_start[graph.scope[last]]
    unary, by_column, message = graph.unary[tail:], marginals[tail:], messages[starts[last] :]
    slack = _EPSILON * (last - first + 3)
    lowest = np.inf
    for row in range(table_size(graph, factor) // count):
        taken, alive = 0.0, True
        for slot in range(first, last):
            value = messages[starts[slot] + labels[slot - first]]
            taken += value + slack * abs(value)
            alive &= graph.unary[graph.unary_start[graph.scope[slot]] + labels[slot - first]] < np.inf
        costs = graph.tables[graph.table_offset[factor] + row * count :]
        scale, in_row = graph.weight[factor] * (1 - slack), np.inf
        for label in range(count if alive else 0):
            if unary[label] < np.inf:
                value = scale * costs[label] - taken - (message[label] + slack * abs(message[label]))
                in_row = value if value < in_row else in_row
                by_column[label] = value if value < by_column[label] else by_column[label]
        lowest = min(lowest, in_row)
        for slot in range(first, last):
            entry = graph.unary_start[graph.scope[slot]] + labels[slot - first]
            marginals[entry] = min(marginals[entry], in_row)
        # An odometer, which ends back at all zeros.
        for slot in range(last - 1, first - 1, -1):
            labels[slot - first] += 1
            if labels[slot - first] < graph.cardinalities[graph.scope[slot]]:
                break
            labels[slot - first] = 0
    return lowest


@inlined
def _add_rises(graph: FactorGraph, variable: int, marginals: Floats, lowest: float, rises: Floats) -> None:
    for entry in range(graph.unary_start[variable], graph.unary_start[variable + 1]):
        rises[entry] += marginals[entry] - lowest if lowest < np.inf else np.inf


@kernel
def _minima(
    graph: FactorGraph,
    starts: Ints,
    messages: Floats,
    beliefs: Floats,
    sizes: Floats,
    labels: Ints,
    terms: Floats,
    rises: Floats,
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
                beliefs[entry] -= _EPSILON * sizes[entry]
                lowest = min(lowest, beliefs[entry])
        terms[variable] = lowest
        _add_rises(graph, variable, beliefs, lowest, rises)
    for factor in range(len(graph.weight)):
        lowest = _factor_minimum(graph, starts, messages, factor, labels, beliefs)
        terms[len(graph.cardinalities) + factor] = lowest
        for variable in graph.scope[graph.scope_start[factor] : graph.scope_start[factor + 1]]:
            _add_rises(graph, variable, beliefs, lowest, rises)
