"""A compiled branch and bound for a few dense spins, where penalties slow `sdp`. It cannot be checked."""

import sys

import numpy as np

from mapbench.kernels.factor_graph import total_cost
from mapbench.kernels.spins.dense_spins import dense_search, explore
from mapbench.kernels.spins.spin_graph import labels_of, spin_energy, spin_graph, spins_of
from mapbench.result import BoundSource
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.cuts.binary import edge_tables, with_edges

_WORK_A_ROUND = 1 << 16


def share(core: Subproblem) -> float:
    is_dense = core.mean_degree >= tuning.DENSE_DEGREE and core.graph.num_variables <= tuning.DENSE_SPINS
    return is_dense and core.has_spins


def search(worker: Worker) -> None:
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
    state, order = dense_search(spins)
    depth, lowest = 0, np.inf
    for _ in worker.rounds():
        known = root.best_cost - offset
        enough = 0.9 * (root.best_cost - root.target) if known < np.inf else 0.0
        depth, found, lowest = explore(state, depth, enough, known, lowest, _WORK_A_ROUND)
        if found < known:
            worker.offer(labels_of(state.best[np.argsort(order)], graph), "dense search")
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
