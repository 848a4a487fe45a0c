"""For searches without end, which yield after each round so that others can take a turn."""

from collections.abc import Callable, Iterator

from mapbench.kernels.labels.splicing import spliced
from mapbench.model.arrays import Ints
from mapbench.solvers.run import Run

_LEAST_WORK, _FIRST_SLICE = 1_000_000, 500_000
_WORK_PER_CALL = 50_000
"""Stands for the Python around a kernel, which is all that a tiny model takes."""
_WORK_PER_PART = 40
"""For each label and each variable of a factor: some passes over the graph."""


class Meter:
    """Cuts the work of resumable kernels into rounds, wherever the slices fall."""

    def __init__(self, run: Run) -> None:
        self.run, self.spent = run, 0
        self.round = max(_LEAST_WORK, _WORK_PER_PART * (len(run.graph.unary) + len(run.graph.scope)))
        self._due, self._slices = self.round, run.slices(_FIRST_SLICE)

    def drive(self, advance: Callable[[int], tuple[int, bool]]) -> Iterator[None]:
        """Call `advance` with budgets, for its work and whether it has finished, until it has."""
        finished = False
        while not finished and (budget := next(self._slices, 0)):
            work, finished = advance(max(1, min(budget, self._due - self.spent)))
            yield from self.charge(work + finished * _WORK_PER_CALL)

    def charge(self, work: int) -> Iterator[None]:
        self.spent += work
        if self.spent >= self._due:
            self._due = self.spent + self.round
            yield
            self._slices = self.run.slices(_FIRST_SLICE)


def contribute(run: Run, labels: Ints) -> float:
    """Offer the best labels with every patch of `labels` that is no worse, and return their cost."""
    best = run.best
    return run.offer(labels if best is None else spliced(run.graph, run.incidence, best, labels))
