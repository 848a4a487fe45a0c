"""Fusion moves: the best mixture of two assignments that roof duality can find.

Lempitsky, Rother, Roth and Blake, "Fusion Moves for Markov Random Field Optimization" (2010).
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from mapbench.errors import InputError, UnsupportedModelError
from mapbench.kernels.factor_graph import FactorGraph, total_cost
from mapbench.kernels.normal_form import normal_form
from mapbench.kernels.reduction.propagation import UNTIMED
from mapbench.model import Model
from mapbench.model.arrays import Ints
from mapbench.runtime.interrupts import interruptible
from mapbench.runtime.memory import require_room
from mapbench.solvers.cuts.binary import non_binary_factor, with_edges
from mapbench.solvers.cuts.cut import Cut
from mapbench.solvers.cuts.qpbo import UNDECIDED, decided_labels, double_cover


@interruptible
def fuse(model: Model, first: ArrayLike, second: ArrayLike) -> Ints:
    """An assignment of a pairwise model that takes each label from `first` or `second`.

    Its energy is no higher than either's. Evidence overrides the labels of both.
    """
    if not isinstance(model, Model):
        raise InputError(f"fuse takes a Model, not a {type(model).__name__}; mapbench.read loads files")
    model.require_no_constraints("fuse", "auto and loc improve a start")
    parents = [np.where(model.observed < 0, model.check_assignment(labels), 0) for labels in (first, second)]
    graph = normal_form(model).graph
    if not graph.is_pairwise:
        factor = model.describe_factor(int(graph.origin[non_binary_factor(graph)]))
        raise UnsupportedModelError(
            f"fuse takes pairwise models, but {factor} has more than two variables; "
            "loc improves a start of any arity"
        )
    require_room("fuse", graph)
    # The model's own sum has the last word, since it rounds differently from the graph's.
    candidates = [fuse_labels(graph, parents[0], parents[1]), *parents]
    return min(
        (np.maximum(labels, model.observed, dtype=np.int64) for labels in candidates), key=model.energy
    )


def fuse_labels(graph: FactorGraph, first: Ints, second: Ints, budgets: Iterable[int] | None = None) -> Ints:
    """Fresh int32 labels for a pairwise graph that cost no more than `first` or `second`.

    With `run.slices()` as the budgets, a time-out gives the cheaper of the two.
    """
    parents = [np.array(labels, np.int32) for labels in (first, second)]
    differing = np.flatnonzero(parents[0] != parents[1])
    if len(differing) == 0:
        return parents[0]
    choices = np.stack(parents, axis=1)
    cut = Cut(double_cover(_choice_graph(graph, choices, differing)))
    decided = decided_labels(cut, UNTIMED if budgets is None else budgets)
    children = []
    if decided is not None:
        undecided = decided == UNDECIDED
        for rest in range(2 if undecided.any() else 1):
            children.append(parents[0].copy())
            children[-1][differing] = choices[differing, np.where(undecided, rest, decided)]
    return min(children + parents, key=lambda labels: total_cost(graph, labels))


def _choice_graph(graph: FactorGraph, choices: Ints, differing: Ints) -> FactorGraph:
    """A binary graph over the differing variables, in which label i stands for `choices[v, i]`."""
    count = len(differing)
    index = np.full(graph.num_variables, -1, np.int32)
    index[differing] = np.arange(count)
    free = (index >= 0)[graph.scope].reshape(-1, 2)
    edges = np.flatnonzero(free[:, 0] | free[:, 1])
    ends, free = graph.scope.reshape(-1, 2)[edges], free[edges]
    rows = choices[ends[:, 0]] * graph.cardinalities[ends[:, 1], None].astype(np.int64)
    entries = (graph.table_offset[edges, None] + rows)[:, :, None] + choices[ends[:, 1], None, :]
    tables = graph.weight[edges, None, None] * graph.tables[entries]
    unary = graph.unary[graph.unary_start[differing, None] + choices[differing]]
    for end, costs in enumerate((tables[:, :, 0], tables[:, 0, :])):
        alone = ~free[:, 1 - end]
        for label in range(2):
            unary[:, label] += np.bincount(index[ends[alone, end]], costs[alone, label], count)
    variables = graph._replace(
        cardinalities=np.full(count, 2, np.int32),
        unary_start=np.arange(0, 2 * count + 1, 2),
        unary=unary.ravel(),
    )
    inner = free[:, 0] & free[:, 1]
    return with_edges(variables, index[ends[inner]], tables[inner], graph.origin[edges[inner]])
