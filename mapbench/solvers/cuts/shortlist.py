"""For images: cuts, and moves in which each variable chooses among its few most promising labels.

Message passing ranks the labels. On the shortlists it is several times cheaper, so it can run there for
long enough to settle wide, nearly flat regions, where cuts between two labels get stuck.
"""

import contextlib
import itertools
import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from mapbench.kernels.cuts.shortlisting import shortlisted
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.reduction.restriction import restricted
from mapbench.model.arrays import Ints
from mapbench.options import option
from mapbench.result import BoundSource, StopReason
from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.memory import bytes_needed, require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.cuts.descent import make_cycle, starting_labels
from mapbench.solvers.cuts.fusion import fuse_labels
from mapbench.solvers.cuts.movers import Expander
from mapbench.solvers.messages.dual_ascent import DualAscent
from mapbench.solvers.run import Run
from mapbench.spare_memory import TooLargeError, fits

FEW_LABELS = 16
"""With no more, cycles of cuts are cheaper than ranking the labels."""
_MANY_LABELS = 100
"""With more, shortlists cost so little beside the ranking that they are first tried halfway through it."""
_OPENING_MOVES = 2
_SEAM_WIDTHS = (2, 8)
_SEAM_SHARE = 0.25
"""Of the variables. Seams that cover more are no cheaper than the whole graph."""
_FIRST_SWEEPS = 16
_LOOKS = 4
"""Roundings of each smaller graph, each after as many sweeps as the whole one has had."""
_SAMPLE = 2000


@dataclass(frozen=True, kw_only=True)
class Shortlist(Solver):
    """Expansion moves, and fusion with what message passing finds among each variable's likeliest labels."""

    name = "shortlist"

    max_rounds: int | None = option(
        None, help="Each is twice as long as the last; None to go on until one gains nothing.", minimum=1
    )

    def search(self, run: Run) -> StopReason:
        run.require_pairwise(self.name)
        require_room(self.name, run.graph)
        for _ in rounds(run, self.max_rounds):
            pass
        if run.gap_closed:
            return StopReason.COMPLETED
        if run.out_of_time:
            return StopReason.TIME_LIMIT
        is_cut_short = run.details.get("rounds", 0) == self.max_rounds
        return StopReason.ITERATION_LIMIT if is_cut_short else StopReason.CONVERGED


def applies(graph: FactorGraph) -> bool:
    """Whether the graph is pairwise, is not binary, and has neighbours that nearly always prefer to agree."""
    if not graph.is_pairwise or graph.num_factors == 0 or graph.cardinalities.max() <= 2:
        return False
    rng = np.random.default_rng(0)
    edges = rng.integers(graph.num_factors, size=_SAMPLE)
    rows, columns = graph.cardinalities[graph.scope.reshape(-1, 2)[edges]].T.astype(np.int64)
    a, b = rng.integers(np.minimum(rows, columns), size=(2, _SAMPLE))
    same, crossed = (
        graph.tables[graph.table_offset[edges] + np.stack([a, b]) * columns + np.stack(others)].sum(axis=0)
        for others in ([a, b], [b, a])
    )
    return bool(np.count_nonzero(same < crossed) > 9 * np.count_nonzero(same > crossed))


def rounds(run: Run, max_rounds: int | None = None) -> Generator[DualAscent | None, None, None]:
    """Improve `run.best` on a pairwise graph until a round gains nothing, the gap closes or time is up.

    Yields its messages after each cycle of cuts and each fusion. Others may improve `run.best` at any time.
    """
    starting_labels(run, Expander)
    if run.graph.num_factors == 0 or run.gap_closed or run.out_of_time:
        return
    with contextlib.suppress(OutOfTime):
        for _ in (search := _Search(run)).steps(max_rounds):
            yield search.ascent
            if run.gap_closed or run.out_of_time:
                return


