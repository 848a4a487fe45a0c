"""`cpsat` races the prover. Its proof cannot be checked."""

from dataclasses import replace

import numpy as np

from mapbench.kernels.factor_graph import table_sizes
from mapbench.model.arrays import starts_of
from mapbench.solvers import registry
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.task import Worker

_MOSTLY = 0.8


def share(core: Subproblem) -> float:
    """On spins, cycle inequalities do far better than its relaxation."""
    if core.size > tuning.MOST_CPSAT_ENTRIES:
        return 0
    return 1 if _is_logical(core) else 0.5 * (not core.has_spins)


def wait(core: Subproblem) -> float:
    return 30 if _is_logical(core) else 200


def ask(worker: Worker) -> None:
    """It can pause only where it reports. After too long a silence it starts afresh, with more patience."""
    store, root, patience = worker.store, worker.store.root, 0.0
    with root.clock.paused():
        solver = registry.configured("cpsat", {})
    is_logical = _is_logical(worker.problem)
    if is_logical and len(worker.problem.graph.unary) > tuning.SMALLER_CORE * len(store.whole.graph.unary):
        # Elimination blurs clauses into tables, for which so small a gain does not make up.
        worker = replace(worker, problem=store.whole)

    def pause() -> None:
        nonlocal patience
        take_turn()
        length = tuning.CPSAT_ROUND if root.threads > 1 else 0.5
        patience = max(patience, length * (2 if is_logical or part.rows else store.hope) * root.clock.seconds)
        part.time_limit = min(root.time_limit, root.clock.seconds + patience)

    for _ in worker.rounds():
        part = worker.linked(solver.name)
        take_turn, part.pause = part.pause, pause
        pause()
        solver.search(part)
        if root.gap_closed or not part.out_of_time:
            return
        patience *= 2


def _is_logical(core: Subproblem) -> bool:
    """Whether most of its factors only forbid, and so become clauses and cliques."""
    graph = core.graph
    if not (graph.tables == np.inf).any():
        return False
    costly = starts_of((graph.tables > 0) & (graph.tables < np.inf))
    only_forbids = costly[graph.table_offset + table_sizes(graph)] == costly[graph.table_offset]
    return bool(only_forbids.sum() > _MOSTLY * graph.num_factors)
