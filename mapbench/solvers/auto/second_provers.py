"""Exact methods that race the prover on what it has left of the model. Their proofs cannot be checked."""

import sys
from functools import partial

import numpy as np

from mapbench.kernels.dense_spins import dense_search, explore
from mapbench.kernels.factor_graph import total_cost
from mapbench.kernels.spins import has_spin_form, labels_of, spin_energy, spin_graph, spins_of
from mapbench.result import BoundSource
from mapbench.solvers.auto.lean import leave_out
from mapbench.solvers.auto.prover import Prover
from mapbench.solvers.auto.subproblem import Subproblem
from mapbench.solvers.base import Solver
from mapbench.solvers.cuts.binary import edge_tables
from mapbench.solvers.run import Run

_MAX_DENSE_SPINS = 250
_MAX_OUTSIDE_ENTRIES = 1_000_000


def suits_dense_search(core: Subproblem) -> bool:
    graph = core.graph
    return (
        0 < graph.num_variables <= _MAX_DENSE_SPINS
        and graph.num_factors >= 5 * graph.num_variables
        and has_spin_form(graph)
    )


def suits_cpsat(core: Subproblem) -> bool:
    """On spins, cycle inequalities do far better than its relaxation."""
    return (
        core.graph.num_factors < _MAX_OUTSIDE_ENTRIES
        and core.size <= _MAX_OUTSIDE_ENTRIES
        and not has_spin_form(core.graph)
    )


def search_dense_spins(prover: Prover, run: Run) -> None:
    core, set_aside = prover.core, prover.tree.set_aside
    if not suits_dense_search(core):
        return
    graph, spins = core.graph, spin_graph(core.graph)
    labels = prover.reference(core)
    offset = core.constant + total_cost(graph, labels) - spin_energy(spins, spins_of(labels))
    search, order = dense_search(spins)
    depth, lowest = 0, np.inf
    for work in run.slices():
        known = prover.root.best_cost - offset
        enough = 0.9 * (prover.root.best_cost - prover.target) if known < np.inf else 0.0
        depth, found, lowest = explore(search, depth, enough, known, lowest, work)
        if found < known:
            prover.offer(core, labels_of(search.best[np.argsort(order)], graph), "dense search")
        if depth < 0:
            # No sum above has more terms than this, or terms that are larger in all.
            magnitude = core.constant + float(edge_tables(graph).sum() + graph.unary.sum())
            rounding = (graph.num_factors + 8 * graph.num_variables) * sys.float_info.epsilon * magnitude
            bound = min(set_aside, offset + lowest - rounding)
            root, share = prover.root, min(rounding / max(bound, rounding), 0.5)
            prover.ledger.credit(
                root, "dense search", partial(root.raise_bound, bound, BoundSource.EXACT_METHOD, share)
            )
            return


def ask_cpsat(prover: Prover, run: Run, seconds: float) -> None:
    """It cannot take turns on a core, so it gets `seconds` at first, and twice as many each time after."""
    from mapbench.solvers.programs.cpsat import CpSat

    while not run.out_of_time:
        try:
            if not _ask_once(prover, run, seconds, CpSat()):
                return
        except MemoryError as error:
            return leave_out(prover.root, CpSat.name, error)
        seconds *= 2
        run.pause()


def _ask_once(prover: Prover, run: Run, seconds: float, solver: Solver) -> bool:
    """Returns whether more time could help."""
    core, set_aside = prover.lean_core, prover.tree.set_aside
    part = run.part(core.graph, seconds, integer_costs=run.integer_costs)
    part.offer(prover.reference(core))

    def forward(*_: float) -> None:
        if part.best is not None:
            prover.offer(core, part.best, solver.name)
        bound = min(set_aside, core.constant + part.bound)
        prover.ledger.raise_bound(prover.root, bound, BoundSource.OUTSIDE_SOLVER, solver.name)

    part.on_progress = forward
    solver.search(part)
    return part.out_of_time
