"""Named solvers as tasks."""

from collections.abc import Callable

from mapbench.solvers import registry
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.cuts.moves import expansion_applies


def solver(name: str, step: str | None = None) -> Callable[[Worker], None]:
    """With its defaults, in one round."""
    method = registry.configured(name, {})

    def work(worker: Worker) -> None:
        if next(worker.rounds(), False) is None:
            worker.store.book(step or name)
            method.search(worker.linked(step or name))

    return work


def suits_expansion(problem: Subproblem) -> bool:
    graph = problem.graph
    return (
        graph.num_variables >= tuning.FEWEST_FUSED
        and graph.cardinalities.max() > 2
        and expansion_applies(graph)
    )
