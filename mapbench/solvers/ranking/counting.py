"""The best assignment of a narrow model that differs enough from some answers, given prices on agreeing.

Few labels lie within the Lagrangian gap of the priced model's best. Dynamic programming over those, with a
counter for each distance that is still owed, closes the gap.
"""

import math
import sys
from collections.abc import Callable, Iterator

import numpy as np

from mapbench.model.arrays import Floats, Ints
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.exact.bucket_tree import MINIMISE, BucketTree
from mapbench.solvers.ranking.distances import Distances
from mapbench.solvers.ranking.narrow import REGION_OPERATIONS, Narrow, narrow_part
from mapbench.spare_memory import affordable

_FIRST_LABELS, _FIRST_BEAM, _WIDEST_BEAM, _GROWTH = 32, 256, 1 << 20, 4


def counted(
    narrow: Narrow, distances: Distances, prices: Floats, target: Callable[[], float]
) -> Iterator[tuple[Ints | None, float]]:
    """The best labels and a bound on the cost, from ever more labels and an ever wider beam."""
    run, (added, paid) = narrow.run, distances.priced(prices)
    if (priced := narrow.minimised(added, calibrated=True)).cost == math.inf:
        yield None, math.inf
        return
    entries, held = narrow.layout()
    rises = priced.tree.calibrate(MINIMISE)[: len(entries)]
    error = priced.cost - priced.bound(0.0) + 8 * sys.float_info.epsilon * (len(prices) + 1) * paid
    ladder = np.sort(rises[(rises > 4 * error) & (rises < np.inf)])
    labels, beam = _FIRST_LABELS + 2 * distances.least, _FIRST_BEAM
    while beam <= _WIDEST_BEAM:
        gap = max(0.0, target() - (priced.cost - paid)) + 8 * error + sys.float_info.min
        most = min(gap, ladder[labels] + 4 * error if labels < len(ladder) else sys.float_info.max)
        alive = np.zeros(len(run.graph.unary), bool)
        alive[held] = alive[entries[rises <= most]] = True
        if not (few := narrow_part(run, alive, 10 * narrow.plan.operations + REGION_OPERATIONS)):
            return
        minimised, (kept, fixed), graph = few.minimised(added), few.layout(), few.part.graph
        state_bytes = 8 * graph.num_variables + 64 * (len(prices) + 8) * int(
            graph.cardinalities.max(initial=1)
        )
        room = math.ceil(affordable(beam * state_bytes, 0.25) / state_bytes)
        best, rise = None, math.inf
        if minimised.cost < math.inf:
            differs = np.pad(distances.differs(kept), [(0, len(graph.unary) - len(kept)), (0, 0)])
            owed = distances.least - distances.differs(fixed).sum(axis=0)
            best, rise = _lowest_far_enough(minimised.tree, differs, owed, prices, gap, room)
        inside = minimised.bound(rise, graph.num_variables * (len(prices) + 2))
        if (outside := float(rises.min(initial=np.inf, where=rises > most))) < math.inf:
            # Calibration rounds on the way down as well.
            outside = 2 * priced.bound(outside) - (priced.cost + outside)
        yield (
            None if best is None else few.lift(best[None])[0],
            distances.unpriced(min(inside, outside), paid),
        )
        if room < beam or min(inside, outside) >= min(priced.cost + gap, target() + paid) - 16 * error:
            return
        labels, beam = (_GROWTH * labels, 2 * beam) if outside <= inside else (labels, _GROWTH * beam)


def _lowest_far_enough(
    tree: BucketTree, differs: Ints, owed: Ints, prices: Floats, most: float, beam: int
) -> tuple[Ints | None, float]:
    """The labels that differ from each answer in `owed` places, and a bound on the rise of all such.

    `differs` has a row for each unary entry, and a column for each answer. The rise is what the minimised
    `tree` charges above its best, plus `prices` for each difference beyond those owed. Partial assignments
    that agree in all that is left to matter are merged, and the `beam` lowest below `most` go on.
    """
    graph, contexts = tree.run.graph, [tree.context(position) for position in range(tree.positions)]
    uses = np.bincount([other for context in contexts for other in context], minlength=tree.positions)
    can_differ = np.logical_or.reduceat(differs, graph.unary_start[:-1]).astype(np.int32)
    left, bound = can_differ.sum(axis=0), math.inf
    if (owed > left).any():
        return None, bound
    rises, debts = np.array([prices @ np.maximum(-owed, 0)]), np.maximum(owed, 0)[None].astype(np.int32)
    live: dict[int, Ints] = {}
    history = []
    for position in _depth_first(contexts):
        if tree.run.out_of_time:
            raise OutOfTime
        variable = tree.order[position]
        scores = np.zeros((len(rises), graph.cardinalities[variable]))
        for later, table in tree.tables(position):
            scores += np.moveaxis(table, 0, -1)[tuple(live[other] for other in later)]
        scores += rises[:, None] - scores.min(axis=1, keepdims=True)
        bound = scores.min(initial=bound, where=scores >= most)
        parents, labels = np.nonzero(scores < most)
        debts = debts[parents] - differs[graph.unary_start[variable] + labels]
        rises, debts = scores[parents, labels] + (debts < 0) @ prices, np.maximum(debts, 0)
        left, uses[contexts[position]] = left - can_differ[variable], uses[contexts[position]] - 1
        live = {other: chosen[parents] for other, chosen in live.items() if uses[other]}
        live |= {position: labels} if uses[position] else {}

        kept = np.flatnonzero((debts <= left).all(axis=1))
        kept = kept[np.argsort(rises[kept], kind="stable")]
        states = np.column_stack([debts, *live.values()]).astype(np.int32)[kept]
        kept = kept[np.unique(states.view(f"V{4 * states.shape[1]}").ravel(), return_index=True)[1]]
        if len(kept) > beam:
            # Among ties, the one that owes least is the likeliest to get there.
            nudge = 1e-9 * (prices.sum() or rises.max() or 1.0)
            kept = kept[np.argsort(rises[kept] + nudge * debts[kept].sum(axis=1))]
            kept, bound = kept[:beam], min(bound, rises[kept[beam:]].min())
        if not len(kept):
            return None, float(bound)
        rises, debts, live = rises[kept], debts[kept], {other: chosen[kept] for other, chosen in live.items()}
        history.append((variable, parents[kept].astype(np.int32), labels[kept].astype(np.int32)))
    best, state = np.zeros(graph.num_variables, np.int32), 0
    for variable, parents, labels in reversed(history):
        best[variable], state = labels[state], parents[state]
    return best, float(min(bound, rises[0]))


def _depth_first(contexts: list[list[int]]) -> Iterator[int]:
    """Each position after its context, and each subtree in one piece, so that few labels matter at once."""
    children: list[list[int]] = [[] for _ in range(len(contexts) + 1)]
    for position, context in enumerate(contexts):
        children[context[0] if context else -1].append(position)
    waiting = children[-1]
    while waiting:
        yield (position := waiting.pop())
        waiting += children[position]
