"""`cpsat` races the prover. Its proof cannot be checked."""

from dataclasses import replace

import numpy as np

from mapbench.solvers import registry
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.programs.sizes import only_forbids

_MOSTLY = 0.8
_FIRST_TURN, _LONGEST_FIRST_TURN = 3, 0.2
"""Where it is likely to win: times the run so far, and of the time limit. Its bound comes late."""


def share(core: Subproblem) -> float:
    """On spins, cycle inequalities do far better than its relaxation."""
    if core.size > tuning.MOST_CPSAT_ENTRIES:
        return 0
    if _is_logical(core):
        return 3 if core.graph.num_variables <= tuning.PROBE_NODES else 1
    return 0.5 * (not core.has_spins)


def wait(core: Subproblem) -> float:
    return 30 if _is_logical(core) else 200


def ask(worker: Worker) -> None:
    """It can pause only where it reports. After too long a silence it starts afresh, with more patience."""
    store, root, patience = worker.store, worker.store.root, 0.0
    with root.clock.paused():
        solver = registry.configured("cpsat", {})
    graph = worker.problem.graph
    if _is_logical(worker.problem) or not graph.num_factors:
        patience = min(_FIRST_TURN * root.clock.seconds, _LONGEST_FIRST_TURN * root.time_limit)
        # Elimination blurs clauses into tables, for which a small gain does not make up.
        if len(graph.unary) > tuning.SMALLER_CORE * len(store.whole.graph.unary):
            worker = replace(worker, problem=store.whole)
    first_turn_end = root.clock.seconds + patience

    def pause() -> None:
        nonlocal patience
        if root.clock.seconds >= first_turn_end:
            take_turn()
        length = tuning.CPSAT_ROUND if root.threads > 1 else 0.5
        patience = max(patience, length * store.hope * root.clock.seconds)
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
    return bool((graph.tables == np.inf).any() and only_forbids(graph).sum() > _MOSTLY * graph.num_factors)
