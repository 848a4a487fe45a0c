"""Named solvers as tasks."""

from collections.abc import Callable, Generator
from contextlib import closing

from mapbench.solvers import registry
from mapbench.solvers.auto import opening, tuning
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.run import Run


def solver(name: str, step: str | None = None, listens: bool = True) -> Callable[[Worker], None]:
    """With its defaults, in one round. Unless it `listens`, it starts afresh."""
    method = registry.configured(name, {})

    def work(worker: Worker) -> None:
        if next(worker.rounds(), False) is None:
            worker.store.book(step or name)
            method.search(part := worker.linked(step or name, listens=listens))
            worker.adopt_proof(part)

    return work


def eliminate(worker: Worker) -> None:
    """At any cost that memory allows, for a model that is too wide for the prover's budgets so far."""
    run = worker.linked("elimination", listens=False)
    if next(worker.rounds(), False) is None and (tree := opening.eliminated(run, tuning.MOST_OPERATIONS)):
        tree.prove()


def in_rounds(name: str, rounds: Callable[[Run], Generator[None, None, None]]) -> Callable[[Worker], None]:
    """For a solver that yields between its rounds."""

    def work(worker: Worker) -> None:
        worker.store.book(name)
        # Closing a search makes it offer what it holds.
        with closing(rounds(part := worker.linked(name))) as search:
            for _ in zip(worker.rounds(), search, strict=False):
                worker.adopt_proof(part)
        worker.adopt_proof(part)

    return work
