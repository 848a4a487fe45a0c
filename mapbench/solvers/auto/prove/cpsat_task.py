"""`cpsat` races the prover on what it has left of the model. Its proof cannot be checked."""

from mapbench.solvers import registry
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.task import Worker


def share(core: Subproblem) -> float:
    """On spins, cycle inequalities do far better than its relaxation."""
    return 0.5 * (not core.has_spins and core.size <= tuning.MOST_CPSAT_ENTRIES)


def ask(worker: Worker) -> None:
    root = worker.store.root
    with root.clock.paused():
        solver = registry.configured("cpsat", {})
    for _ in worker.rounds():
        length = tuning.CPSAT_ROUND if root.threads > 1 else 0.5
        part = worker.linked(solver.name, length * worker.store.hope * root.clock.seconds)
        solver.search(part)
        if root.gap_closed or not part.out_of_time:
            return
