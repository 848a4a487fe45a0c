"""A run from its set-up to its stop, which leaves something to conclude from however it ends."""

import logging
import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.kernels.exact_totals import exact_totals
from mapbench.kernels.factor_graph import FactorGraph, total_cost
from mapbench.kernels.normal_form import Baseline
from mapbench.model import Model
from mapbench.model.arrays import Ints, exact_sum, partial_sums, starts_of
from mapbench.result import StopReason
from mapbench.runtime.clock import Clock
from mapbench.solvers.base import Solver
from mapbench.solvers.run import Run
from mapbench.solvers.start import Budget, start_run
from mapbench.spare_memory import TooLargeError


class Attempt:
    _can_score = False

    def __init__(self, model: Model, clock: Clock, budget: Budget, start: Ints | None = None) -> None:
        self._model, self._clock, self._budget, self._start = model, clock, budget, start
        self.started: Run | None = None
        """Once it is set, scoring labels needs no compiler, which abandoned work may be holding."""

    def set_up(self, solver: Solver | None = None) -> Run:
        run = start_run(self._model, self._clock, self._budget, solver)
        run.start = None if self._start is None else run.extended(self._start)
        if not Attempt._can_score:
            total_cost(run.graph, run.cheapest_labels())
            exact_totals(self._model, np.empty((0, self._model.num_variables), np.int64))
            Attempt._can_score = True
        self.started = run
        return run

    def stop_reason(self, search: Callable[[], StopReason], solver: str, is_ours: bool = True) -> StopReason:
        """Why `search` ended. Running out of memory is a refusal only while there is nothing to lose."""
        try:
            return search()
        except KeyboardInterrupt:
            return StopReason.INTERRUPTED
        except UnsupportedModelError:
            raise
        except MemoryError as error:
            # Only the text is kept, since the error's frames hold the memory.
            cause = str(error) or "an allocation failed"
        run = self.started
        if run is None or (run.best is None and run.working is None):
            if not is_ours:
                raise MemoryError(cause)
            advice = "auto leaves out what does not fit" if run else "no solver needs less to start"
            raise TooLargeError(f"{solver} ran out of memory ({cause}); {advice}")
        run.details["out_of_memory"] = cause
        logging.getLogger("mapbench").warning(
            f"{solver} ran out of memory, so its answer is the best so far."
        )
        return StopReason.MEMORY_LIMIT

    def stand_in(self) -> Run:
        """For Ctrl-C before the set-up ended: the start or else label 0, scored without a kernel."""
        model = self._model
        labels = np.zeros(model.num_variables, np.int32) if self._start is None else self._start
        floor, shared = _floor(model), (self._clock, 0.0, np.random.default_rng(0), 1)
        run = Run(model, _variables_alone(model), False, *shared, labels, Baseline(floor))
        if (total := model.exact_total(np.maximum(labels, model.observed))) < math.inf:
            run.best, run.best_cost = labels, float(total - floor)
        return run


def _floor(model: Model) -> Fraction:
    """At most the constant plus every factor's smallest cost."""
    tables = np.flatnonzero(np.diff(model.table_start))
    extremes = np.zeros((2, len(model.table_start) - 1))
    for row, extreme in enumerate((np.minimum, np.maximum)[: 1 + (model.weights.min(initial=0) < 0)]):
        extremes[row, tables] = extreme.reduceat(model.table_entries, model.table_start[tables])
    extremes[np.isinf(extremes)] = 0
    terms = model.weights * extremes[(model.weights < 0).view(np.uint8), model.table_index]
    return Fraction(exact_sum([model.constant, *partial_sums(terms)]))


def _variables_alone(model: Model) -> FactorGraph:
    cardinalities = np.where(model.observed < 0, model.cardinalities, np.int32(1))
    starts, none = starts_of(cardinalities), np.empty(0, np.int32)
    unary = np.broadcast_to(0.0, starts[-1])
    return FactorGraph(cardinalities, starts, unary, starts[:1], none, starts[:0], unary[:0], unary[:0], none)
