"""Take from one labelling each separate patch in which it beats another."""

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph, factor_cost
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Ints


def spliced(graph: FactorGraph, incidence: Incidence, old: Ints, new: Ints) -> Ints:
    """Labels as good as both: by forbidden entries first, and then by cost. A tie goes to `new`."""
    labels = new.copy()
    _splice(graph, incidence, old, labels, old != new, np.zeros(graph.num_factors, np.bool_), old.copy())
    return labels


@kernel
def _splice(
    graph: FactorGraph, incidence: Incidence, old: Ints, new: Ints, waiting: Ints, seen: Ints, patch: Ints
) -> None:
    for seed in range(len(old)):
        if not waiting[seed]:
            continue
        patch[0], waiting[seed] = seed, False
        size, done, rise, broken = 1, 0, 0.0, 0
        while done < size:
            variable = patch[done]
            done += 1
            # The index before the first stands for the variable's own cost.
            for index in range(incidence.start[variable] - 1, incidence.start[variable + 1]):
                if index < incidence.start[variable]:
                    row = graph.unary_start[variable]
                    before, after = graph.unary[row + old[variable]], graph.unary[row + new[variable]]
                else:
                    factor = incidence.factors[index]
                    if seen[factor]:
                        continue
                    seen[factor] = True
                    before, after = factor_cost(graph, factor, old), factor_cost(graph, factor, new)
                    for slot in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
                        if waiting[graph.scope[slot]]:
                            patch[size], waiting[graph.scope[slot]] = graph.scope[slot], False
                            size += 1
                broken += int(after == np.inf) - int(before == np.inf)
                rise += (after if after < np.inf else 0.0) - (before if before < np.inf else 0.0)
        if broken > 0 or (broken == 0 and rise > 0):
            for index in range(size):
                new[patch[index]] = old[patch[index]]
