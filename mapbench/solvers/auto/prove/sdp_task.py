"""`sdp` bounds spins that are far from planar, and on a few hundred it races the prover to a proof."""

from mapbench.certificates.quadratic import FINE_ROWS
from mapbench.runtime.blas import serial_blas
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.task import Worker


def share(core: Subproblem) -> float:
    """On dense spins the prover's cycles cost more than they prune. In the plane they are the stronger."""
    graph = core.graph
    if not core.has_spins or graph.num_variables > tuning.MOST_SDP_SPINS:
        return 0
    if core.mean_degree >= tuning.DENSE_DEGREE:
        return min(max(1, FINE_ROWS / 2 / graph.num_variables), 3)
    return graph.num_factors and not core.is_flat


def prove(worker: Worker) -> None:
    root, run = worker.store.root, worker.linked("sdp")
    with root.clock.paused():
        from mapbench.solvers.sdp.sdp import Sdp

    # The best labels may have been dropped from the core, which then need only be shown to be no better.
    rounds = Sdp().rounds(
        run, lambda: min(run.target, min(root.target, root.cutoff) - worker.problem.constant)
    )
    with serial_blas():
        for _, share in zip(worker.rounds(), rounds, strict=False):
            worker.adopt_proof(run)
            worker.advance(share)
