"""A region of a graph, given the labels around it, laid out for branch and bound.

Everything that the search changes is in `state`, as blocks that are saved before they change:

    block 0     the lower bound
    a variable  how many labels are left; the highest cost among them; the costs, +inf where removed
    a factor    whether it is spent; for each of its variables, the costs that were moved out to it
"""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.labels.table_rows import rows_of
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Floats, Ints

VARIABLE = np.dtype(
    [(name, np.int64) for name in ("origin", "size", "row", "first", "end", "support", "best", "failures")]
    + [("doubted", np.bool_)],
    align=True,
)
"""`row` is where its costs are in the state, and `first` to `end` are its entries of `touching`."""
FACTOR = np.dtype(
    [(name, np.int64) for name in ("first", "end", "block", "length", "first_tuple", "end_tuple", "labels")]
    + [("scale", np.float64), ("stale", np.bool_)],
    align=True,
)
"""`first` to `end` are its slots. A pair of the graph has its tables read in place, and `labels` is -1.
Any other factor has a list of its allowed tuples, whose labels start at `labels`."""
SLOT = np.dtype([(name, np.int64) for name in ("variable", "factor", "moved", "rows", "stride")])
STATUS = np.dtype(
    [(name, np.int64) for name in ("variables", "factors", "length", "depth", "trail", "node", "culprit")]
    + [(name, np.int64) for name in ("work", "discrepancies")]
    + [(name, np.float64) for name in ("price", "ceiling", "step", "grain")]
    + [(name, np.bool_) for name in ("found", "complete")],
    align=True,
)
"""Only labels that cost less than `ceiling` are wanted, and each that is found lowers it to `step` below
its cost. No entry costs more than `price`. A rise in cost below `grain` is not passed on."""
CHOICE = np.dtype([(name, np.int64) for name in ("variable", "label", "trail", "discrepancies")])


class RegionProblem(NamedTuple):
    graph: FactorGraph
    """From `both_ways`."""
    incidence: Incidence
    position: Ints
    """Of each variable of the graph in the region, or -1."""
    status: np.ndarray
    variables: np.ndarray
    factors: np.ndarray
    """Each has its variables in the region's order, and they are sorted by their first."""
    slots: np.ndarray
    touching: Ints
    """Slots, by variable."""
    tuple_labels: Ints
    tuple_costs: Floats
    state: Floats
    saved_at: Ints
    """For each block, the node at which it was last saved."""
    trail: Floats
    choices: np.ndarray
    scratch: Floats


