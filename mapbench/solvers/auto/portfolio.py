"""`auto`'s tasks, one row each. Among those that wait equally long, the earlier row starts first."""

from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.prove import prover, second_provers
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.search import balls, label_breeder, plain, spin_breeder
from mapbench.solvers.auto.task import Task, Worker
from mapbench.solvers.cuts.binary import is_plainly_submodular


def _has_strips(problem: Subproblem) -> bool:
    return problem.has_spins and problem.mean_degree <= tuning.STRIP_DEGREE


def _quench_share(problem: Subproblem) -> float:
    """Slow cooling ends in the widest valley. Only in a small graph can a sudden start find a narrow one."""
    return 0 if problem.has_spins else min(0.5, 30 / problem.graph.num_variables)


def _anneal(worker: Worker) -> None:
    (spin_breeder if worker.problem.has_spins else label_breeder).breed_by_annealing(worker)


# fmt: off
TASKS = (
    Task("mincut", plain.solver("mincut", "minimum cut"), lambda p, _: 4 * is_plainly_submodular(p.graph), wait=0),
    Task("expansion", plain.solver("expansion"), lambda p, _: 2 * plain.suits_expansion(p), wait=0, again=True),
    Task("strips", spin_breeder.breed_by_strips, lambda p, _: _has_strips(p), "breeder", "searched", 0, copies=True),
    Task("icm", plain.solver("icm"), 1, wait=lambda p: 2 * p.has_spins),
    # On spins, good labels come first, and make the proof quicker too.
    Task("prover", prover.prove, 4, wait=lambda p: 40 * p.has_spins, proves=True),
    Task("elimination", prover.eliminate, 4, "order"),
    Task("anneals", _anneal, 1, "breeder", "searched", lambda p: _has_strips(p) or 4 * (not p.has_spins), copies=True),
    Task("quenches", label_breeder.breed_by_quenching, lambda p, _: _quench_share(p), "breeder", "searched", 16),
    Task("loc", balls.improve, 0.3, on="searched", wait=4, again=True),
    Task("bp", plain.solver("bp"), lambda p, _: 0.3 * (not p.has_spins), wait=8),
    Task("dense search", second_provers.search_dense_spins, second_provers.dense_share, "icm", "core", 40, proves=True),
    Task("cpsat", second_provers.ask_cpsat, second_provers.cpsat_share, on="lean_core", proves=True, repeats=False),
    Task("trws", plain.solver("trws"), 2, proves=True, instead_of="prover"),
    Task("annealing", plain.solver("annealing"), 1, instead_of="anneals"),
)
# fmt: on
