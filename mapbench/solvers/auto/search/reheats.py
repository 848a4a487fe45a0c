"""Warm restarts from the best spins. Each is short beside the run, and what two gain at once adds up."""

from dataclasses import dataclass

from mapbench.kernels.factor_graph import total_cost
from mapbench.kernels.spins.spin_graph import labels_of, spins_of
from mapbench.model.arrays import Ints
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.search.spin_breeder import best_mixture
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.local.annealing import Chain


@dataclass
class _Walk:
    """Shared by the task's copies."""

    labels: Ints
    """As good as the best, from which they drift across plateaus."""
    sweeps: float = tuning.FIRST_REHEAT


def improve(worker: Worker) -> None:
    problem, run, graph = worker.problem, worker.run, worker.problem.graph
    chain = Chain(run, problem.spins)
    walk = worker.store.shared("reheats", problem, lambda: _Walk(worker.best()))
    for _ in worker.rounds():
        start = walk.labels = min(walk.labels, worker.best(), key=lambda labels: total_cost(graph, labels))
        walk.sweeps = min(walk.sweeps * tuning.REHEAT_GROWTH, tuning.MOST_ANNEAL)
        labels = labels_of(chain.reheated(spins_of(start), round(walk.sweeps)), graph)
        if (rival := walk.labels) is not start:
            labels = best_mixture(
                run, problem.spins, sorted([labels, rival], key=lambda x: total_cost(graph, x))
            )
        walk.labels = labels
        worker.offer(labels, "reheats")
