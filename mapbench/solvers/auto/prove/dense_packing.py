"""An exact search for packings with many conflicts, such as largest cliques, where the LP is far off.

Each variable needs an *idle* label, with which its tables cost nothing. Its cheaper labels are *items*. An
entry that costs at least the lighter item's gain is as good as forbidden, since that item could go idle.
"""

from collections.abc import Generator

import numpy as np

from mapbench.kernels.relaxation.independent_sets import BEST, DEPTH, RECORD_SIZE, Search, explore
from mapbench.model.arrays import Ints
from mapbench.result import BoundSource
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.run import Run

_MOST_LABELS = 4000
"""Its stack takes their square."""
_LEAST_DENSITY = 0.04
"""Of all pairs of variables. With fewer conflicts the cliques are small, and the LP does better."""
_ROUND = 1 << 21


def share(problem: Subproblem) -> float:
    graph = problem.graph
    is_dense = graph.num_factors >= _LEAST_DENSITY * graph.num_variables**2 / 2
    return float(is_dense and len(graph.unary) <= _MOST_LABELS and graph.is_pairwise and problem.is_packing)


def rounds(run: Run) -> Generator[None, None, None]:
    """On costs that are rounded down to whole units, so that its sums are exact."""
    with run.clock.paused():
        from mapbench.polytope import owners_of
        from mapbench.solvers.programs.entries import Entries
        from mapbench.solvers.programs.integer_program import whole_costs

    graph, entries = run.graph, Entries(run.graph, np.inf)
    owners, firsts = owners_of(graph.cardinalities), graph.unary_start[:-1]
    pairs = entries.message_labels[entries.messages(entries.is_costly)[1]].reshape(-1, 2)
    harmless = graph.unary.copy()
    harmless[pairs] = np.inf
    idle = np.lexsort((harmless, owners))[firsts]
    if (harmless[idle] == np.inf).any():
        return
    run.offer(idle - firsts)
    capped = np.minimum(graph.unary, 2 * run.best_cost)
    costs, unit = whole_costs(capped, run.best_cost, max(1, graph.num_variables), run.integer_costs)
    gains, total = costs[idle][owners] - costs, int(costs[idle].sum())
    if (entries.costs[entries.is_costly] < unit * gains[pairs].min(axis=1)).any():
        return
    conflicts = np.equal.outer(owners, owners) ^ np.eye(len(owners), dtype=bool)
    conflicts[pairs[:, 0], pairs[:, 1]] = conflicts[pairs[:, 1], pairs[:, 0]] = True
    items = _most_conflicts_last(conflicts, np.flatnonzero(gains > 0))
    search = _search(conflicts[np.ix_(items, items)], gains[items])
    state = search.state

    while not (run.out_of_time or run.gap_closed):
        assert run.best is not None
        state[BEST], state[RECORD_SIZE] = max(state[BEST], total - costs[firsts + run.best].sum()), 0
        is_done = explore(search, _ROUND)
        if state[RECORD_SIZE]:
            labels, record = idle.copy(), items[search.record[: state[RECORD_SIZE]]]
            labels[owners[record]] = record
            run.offer(labels - firsts)
        # The root's present item has the highest bound of those that are left.
        most = max(state[BEST], 0 if is_done else search.bounds[0, search.left[0] - (state[DEPTH] == 0)])
        run.raise_bound(unit * (total - int(most)), BoundSource.EXACT_METHOD)
        if is_done:
            return
        yield


def _most_conflicts_last(conflicts: Ints, items: Ints) -> Ints:
    """Counting those with the items before it. They are tried first, and have the fewest candidates."""
    conflicts, order = conflicts[np.ix_(items, items)], items.copy()
    degrees = conflicts.sum(axis=1)
    for place in reversed(range(len(items))):
        order[place] = items[worst := degrees.argmax()]
        degrees -= conflicts[worst]
        degrees[worst] = -1
    return order


def _search(conflicts: Ints, gains: Ints) -> Search:
    count, words = len(gains), len(gains) // 64 + 1
    bits = np.pad(np.vstack([conflicts, np.ones(count, bool)]), ((0, 0), (0, 64 * words - count)))
    sets = np.packbits(bits, axis=1, bitorder="little").view("<i8").astype(np.int64)
    depths = count + 1
    shapes = [(depths, words), *[(depths, count)] * 2, *[depths] * 4, 3, (2, words), count, count]
    search = Search(sets[:-1], gains, *(np.zeros(shape, np.int64) for shape in shapes))
    search.candidates[0], search.left[0] = sets[-1], -1
    return search
