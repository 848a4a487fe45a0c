"""`branch-and-bound` races the prover on what it has left of the model."""

from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.exact.branch_and_bound import dives

_STEP = "branch and bound"
_FEW_VARIABLES, _MOST_VARIABLES = 300, 20_000
"""The work of a node and the depth of the tree both grow with them, so hope fades in between."""
_MOST_ENTRIES = 1e7
"""It copies the tables in one step."""


def share(core: Subproblem) -> float:
    """On spins, cycle inequalities and the SDP bound far better."""
    count = core.graph.num_variables
    if core.has_spins or not core.graph.num_factors or count > _MOST_VARIABLES or core.size > _MOST_ENTRIES:
        return 0
    return 3 * min(1.0, _FEW_VARIABLES / count) ** 2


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
