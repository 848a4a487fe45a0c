"""`auto`'s tasks, one row each. Among those that wait equally long, the earlier row starts first."""

from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.prove import prover, second_provers
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.search import balls, label_breeder, spin_breeder
from mapbench.solvers.auto.search.plain import in_rounds, solver
from mapbench.solvers.auto.task import Task, Worker
from mapbench.solvers.cuts import shortlist
from mapbench.solvers.cuts.binary import is_plainly_submodular
from mapbench.solvers.local import packing, tabu, vns


def _has_strips(problem: Subproblem) -> bool:
    return problem.has_spins and problem.mean_degree <= tuning.STRIP_DEGREE


def _is_image(problem: Subproblem) -> bool:
    return problem.graph.num_variables >= tuning.FEWEST_FUSED and shortlist.applies(problem.graph)


def _tabu_share(problem: Subproblem) -> float:
    """A step reads every spin, so it pays where a flip touches many of them anyway."""
    return problem.has_spins * min(2.0, 20 * (problem.mean_degree + 5) / problem.graph.num_variables)


def _packing_share(problem: Subproblem) -> float:
    return 2 * packing.applies(problem.graph)


def _vns_share(problem: Subproblem) -> float:
    return 0 if problem.has_spins else 0.3 if _is_image(problem) else 2


def _quench_share(problem: Subproblem) -> float:
    """Slow cooling ends in the widest valley. Only in a small graph can a sudden start find a narrow one."""
    return 0 if problem.has_spins else min(0.5, 30 / problem.graph.num_variables)


def _proof_wait(problem: Subproblem) -> float:
    """On spins and images, good labels come first, and make the proof quicker too."""
    return 40 if problem.has_spins or _is_image(problem) else 1


def _anneal(worker: Worker) -> None:
    (spin_breeder if worker.problem.has_spins else label_breeder).breed_by_annealing(worker)


def _walk(worker: Worker) -> None:
    in_rounds("tabu", lambda run: tabu.rounds(run, worker.problem.spins))(worker)


TASKS = (
    Task("mincut", solver("mincut", "minimum cut"), lambda p: 4 * is_plainly_submodular(p.graph), wait=0),
    Task("shortlist", in_rounds("shortlist", shortlist.rounds), lambda p: 4 * _is_image(p), wait=0),
    Task("strips", spin_breeder.breed_by_strips, _has_strips, "breeder", "searched", wait=0, copies=True),
    Task("tabu", _walk, _tabu_share, on="searched", wait=lambda p: 4 * (_tabu_share(p) < 1), copies=True),
    Task("icm", solver("icm"), 1, wait=lambda p: 2 * (p.has_spins or _is_image(p))),
    Task("prover", prover.prove, 4, wait=_proof_wait, proves=True),
    Task("packing", in_rounds("packing", packing.rounds), _packing_share, on="searched", copies=True),
    Task("vns", in_rounds("vns", vns.rounds), _vns_share, on="searched", wait=4, copies=True),
    Task("elimination", prover.eliminate, 4, "order"),
    Task(
        "anneals",
        _anneal,
        2,
        "breeder",
        "searched",
        lambda p: _has_strips(p) if p.has_spins else 4,
        copies=True,
    ),
    Task("quenches", label_breeder.breed_by_quenching, _quench_share, "breeder", "searched", wait=16),
    Task("loc", balls.improve, 0.3, on="searched", wait=4, again=True),
    Task("bp", solver("bp"), lambda p: 0.3 * (not p.has_spins), wait=8),
    Task(
        "dense search",
        second_provers.search_dense_spins,
        second_provers.dense_share,
        "icm",
        "core",
        40,
        proves=True,
    ),
    Task(
        "cpsat",
        second_provers.ask_cpsat,
        second_provers.cpsat_share,
        on="lean_core",
        proves=True,
        repeats=False,
        is_due=second_provers.is_cpsat_due,
    ),
    Task("trws", solver("trws"), 2, proves=True, instead_of="prover"),
    Task("annealing", solver("annealing"), 1, instead_of="anneals"),
)
