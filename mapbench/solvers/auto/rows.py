"""`auto` under constraints: which of its tasks still pay, and those that take the constraints as rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mapbench.model.arrays import Ints
from mapbench.model.rewriting import FEW_SUMS, SHORT
from mapbench.result import BoundSource
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.prove import cpsat_task as cpsat
from mapbench.solvers.auto.prove import pricing, relaxing
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.search.plain import in_rounds
from mapbench.solvers.auto.task import Task, Worker
from mapbench.solvers.rows import searches, swaps
from mapbench.solvers.rows.link import Link
from mapbench.solvers.run import Run
from mapbench.solvers.start import Budget, run_on


def _relaxation_wait(problem: Subproblem) -> float:
    """Over dense tables it is slow to set up, and far from the optimum."""
    return 100 * (problem.mean_degree > tuning.DENSE_DEGREE)


_WEIGHTING = Task(
    "weighting", in_rounds("weighting", searches.weighting_rounds), 2, "icm", wait=4, copies=True
)
_ROW_TASKS = (
    Task("swaps", in_rounds("swaps", swaps.rounds), 4, "icm", wait=0, copies=True),
    Task("prices", in_rounds("prices", pricing.rounds), 4, "mincut", wait=0, proves=True),
    Task("relaxation", in_rounds("relaxation", relaxing.rounds), 1, wait=_relaxation_wait, proves=True),
    _WEIGHTING,
    Task("chains", in_rounds("chains", searches.chain_rounds), 1, "icm", wait=8, copies=True),
    Task("cpsat", cpsat.ask, 1, proves=True, wait=30, repeats=False),
)


def tasks_for(run: Run, tasks: Sequence[Task]) -> list[Task]:
    """Where each constraint is one small table, those tasks lose nothing."""
    source, model = run.source, run.model
    sums = model.num_variables - source.num_variables
    arity = np.diff(model.scope_start[source.num_factors :]).max(initial=0)
    if run.rows is None and not sums and arity <= math.log2(SHORT):
        return [*tasks] if arity <= 2 else [*tasks, _on_rows(_WEIGHTING)]
    has_pairs = source.max_arity > 1 and source.cardinalities.max() == 2
    own = [_on_rows(task) for task in _ROW_TASKS if has_pairs or task.name != "swaps"]
    if run.rows:
        return own
    searches_too, names = sums <= FEW_SUMS * source.num_variables, {task.name for task in own}
    return own + [
        task
        for task in tasks
        if task.name not in names and (searches_too or task.proves or task.name == "elimination")
    ]


def _on_rows(task: Task) -> Task:
    return replace(task, work=lambda worker: task.work(_RowsWorker(**vars(worker))), needs_factors=False)


@dataclass
class _RowsWorker(Worker):
    """Its linked runs are on the model's own tables, with `rows`."""

    _links: list[Link] = field(default_factory=list)

    def linked(self, step: str, seconds: float = math.inf, listens: bool = True) -> Run:
        store, root, own = self.store, self.store.root, self.run
        shape = store.shared("rows", store.whole, lambda: run_on(root.source, root.clock, Budget()))
        time_limit = min(own.time_limit, own.clock.seconds + seconds)
        part = replace(shape, time_limit=time_limit, rng=own.rng, threads=own.threads, halt=own.halt)
        part.links, part.wants_proof = shape.links, store.tree.keeps_steps
        variables = np.arange(root.graph.num_variables)
        whole = Subproblem(root.links, 0.0, variables, variables)

        def offer(labels: Ints) -> None:
            # `Worker.offer` counts only tables.
            own_best = min(self.gains.own_best, part.floor - root.floor + part.best_cost)
            self.offer(labels, step, whole)
            self.gains.own_best = own_best

        def raise_bound(bound: float, source: BoundSource, rounding: float) -> None:
            self.raise_bound(bound, source, step, rounding)

        def pause() -> None:
            link.adopt_proof()
            own.pause()
            if listens:
                link.take_in()

        self._links[:] = [link := Link(part, root, offer, raise_bound)]
        part.pause = pause
        if listens:
            link.take_in()
        return part

    def adopt_proof(self, part: Run) -> None:
        self._links[-1].adopt_proof()
