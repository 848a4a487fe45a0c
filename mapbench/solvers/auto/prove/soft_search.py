"""`branch-and-bound` races the prover on what it has left of the model."""

from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.exact.branch_and_bound import dives

_STEP = "branch and bound"
_SMALL_CORE, _MOST_ENTRIES = 300, 3e7
"""Variables: a node's work and the tree's depth grow with them, so its hope fades. Each table is copied."""


def share(core: Subproblem) -> float:
    """On spins, cycle inequalities and the SDP bound far better."""
    if core.has_spins or not core.graph.num_factors or core.size > _MOST_ENTRIES:
        return 0
    return 3 * min(1.0, _SMALL_CORE / core.graph.num_variables) ** 2


def search(worker: Worker) -> None:
    root, run = worker.store.root, worker.linked(_STEP)
    steps = dives(run)
    for _ in worker.rounds():
        # The best labels may have no match in the core.
        run.cutoff = min(root.target, root.cutoff) - worker.problem.constant
        run.pause()
        before, is_over = run.bound, next(steps, True)
        worker.adopt_proof(run)
        if is_over:
            return
        # Its bound starts below the prover's, yet how fast it rises tells how soon it will end.
        if worker.problem.constant + run.bound < root.bound and run.bound < run.cutoff:
            worker.advance((run.bound - before) / (run.cutoff - before))