class _Search:
    """Any step may raise `OutOfTime`."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.ascent: DualAscent | None = None
        self._expander = Expander(run, run.initial_labels())

    def steps(self, max_rounds: int | None) -> Iterator[None]:
        expander = self._expander
        if expander.num_labels <= FEW_LABELS:
            yield from self._descend()
            with contextlib.suppress(TooLargeError):
                yield from self._mend_seams()
        else:
            # Coarse to fine, by reversed bits, so that ordered labels are all near one that comes early.
            expander.order.sort(key=lambda label: (label == 0, f"{label:b}"[::-1]))
            # Some gain at once, since the first messages take a while on a large image.
            self._cycle(_OPENING_MOVES)
            yield
        with contextlib.suppress(TooLargeError):
            yield from self._rounds(max_rounds)
        yield from self._descend()

    def _rounds(self, max_rounds: int | None) -> Iterator[None]:
        run = self.run
        ascent = self.ascent = DualAscent(run.graph, run.incidence, run.slices())
        for done in itertools.islice(itertools.count(), max_rounds):
            before, sweeps = run.best_cost, _FIRST_SWEEPS << done
            run.details["rounds"] = done + 1
            if done == 0:
                yield from self._ascend(ascent, 1)
                yield from self._ascend(ascent, sweeps // 4)
                if self._expander.num_labels > _MANY_LABELS:
                    yield from self._choose_among(self._shortlists(ascent, sweeps // 2, done), sweeps // 2)
            yield from self._ascend(ascent, sweeps - 1)
            yield from self._choose_among(self._shortlists(ascent, sweeps, done), sweeps)
            yield from self._descend()
            if not run.best_cost < before:
                return

    def _ascend(self, ascent: DualAscent, sweeps: int) -> Iterator[None]:
        self._fuse(self._rounded(ascent, sweeps))
        source = BoundSource.EXACT_METHOD if ascent.infeasible else BoundSource.DUAL
        self.run.raise_bound(ascent.bound(), source, rounding=0.0)
        yield

    def _shortlists(self, ascent: DualAscent, sweeps: int, rounds_done: int) -> Ints:
        """They grow with the rounds."""
        run, graph = self.run, self.run.graph
        ascent.accelerate(sweeps - 1 - ascent.sweeps, run.slices)
        if (beliefs := ascent.preferences(run.slices())) is None:
            raise OutOfTime
        extra = math.sqrt(len(graph.unary) / graph.num_variables) * (1 + rounds_done / 2) / 4
        return shortlisted(graph.unary_start, beliefs, 1 + extra)

    def _mend_seams(self) -> Iterator[None]:
        """Free the variables near a change of label, where a cut may have overstated the costs."""
        graph = self.run.graph
        ends = graph.scope.reshape(-1, 2)
        labels, is_free = self.run.initial_labels(), np.zeros(graph.num_variables, np.bool_)
        is_free[ends[labels[ends[:, 0]] != labels[ends[:, 1]]]] = True
        for width in range(1, max(_SEAM_WIDTHS) + 1):
            is_free[ends[is_free[ends[:, 0]] != is_free[ends[:, 1]]]] = True
            self.run.pause()
            if is_free.mean() > _SEAM_SHARE or self.run.out_of_time:
                return
            if width in _SEAM_WIDTHS:
                yield from self._choose_among(np.repeat(is_free, graph.cardinalities), _FIRST_SWEEPS)

    def _choose_among(self, alive: Ints, sweeps: int) -> Iterator[None]:
        """Pass messages on the labels in a mask of `graph.unary`, and on the best ones so far."""
        run = self.run
        alive[run.graph.unary_start[:-1] + run.initial_labels()] = True
        run.pause()
        small = restricted(run.graph, alive)
        run.pause()
        if small.graph.num_variables == 0:
            return
        ascent = DualAscent(small.graph, slices=run.slices())
        for look in range(1, _LOOKS + 1):
            if (labels := self._rounded(ascent, look * sweeps)) is not None:
                self._fuse(small.lift(labels))
            yield
            if small.constant + ascent.bound() >= run.target:
                return

    def _rounded(self, ascent: DualAscent, sweeps: int) -> Ints | None:
        if not ascent.accelerate(sweeps - ascent.sweeps, self.run.slices):
            raise OutOfTime
        return ascent.round(self.run.slices())

    def _fuse(self, labels: Ints | None) -> None:
        run = self.run
        if labels is None:
            return
        run.pause()
        if (best := run.best) is not None and fits(bytes_needed("fuse", run.graph)):
            labels = fuse_labels(run.graph, best, labels, run.slices())
        run.offer(labels)
        run.pause()

    def _descend(self) -> Iterator[None]:
        before = math.inf
        while self.run.best_cost < before:
            before = self.run.best_cost
            self._cycle()
            yield

    def _cycle(self, most_moves: int | None = None) -> None:
        run, expander = self.run, self._expander
        with run.lock:
            start, cost = run.best, run.best_cost
        if start is None:
            return
        expander.adopt(start)
        try:
            make_cycle(expander, cost, most_moves)
        finally:
            rival = run.best
            run.offer(expander.labels)
        if rival is not start:
            self._fuse(expander.labels if run.best is rival else rival)
