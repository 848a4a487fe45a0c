"""Elimination of a whole model, or of any set of its variables, within a run's time limit."""

import math
import sys
from collections.abc import Iterator

import numpy as np

from mapbench.kernels.elimination import passes
from mapbench.kernels.elimination.buckets import bucket_workspace, plan_messages
from mapbench.kernels.elimination.calibration import calibrate
from mapbench.kernels.elimination.contraction import scratch_for
from mapbench.kernels.elimination.factor_chances import FactorChances, calibrate_factors
from mapbench.kernels.elimination.gathering import gather
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.structure.sizes import count_entries, largest_step
from mapbench.model.arrays import Floats, Ints, partial_sums
from mapbench.result import BoundSource
from mapbench.runtime.clock import OutOfTime, heed_interrupt
from mapbench.solvers.exact.orders import Forecast
from mapbench.solvers.run import Run
from mapbench.spare_memory import fits, refusal

MINIMISE, SUM = 0.0, 1.0
"""Temperatures: max-product and sum-product, in terms of costs."""


def entries_needed(graph: FactorGraph, forecast: Forecast, calibrated: bool) -> float:
    """The table entries that a `BucketTree` holds: its copy of the factors, and the messages."""
    copies = len(graph.unary) + count_entries(graph)
    return copies + forecast.message_entries + 2 * calibrated * forecast.largest_bucket


def tree_bytes(graph: FactorGraph, forecast: Forecast, calibrated: bool = False) -> float:
    """Its entries, and the arrays that lay them out and read the answer from them."""
    layout = (
        (180 + 200 * calibrated + 4 * forecast.width) * graph.num_variables
        + 20 * graph.num_factors
        + 4 * len(graph.scope)
    )
    return 8 * entries_needed(graph, forecast, calibrated) + layout + 40 * calibrated * len(graph.unary)


def loses_digits(run: Run, error: float) -> bool:
    """Whether an error is far more than a model of this size has with costs near 1."""
    return error > 5000 * run.rounding


class BucketTree:
    """The buckets of `forecast.order`, with every other variable held at `labels`."""

    def __init__(
        self,
        run: Run,
        forecast: Forecast,
        labels: Ints,
        *,
        calibrated: bool = False,
        by_maximum: bool = False,
        followed_by: Ints | None = None,
        memory_mb: float | None = None,
    ) -> None:
        """The variables `followed_by` are not held, but get buckets that are never eliminated."""
        self.run, self.order, self.labels, self.by_maximum = run, forecast.order, labels, by_maximum
        graph, self.positions, self.width = run.graph, len(self.order), forecast.width
        if not fits(needed := tree_bytes(graph, forecast, calibrated), memory_mb):
            raise refusal(f"elimination at width {forecast.width}", needed, "use loc", memory_mb)
        heed_interrupt()
        if followed_by is not None:
            self.order = np.concatenate([self.order, followed_by], dtype=np.int32)
        entries = int(entries_needed(graph, forecast, calibrated)) + 1
        self.buckets = bucket_workspace(graph, len(self.order), entries, forecast.width)
        self.scratch = scratch_for(graph.cardinalities, len(self.order))
        if not by_maximum:
            self.scratch = self.scratch._replace(levels=np.zeros((self.positions, 2)))
        self.first_message, _ = gather(graph, run.incidence, labels, self.order, self.buckets, by_maximum)
        if self.first_message < 0 or not plan_messages(self.buckets, self.positions, self.first_message):
            raise MemoryError("the forecast does not cover the tables of its order")

    def eliminate(self, temperature: float, first: int = 0, end: int | None = None) -> None:
        """Send the messages of these positions."""
        end, done = self.positions if end is None else end, 0
        slices = self.run.slices(first_work=1 << 20)
        work = 1 << 20
        while True:
            first, done, _ = passes.eliminate(
                self.buckets,
                self.scratch,
                self.first_message,
                first,
                end,
                temperature,
                self.by_maximum,
                done,
                work,
            )
            if first >= end:
                return
            if not (work := next(slices, 0)):
                raise OutOfTime

    def value(self) -> float:
        """After all messages: the reduced cost of every factor that touches the order."""
        left = passes.root_total(self.buckets, self.first_message, self.positions)
        return math.fsum([left, *partial_sums(self.scratch.levels[:, 0])])

    def error(self, value: float, log_terms: float = 0.0) -> float:
        """How far rounding can have moved `value`. `log_terms` is ln of the number of terms in its sums.

        A bucket's additions each lose an ulp of its own tables and of the messages that it takes in,
        and no entry that matters is above the whole value.
        """
        size = abs(value) + log_terms
        additions = 2 * largest_step(self.run.incidence.start) + 4
        additions += int(self.run.graph.cardinalities.max(initial=0)) if log_terms else 0
        handled = 2 * size + float(np.minimum(self.scratch.levels[:, 1], 2 * size).sum())
        return additions * sys.float_info.epsilon * handled

    def prove(self) -> None:
        """After minimising over the whole graph: give the run its optimum."""
        self.run.offer(self.decode())
        value = self.value()
        rounding = min(self.error(value) / value, self.run.rounding) if 0 < value < math.inf else 0.0
        self.run.raise_bound(value, BoundSource.EXACT_METHOD, rounding)

    def decode(self, first: int = 0, labels: Ints | None = None) -> Ints:
        """`labels` with the best choice for the positions from `first` on, which were minimised over."""
        labels = (self.labels if labels is None else labels).copy()
        chosen = labels[self.order]
        # Scratch of its own, so that several threads can decode at once.
        scratch = self.scratch._replace(block=np.empty(len(self.scratch.block)))
        passes.decode(self.buckets, scratch, first, self.positions, self.by_maximum, chosen)
        labels[self.order] = chosen
        return labels

    def context(self, position: int) -> list[int]:
        """The later positions that its bucket depends on."""
        return self._scope(self.first_message + position).tolist()

    def tables(self, position: int) -> Iterator[tuple[list[int], Floats]]:
        """Its bucket's. The first axis is its own, and the others are those of the later positions listed."""
        buckets, table = self.buckets, self.buckets.first_table[position]
        while table >= 0:
            entries, scope = (
                buckets.entries[slice(*buckets.entry_start[table : table + 2])],
                self._scope(table),
            )
            yield scope[1:].tolist(), entries.reshape(buckets.cardinalities[scope])
            table = buckets.next_table[table]

    def _scope(self, table: int) -> Ints:
        return self.buckets.scope[slice(*self.buckets.scope_start[table : table + 2])]

    def calibrate(self, temperature: float, factors: FactorChances | None = None) -> Floats:
        """Each label's reduced cost above its variable's best, laid out as the graph's unary costs.

        The model must be feasible. This overwrites the messages, so decode first.
        """
        starts = self.buckets.entry_start[: self.positions + 1]
        marginals, position = np.empty(starts[-1]), self.positions - 1
        slices = self.run.slices(first_work=1 << 20)
        while position >= 0:
            if not (work := next(slices, 0)):
                raise OutOfTime
            step = self.buckets, self.scratch, self.first_message, self.positions, position, temperature
            if factors is None:
                position = calibrate(*step, marginals, work)
            else:
                position = calibrate_factors(*step, marginals, work, factors)
        sizes = np.diff(starts)
        marginals -= np.repeat(np.minimum.reduceat(marginals, starts[:-1]), sizes)
        by_variable = np.zeros(len(self.run.graph.unary))
        shift = np.repeat(self.run.graph.unary_start[self.order] - starts[:-1], sizes)
        by_variable[np.arange(len(marginals)) + shift] = marginals
        return by_variable
