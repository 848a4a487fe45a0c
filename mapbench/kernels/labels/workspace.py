"""What branch and bound works on: a region of a graph, with its costs rounded down to integers.

The search changes only `state`: a row of costs for each variable, and for each variable of each factor a
row of what was moved out to it. Rows are padded to whole lines, and saved on the trail before they change.
"""

from typing import Any, NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph, table_sizes
from mapbench.kernels.labels.integer_lanes import LINE_BYTES, aligned, lanes_of, loaded, store
from mapbench.kernels.support.jit import inlined
from mapbench.model.arrays import Ints


def _record(integers: str, flags: str = "") -> np.dtype:
    fields = [(name, np.int64) for name in integers.split()] + [(name, np.bool_) for name in flags.split()]
    return np.dtype(fields, align=True)


VARIABLE = _record("origin size row width first end left highest saved_at support best", "doubted")
"""`first` to `end` are its links. `left` counts its labels, and none of those costs more than `highest`."""
FACTOR = _record("origin first end corner block length saved_at failures", "shrank")
"""`first` to `end` are its slots, in the region's order. It `shrank` if its first variable lost labels."""
SLOT = _record("variable moved rows stride step")
"""A pair's table is held twice, and `rows` is the copy with a row for each label of this variable. In any
other table, labels are `step` apart from `rows` on. In the graph's they are `stride` apart from `corner`."""
LINK = _record("factor slot other last")
"""From a variable to a factor, with the `other` variable of a pair or else -1, and its `last` variable."""
SAVED = _record("block length variable left highest")
CHOICE = _record("variable low high saved bound proven node discrepancies", "is_second")
"""The first branch keeps the labels from `low` to before `high`, and the second the others. `bound` is
that of the node that branched, and `proven` the best on the way to it."""
NODE = _record("parent variable low high ceiling start", "is_second is_fresh")
"""For a certificate. Its moves are in the log from `start` on. A fresh node began with the root's costs."""
STATUS = _record(
    "variables factors length labels cap bound proven ceiling wanted step grain gathered depth floor "
    "applied saved trail node culprit discrepancies halved work pause_at logged noted deepest",
    "is_between is_logging",
)
"""Only labels that cost less than `ceiling` are sought. It falls to `wanted` at the next node, and to
`step` below each cost that is found. No entry is above `cap`. A rise of up to `grain` is not passed on.
Choices below `floor` are never taken back. A variable with more labels than `halved` is split in two."""

CAPS: dict[Any, int] = {np.int32: 1 << 27, np.int64: 1 << 55}
"""What a forbidden entry costs. A ceiling is at most a quarter of this, and no sum passes 12 times it."""
REMOVED = 8
"""Times the cap: what a label costs once it is gone."""

MOST_ARITY = 64


class Room(NamedTuple):
    variables: int
    slots: int
    state: int
    tables: int
    tuples: int
    """The most entries of a table that is not a pair's."""


class Workspace(NamedTuple):
    status: np.ndarray
    variables: np.ndarray
    factors: np.ndarray
    """Those whose first variable is latest come first."""
    slots: np.ndarray
    links: np.ndarray
    stale: Ints
    """A bit for each factor that may have costs to give."""
    tables: Ints
    state: Ints
    rows: Ints
    """This and the next two are scratch."""
    listed: Ints
    tuples: Ints
    trail: Ints
    saved: np.ndarray
    choices: np.ndarray
    log: Ints
    """Of moves: twice the factor, plus 1 if its last variable had the first turn."""
    nodes: np.ndarray


def padded(sizes: Any, kind: Any) -> Any:
    return sizes + -sizes % (LINE_BYTES // np.dtype(kind).itemsize)


def room_for(graph: FactorGraph, kind: Any) -> Room:
    """Enough for the whole graph, even if no table is shared."""
    sizes, widths = graph.cardinalities.astype(np.int64), padded(graph.cardinalities.astype(np.int64), kind)
    entries, is_pair = table_sizes(graph), np.diff(graph.scope_start) == 2
    u, v = (graph.scope[graph.scope_start[:-1][is_pair] + side] for side in (0, 1))
    tables = sizes[u] @ widths[v] + sizes[v] @ widths[u] + padded(entries[~is_pair], kind).sum()
    state, largest = widths.sum() + widths[graph.scope].sum(), entries[~is_pair].max(initial=0)
    return Room(graph.num_variables, len(graph.scope), int(state), int(tables), int(largest))


def workspace_for(room: Room, kind: Any, depth: int) -> Workspace:
    """With a trail for at least `depth` nodes."""
    status, blocks = np.zeros(1, STATUS), room.variables + room.slots // 2
    status["cap"] = CAPS[kind]
    return Workspace(
        status,
        np.zeros(room.variables, VARIABLE),
        np.zeros(room.slots // 2 + 1, FACTOR),
        np.zeros(room.slots + MOST_ARITY, SLOT),
        np.zeros(room.slots, LINK),
        np.zeros(room.slots // 128 + 1, np.int64),
        aligned(room.tables, kind),
        aligned(room.state, kind),
        aligned(3 * room.state, kind),
        np.zeros(room.state + 4 * MOST_ARITY, np.int64),
        np.zeros(4 * room.tuples, np.int64),
        aligned(depth * room.state, kind),
        np.zeros(depth * blocks, SAVED),
        np.zeros(4 * room.variables, CHOICE),
        np.zeros(0, np.int32),
        np.zeros(0, NODE),
    )


@inlined
def _save(space: Workspace, block: int, length: int) -> Any:
    status = space.status[0]
    entry, top = space.saved[status.saved], status.trail
    for at in range(0, length, lanes_of(space.state)):
        store(space.trail, top + at, loaded(space.state, block + at))
    entry.block, entry.length, entry.variable = block, length, -1
    status.saved, status.trail = status.saved + 1, top + length
    return entry


@inlined
def save_variable(space: Workspace, position: int) -> None:
    variable = space.variables[position]
    if variable.saved_at != space.status[0].node:
        variable.saved_at = space.status[0].node
        entry = _save(space, variable.row, variable.width)
        entry.variable, entry.left, entry.highest = position, variable.left, variable.highest


@inlined
def save_factor(space: Workspace, number: int) -> None:
    factor = space.factors[number]
    if factor.saved_at != space.status[0].node:
        factor.saved_at = space.status[0].node
        _save(space, factor.block, factor.length)


@inlined
def undo(space: Workspace, choice: Any) -> None:
    """Go back to the node at which this choice was made."""
    status = space.status[0]
    top = status.trail
    for index in range(status.saved - 1, choice.saved - 1, -1):
        entry = space.saved[index]
        block, top = entry.block, top - entry.length
        for at in range(0, entry.length, lanes_of(space.state)):
            store(space.state, block + at, loaded(space.trail, top + at))
        if entry.variable >= 0:
            variable = space.variables[entry.variable]
            variable.left, variable.highest = entry.left, entry.highest
    status.saved, status.trail, status.bound = choice.saved, top, choice.bound
    for word in range(status.factors // 64 + 1):
        space.stale[word] = 0
