"""Exact methods that race the prover on what it has left of the model. Their proofs cannot be checked."""

import sys

import numpy as np

from mapbench.kernels.factor_graph import total_cost
from mapbench.kernels.spins.dense_spins import dense_search, explore
from mapbench.kernels.spins.spin_graph import labels_of, spin_energy, spin_graph, spins_of
from mapbench.result import BoundSource
from mapbench.solvers import registry
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.store import Store
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.cuts.binary import edge_tables, with_edges

_WORK_A_ROUND = 1 << 16


def dense_share(core: Subproblem) -> float:
    is_dense = core.mean_degree >= tuning.DENSE_DEGREE and core.graph.num_variables <= tuning.DENSE_SPINS
    return 4 * (is_dense and core.has_spins)


def cpsat_share(core: Subproblem) -> float:
    """On spins, cycle inequalities do far better than its relaxation."""
    return 2 * (not core.has_spins and core.size <= tuning.MOST_CPSAT_ENTRIES)


def is_cpsat_due(store: Store) -> bool:
    return store.nodes >= tuning.CPSAT_NODES and not store.root.gap_closed


def search_dense_spins(worker: Worker) -> None:
    store, core, labels = worker.store, worker.problem, worker.best()
    root, set_aside, graph = store.root, store.tree.set_aside, core.graph
    # No better labels pay more, so a penalty above this would only add to the rounding.
    ceiling = 2 * total_cost(graph, labels)
    tables = np.minimum(edge_tables(graph), ceiling)
    graph = with_edges(
        graph._replace(unary=np.minimum(graph.unary, ceiling)),
        graph.scope.reshape(-1, 2),
        tables,
        graph.origin,
    )
    spins = spin_graph(graph)
    offset = core.constant + total_cost(graph, labels) - spin_energy(spins, spins_of(labels))
    search, order = dense_search(spins)
    depth, lowest = 0, np.inf
    for _ in worker.rounds():
        known = root.best_cost - offset
        enough = 0.9 * (root.best_cost - root.target) if known < np.inf else 0.0
        depth, found, lowest = explore(search, depth, enough, known, lowest, _WORK_A_ROUND)
        if found < known:
            worker.offer(labels_of(search.best[np.argsort(order)], graph), "dense search")
        if depth < 0:
            # No sum above has more terms than this, or terms that are larger in all.
            magnitude = core.constant + float(tables.sum() + graph.unary.sum())
            error = (graph.num_factors + 8 * graph.num_variables) * sys.float_info.epsilon * magnitude
            bound = min(set_aside, offset + lowest - error)
            worker.raise_bound(
                bound,
                BoundSource.EXACT_METHOD,
                "dense search",
                min(error / max(bound, 2 * error), 16 * root.rounding),
            )
            return


def ask_cpsat(worker: Worker) -> None:
    root = worker.store.root
    with root.clock.paused():
        solver = registry.configured("cpsat", {})
    for _ in worker.rounds():
        length = tuning.CPSAT_ROUND if root.threads > 1 else 1
        part = worker.linked(solver.name, length * worker.store.hope * root.clock.seconds)
        solver.search(part)
        if not part.out_of_time:
            return
