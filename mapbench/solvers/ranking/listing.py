"""The lowest assignments of a narrow model or region, in blocks that keep the time limit."""

import math

import numpy as np

from mapbench.kernels.elimination.listing import Listed, list_assignments
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.ranking.found import Found
from mapbench.solvers.ranking.narrow import Minimised, Narrow
from mapbench.spare_memory import fits, refusal
from mapbench.status import Exact

_BLOCK_TERMS, _BLOCK_ROWS = 1 << 22, 1 << 12
_SPARE_ROWS = 1024
"""Past those wanted, for when rounding hides their order."""
_RESULT_SECONDS, _RESULT_BYTES = 2e-5, 1500
"""What making a `Result` of a row will take."""


def list_lowest(found: Found, narrow: Narrow, minimised: Minimised, is_whole_model: bool = False) -> Exact:
    """Add assignments until the rest cannot matter, and return a bound on the rest."""
    run, tree = narrow.run, minimised.tree
    if minimised.cost == math.inf:
        return math.inf
    terms = 1 + run.model.num_factors + run.graph.num_variables
    block = max(1, min(_BLOCK_ROWS, _BLOCK_TERMS // terms))
    listed, reach = _room(0, tree.positions), np.empty(tree.positions, np.int64)
    count, last = 0, found.count + min(block, _SPARE_ROWS)
    while True:
        end = int(min(count + block, found.count if count < found.count else last))
        # Until the first row is scored, nothing says how far `within` reaches.
        end = 1 if found.awaits_best and not count else end
        if end > len(listed.costs):
            rows = int(max(end, min(2 * count, last)))
            result_bytes = 24 * run.graph.num_variables + _RESULT_BYTES
            if not fits(needed := 12 * rows * tree.positions + (rows - count) * result_bytes):
                raise refusal(f"a list of {rows:,} assignments", needed, "ask for fewer")
            listed, before = _room(rows, tree.positions), listed
            for array, filled in zip(listed, before, strict=True):
                array[:count] = filled[:count]
        if (most := (target := found.target(run)) - minimised.cost) < math.inf:
            most += 2 * (target - minimised.bound(most, end))
        first, scores = count, tree.scratch.block
        count = list_assignments(tree.buckets, tree.first_message, scores, reach, listed, count, end, most)
        labels = np.zeros((count - first, len(tree.labels)), np.int32)
        labels[:, tree.order] = listed.labels[first:count]
        found.add(narrow.lift(labels))
        detours = min(count, len(tree.run.graph.unary))
        bound = run.energy_bound(minimised.bound(float(listed.heap_costs[0]), detours))
        if is_whole_model:
            found.bound = max(found.bound, bound)
        if found.is_settled_by(bound) or count == first or count >= last:
            return bound
        if run.seconds_left <= _RESULT_SECONDS * len(found.entries):
            raise OutOfTime


def _room(rows: int, positions: int) -> Listed:
    return Listed(
        labels=np.empty((rows, positions), np.int32),
        rises=np.empty((rows, positions)),
        costs=np.empty(rows),
        detour=np.empty(rows, np.int64),
        heap=np.empty(rows, np.int64),
        heap_costs=np.empty(rows),
    )
