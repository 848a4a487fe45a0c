"""`auto`'s tasks, one row each. Among those that wait equally long, the earlier row starts first."""

from collections import deque
from typing import Any

import numpy as np

from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.prove import cpsat_task as cpsat
from mapbench.solvers.auto.prove import dense, dense_packing, prover, relaxing, sdp_task, soft_search
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.search import balls, label_breeder, large_regions, reheats, spin_breeder
from mapbench.solvers.auto.search.plain import eliminate, in_rounds, solver
from mapbench.solvers.auto.task import Task, Worker
from mapbench.solvers.cuts import shortlist
from mapbench.solvers.cuts.binary import is_plainly_submodular
from mapbench.solvers.local import packing, tabu, vns


def _has_hub(problem: Subproblem) -> bool:
    return bool(np.diff(problem.spins.start).max() > tuning.PROBE_NODES)


def _has_strips(problem: Subproblem) -> bool:
    """A hub puts the whole graph into one layer."""
    return problem.has_spins and problem.mean_degree <= tuning.STRIP_DEGREE and not _has_hub(problem)


def _bp_share(problem: Subproblem) -> float:
    """No flip of one spin can turn a hub, whose labels messages weigh from the start."""
    return 0.5 * _has_hub(problem) if problem.has_spins else _general_share(problem)


def _expansion_share(problem: Subproblem) -> float:
    """A cycle takes a cut for each label. With few labels, `shortlist` begins with the same cycles."""
    labels = int(problem.graph.cardinalities.max())
    return 30 / labels if labels > shortlist.FEW_LABELS and problem.is_image else 0


def _tabu_share(problem: Subproblem) -> float:
    """A step reads every spin, so it pays where a flip touches many of them anyway."""
    return problem.has_spins * min(2.0, 20 * (problem.mean_degree + 5) / problem.graph.num_variables)


def _general_share(problem: Subproblem) -> float:
    """Of a method for any labels: little where a method for this very kind of model applies."""
    return 0 if problem.has_spins else 0.3 if problem.is_image or problem.is_packing else 2


def _quench_share(problem: Subproblem) -> float:
    """Slow cooling ends in the widest valley. Only in a small graph can a sudden start find a narrow one."""
    return 0 if problem.has_spins else min(0.5, 30 / problem.graph.num_variables)


def _elimination_share(problem: Subproblem) -> float:
    """On spins the search for an order mostly fails, and the other proofs are strong."""
    return 0.25 if problem.has_spins else 2


def _prover_share(problem: Subproblem) -> float:
    """On images it is also the best search."""
    return 4 if problem.is_image else 1


def _proof_wait(problem: Subproblem) -> float:
    """On spins, good labels come first, and make the proof quicker too. Dense ones have short rounds."""
    is_dense = problem.mean_degree >= tuning.DENSE_DEGREE
    return problem.has_spins * min(150, problem.graph.num_variables / 64 + 60 * is_dense)


def _shortlist(worker: Worker) -> None:
    """One round, in one turn: any other task would do the same more slowly. The prover then goes on."""
    if next(worker.rounds(), False) is None:
        worker.store.book("shortlist")
        for ascent in deque(shortlist.rounds(worker.linked("shortlist"), 1), maxlen=1):
            worker.store.spare_ascent = ascent


def _anneal(worker: Worker) -> None:
    (spin_breeder if worker.problem.has_spins else label_breeder).breed_by_annealing(worker)


def _walk(worker: Worker) -> None:
    in_rounds("tabu", lambda run: tabu.rounds(run, worker.problem.spins))(worker)


def _anneal_share(problem: Subproblem) -> float:
    return 1.5 if problem.has_spins else _general_share(problem)


def _anneal_wait(problem: Subproblem) -> float:
    if not problem.has_spins:
        return 24
    return 30 if _has_strips(problem) or _tabu_share(problem) >= 2 else 0


def _reheat_wait(problem: Subproblem) -> float:
    return 20 + _anneal_wait(problem)


_dense_packing = in_rounds("dense packing", dense_packing.rounds)

_FIRST: dict[str, Any] = {"wait": 0, "is_finite": True}
_SEARCH: dict[str, Any] = {"on": "searched", "copies": True}
_LATE: dict[str, Any] = {"proves": True, "bounds_late": True}
_POLISH: dict[str, Any] = {"on": "searched", "again": True}

TASKS = (
    Task("mincut", solver("mincut", "minimum cut"), lambda p: 4 * is_plainly_submodular(p.graph), **_FIRST),
    Task("shortlist", _shortlist, lambda p: 4 * p.is_image, **_FIRST),
    Task("strips", spin_breeder.breed_by_strips, lambda p: 4 * _has_strips(p), "breeder", wait=0, **_SEARCH),
    Task("tabu", _walk, _tabu_share, wait=lambda p: 4 * (_tabu_share(p) < 1), **_SEARCH),
    Task("icm", solver("icm"), 1, wait=lambda p: 30 * (p.has_spins or p.is_image)),
    Task("prover", prover.prove, _prover_share, wait=_proof_wait, proves=True, after="shortlist"),
    Task("relaxation", in_rounds("relaxation", relaxing.rounds), relaxing.share, wait=8, **_LATE),
    Task("dense packing", _dense_packing, dense_packing.share, "relaxation", wait=16, proves=True),
    Task("expansion", solver("expansion", listens=False), _expansion_share, wait=2, is_finite=True),
    Task("packing", in_rounds("packing", packing.rounds), lambda p: 2 * p.is_packing, wait=8, **_SEARCH),
    Task("bp", solver("bp", listens=False), _bp_share, wait=16),
    Task("anneals", _anneal, _anneal_share, "breeder", wait=_anneal_wait, is_lumpy=True, **_SEARCH),
    Task("reheats", reheats.improve, lambda p: 1.5 * p.has_spins, "annealing", wait=_reheat_wait, **_SEARCH),
    Task("vns", in_rounds("vns", vns.rounds), _general_share, wait=32, **_SEARCH),
    Task("quenches", label_breeder.breed_by_quenching, _quench_share, "breeder", "searched", wait=30),
    Task("loc", balls.improve, 0.3, wait=7, **_POLISH),
    Task("regions", large_regions.improve, 0.3, "breeder", wait=16, **_POLISH),
    Task("elimination", eliminate, _elimination_share, "order", "searched", wait=400, is_finite=True),
    Task("dense search", dense.search, dense.share, "icm", "core", wait=_proof_wait, proves=True),
    Task("sdp", sdp_task.prove, sdp_task.share, on="core", wait=_proof_wait, **_LATE),
    Task("branch-and-bound", soft_search.search, soft_search.share, on="core", wait=20, proves=True),
    Task("cpsat", cpsat.ask, cpsat.share, on="lean_core", proves=True, wait=cpsat.wait, repeats=False),
    Task("trws", solver("trws"), 1, proves=True, instead_of="prover"),
    Task("annealing", solver("annealing"), 1, instead_of="anneals"),
)
