"""Dead-end elimination: remove a label when another is never worse, whatever the neighbours choose.

Goldstein, "Efficient rotamer elimination applied to protein side-chains and related spin glasses" (1994).
"""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints

_STAND_INS = 3
"""Only a variable's most promising labels are tried, which keeps the work linear in its tables."""


class Dominance(NamedTuple):
    alive: Ints
    """Per entry of the graph's unary costs."""
    removed: Ints
    """(labels, 3): variable, label and stand-in, in the order of removal."""
    promise: Floats


def dominance_for(graph: FactorGraph) -> Dominance:
    labels = len(graph.unary)
    most = graph.cardinalities.max(initial=0)
    return Dominance(np.ones(labels, bool), np.empty((labels, 3), np.int64), np.empty(most))


@inlined
def _extreme(
    graph: FactorGraph, alive: Ints, factor: int, variable: int, label: int, other: int, caution: float
) -> float:
    """The most that `other` can cost above `label` in this factor; with other = -1, minus the least that
    `label` can cost. Beyond pairs, the neighbours' removed labels count too, which is the safe side."""
    scope = graph.scope[graph.scope_start[factor] : graph.scope_start[factor + 1]]
    before, after, neighbour, passed = 1, 1, variable, False
    for member in scope:
        if member == variable:
            passed = True
        else:
            neighbour = member
            before, after = (
                (before, after * graph.cardinalities[member])
                if passed
                else (before * graph.cardinalities[member], after)
            )
    table, size = graph.tables[graph.table_offset[factor] :], graph.cardinalities[variable]
    live, worst = alive[graph.unary_start[neighbour] :], -np.inf
    for outer in range(before):
        for inner in range(after):
            if len(scope) > 2 or live[outer + inner]:
                own = table[(outer * size + label) * after + inner]
                theirs = table[(outer * size + other) * after + inner] if other >= 0 else 0.0
                # Where the label is forbidden, no feasible assignment needs a stand-in.
                worst = max(worst, caution * theirs - own) if own < np.inf else worst
    return graph.weight[factor] * worst


@kernel
def remove_dominated(
    graph: FactorGraph,
    incidence: Incidence,
    state: Dominance,
    integer: bool,
    caution: float,
    variable: int,
    count: int,
    work: int,
) -> tuple[int, int]:
    """Visit the variables from `variable` on. Returns where to resume, and the length of `state.removed`.

    A stand-in's costs count `caution` times, for tables that are themselves rounded.
    """
    while variable < len(graph.cardinalities) and work > 0:
        first, size = graph.unary_start[variable], graph.cardinalities[variable]
        alive, unary = state.alive[first : first + size], graph.unary[first : first + size]
        factors = incidence.factors[incidence.start[variable] : incidence.start[variable + 1]]
        work -= 8 * size * size * (1 + len(factors))
        for label in range(size):
            state.promise[label] = unary[label] if alive[label] else np.inf
            for factor in factors[: len(factors) * (alive[label] and size > _STAND_INS)]:
                state.promise[label] -= _extreme(
                    graph, state.alive, factor, variable, signed(label), signed(-1), caution
                )
        for _ in range(_STAND_INS):
            other = 0
            for label in range(size):
                other = label if state.promise[label] < state.promise[other] else other
            is_usable, state.promise[other] = alive[other] and state.promise[other] < np.inf, np.inf
            for label in range(size if is_usable else 0):
                if label == other or not alive[label] or unary[label] == np.inf:
                    continue
                extra = caution * unary[other] - unary[label]
                losses, savings = max(extra, 0.0), max(-extra, 0.0)
                for factor in factors:
                    extra = _extreme(
                        graph, state.alive, factor, variable, signed(label), signed(other), caution
                    )
                    losses, savings = losses + max(extra, 0.0), savings + max(-extra, 0.0)
                margin = 1.0 if integer and losses < 2.0**52 else 1 + 1e-12
                if savings >= margin * losses and losses < np.inf:
                    alive[label] = False
                    state.removed[count, 0], state.removed[count, 1], state.removed[count, 2] = (
                        variable,
                        label,
                        other,
                    )
                    count += 1
        variable += 1
    return variable, count