def subproblem_for(graph: FactorGraph, incidence: Incidence, max_variables: int, room: int) -> RegionProblem:
    """A workspace for regions with a state of up to `room` numbers, and as many tuples."""
    return RegionProblem(
        graph,
        incidence,
        np.full(graph.num_variables, -1, np.int32),
        np.zeros(1, STATUS),
        np.zeros(max_variables, VARIABLE),
        np.zeros(room // 5 + 1, FACTOR),
        np.zeros(room // 2 + 64, SLOT),
        np.empty(room // 2, np.int32),
        np.empty(4 * room, np.int32),
        np.empty(room),
        np.empty(room),
        np.zeros(room, np.int64),
        np.empty(8 * room + min(2 * room * max_variables, 1 << 21)),
        np.zeros(max_variables + 1, CHOICE),
        np.empty(4 * room),
    )


@kernel
def gather(problem: RegionProblem, labels: Ints, price: float) -> float:
    """Lay out the region that `position` and the variables' origins name, and return what it costs now.

    That is -1 if it does not fit. A forbidden entry of a factor costs `price`, which may be +inf.
    """
    graph, status, state, slots = problem.graph, problem.status[0], problem.state, problem.slots
    length, factors, used, tuples, tuple_labels, cost = 1, 0, 0, 0, 0, 0.0
    for position in range(status.variables):
        variable = problem.variables[position]
        variable.size, variable.row = graph.cardinalities[variable.origin], length + 2
        variable.end, variable.failures, variable.doubted = 0, 0, True
        variable.support = variable.best = labels[variable.origin]
        length += variable.size + 2
        if length > len(state):
            return -1.0
        state[variable.row - 2], state[variable.row - 1] = variable.size, np.inf
        for label in range(variable.size):
            state[variable.row + label] = min(graph.unary[graph.unary_start[variable.origin] + label], price)
        cost += state[variable.row + variable.best]
    for position in range(status.variables):
        variable = problem.variables[position]
        for index in range(
            problem.incidence.start[variable.origin], problem.incidence.start[variable.origin + 1]
        ):
            source = problem.incidence.factors[index]
            end, stride, corner, entry, entries = used, 1, graph.table_offset[source], 0, 1
            for slot in range(graph.scope_start[source + 1] - 1, graph.scope_start[source] - 1, -1):
                origin = graph.scope[slot]
                if problem.position[origin] < 0:
                    corner += labels[origin] * stride
                else:
                    at = end
                    while at > used and slots[at - 1].variable > problem.position[origin]:
                        slots[at].variable, slots[at].stride = slots[at - 1].variable, slots[at - 1].stride
                        at -= 1
                    slots[at].variable, slots[at].stride = problem.position[origin], stride
                    end, entry = end + 1, entry + labels[origin] * stride
                    entries *= graph.cardinalities[origin]
                stride *= graph.cardinalities[origin]
            status.work += 20
            if slots[used].variable != position:
                continue
            scale = graph.weight[source]
            cost += min(scale * graph.tables[corner + entry], price)
            if end == used + 1:
                for label in range(variable.size):
                    state[variable.row + label] += min(
                        scale * graph.tables[corner + label * slots[used].stride], price
                    )
                status.work += 2 * variable.size
                continue
            factor = problem.factors[factors]
            factor.first, factor.end, factor.scale, factor.stale, factor.labels = used, end, scale, True, -1
            factor.block, factor.length = length, 1
            for slot in range(used, end):
                member = problem.variables[slots[slot].variable]
                slots[slot].factor, slots[slot].moved = factors, length + factor.length
                slots[slot].rows = rows_of(graph, source, member.origin)
                factor.length += member.size
            if length + factor.length > len(state):
                return -1.0
            if graph.scope_start[source + 1] - graph.scope_start[source] > 2:
                if tuples + entries > len(state) or tuple_labels + entries * (end - used) > len(
                    problem.tuple_labels
                ):
                    return -1.0
                factor.first_tuple, factor.labels, highest = tuples, tuple_labels, 0.0
                for combination in range(entries):
                    rest, entry = combination, corner
                    for slot in range(used, end):
                        rest, label = divmod(rest, problem.variables[slots[slot].variable].size)
                        problem.tuple_labels[tuple_labels + slot - used] = label
                        entry += label * slots[slot].stride
                    problem.tuple_costs[tuples] = min(scale * graph.tables[entry], price)
                    highest = max(highest, problem.tuple_costs[tuples])
                    if problem.tuple_costs[tuples] < np.inf:
                        tuples, tuple_labels = tuples + 1, tuple_labels + end - used
                factor.end_tuple = tuples
                status.work += 6 * entries * (end - used)
                if highest == 0:
                    tuples, tuple_labels = factor.first_tuple, factor.labels
                    continue
            for at in range(length, length + factor.length):
                state[at] = 0.0
            length, factors, used = length + factor.length, factors + 1, end
    for slot in range(used):
        problem.variables[slots[slot].variable].end += 1
    first = 0
    for position in range(status.variables):
        variable = problem.variables[position]
        variable.first, first, variable.end = first, first + variable.end, first
    for slot in range(used):
        variable = problem.variables[slots[slot].variable]
        problem.touching[variable.end] = slot
        variable.end += 1
    state[0], status.factors, status.length, status.price = 0.0, factors, length, price
    status.depth, status.trail, status.culprit, status.found, status.complete = 0, 0, -1, False, True
    return cost
