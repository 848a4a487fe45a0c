"""What a session keeps from one solve to the next: a flow, an elimination's program, or messages."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, Self

import numpy as np

from mapbench.kernels.cases import kept_cut
from mapbench.kernels.cases.programs import Program, eliminate_cases
from mapbench.kernels.cases.scoring import OPEN, OPTIMAL, Cases, rescore, score
from mapbench.kernels.cuts.max_flow import search
from mapbench.kernels.cuts.network import SOURCE
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.source import Source
from mapbench.loops.cases import frozen
from mapbench.loops.plans import Plan, lanes_for, ledger_for, open_answers
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints
from mapbench.result import StopReason
from mapbench.runtime.memory import bytes_needed
from mapbench.solvers.base import Solver
from mapbench.solvers.messages.dual_ascent import DualAscent
from mapbench.solvers.messages.trws import Trws
from mapbench.solvers.run import Run
from mapbench.spare_memory import fits

_NONE = np.empty(0, np.int64)
_FLOW_SLICE = 1_000_000
"""Steps between two looks at the time: about 10 ms."""
_MOST_OPERATIONS = 1e5
"""Of a program. A longer one wastes more on its idle lanes than a plain solve costs."""
_OPENING_SWEEPS, _OPENING_SHARE = 30, 0.2
"""Of message passing before `auto`, and the most of the time left that it takes."""
_MOST_MESSAGE = 1e4
"""In typical costs."""


class Resumed(ABC):
    """It reads the session's source. Once it is made, its kernels are compiled."""

    kept: ClassVar[str]

    def __init__(self, model: Model, source: Source) -> None:
        self._source, self._ledger = source, ledger_for(model, source)
        self._every_factor = np.ones(model.num_factors, bool)
        self.answers = open_answers(1, model.num_variables)

    @abstractmethod
    def settle(self, goes_on: Callable[[], bool]) -> bool:
        """Whether `answers` now has the optimum."""

    def note(self, variables: Ints, edges: Ints | None) -> None:  # noqa: B027
        """Of an edit."""

    def labels_so_far(self, earlier: Ints | None) -> Ints | None:
        return earlier


class ResumedProgram(Resumed):
    kept = "order"

    def __init__(self, model: Model, source: Source, program: Program) -> None:
        super().__init__(model, source)
        self._program, self._lanes = program, lanes_for(program, source, np.ones(model.num_factors, bool))
        none = frozen(np.empty((1, 0)), np.float64)
        self._as_it_is = Cases(none, none, none, _NONE, frozen(none, np.int32))
        self._eliminate(_NONE)

    @classmethod
    def of(cls, plan: Plan, model: Model, source: Source) -> Self | None:
        program = plan.program(source, np.ones(model.num_factors, bool), _MOST_OPERATIONS)
        return program and cls(model, source, program)

    def settle(self, goes_on: Callable[[], bool]) -> bool:
        self.answers.statuses[0] = OPEN
        self._eliminate(np.zeros(1, np.int64))
        return bool(self.answers.statuses[0] == OPTIMAL)

    def _eliminate(self, rows: Ints) -> None:
        scoring = self._source, self._ledger, self._every_factor
        eliminate_cases(self._program, self._lanes, *scoring, self._as_it_is, self.answers, rows)


class ResumedCut(Resumed):
    kept = "flow"

    def __init__(self, model: Model, source: Source, cut: kept_cut.KeptCut) -> None:
        super().__init__(model, source)
        self._cut, self._labels, self._sides = (
            cut,
            self.answers.assignments[0],
            np.zeros(model.num_variables, bool),
        )
        self._variables, self._edges = [_NONE], [_NONE]
        self._is_loaded = self._is_scored = False
        # All with nothing to do.
        kept_cut.load(cut._replace(members=cut.members[:0]), source._replace(weights=source.weights[:0]))
        kept_cut.edit(cut, source, _NONE, _NONE)
        search(cut.network, 0)
        rescore(source, self._ledger, self._labels, cut.incidence, _NONE)
        kept_cut.judge_cut(cut, self._ledger, open_answers(1, 0), 0)

    @classmethod
    def of(cls, plan: Plan, model: Model, source: Source) -> Self | None:
        cut = plan.cut(source)
        return cut and cls(model, source, cut)

    def note(self, variables: Ints, edges: Ints | None) -> None:
        self._variables.append(variables)
        if edges is not None:
            self._edges.append(edges)

    def settle(self, goes_on: Callable[[], bool]) -> bool:
        """A network that has drifted too far to settle the model is loaded afresh."""
        cut, variables, edges = self._cut, np.concatenate(self._variables), np.concatenate(self._edges)
        # An exception from here on, as from the application's own handler of Ctrl-C, leaves it to be loaded.
        was_loaded, self._is_loaded = self._is_loaded, False
        self._variables, self._edges = [_NONE], [_NONE]
        is_edit = was_loaded and len(variables) < len(self._labels)
        if is_edit and kept_cut.edit(cut, self._source, edges, variables):
            is_settled = self._finish(goes_on, variables)
            if is_settled or not goes_on():
                self._is_loaded = True
                return is_settled
        self._is_scored = False
        if not kept_cut.load(cut, self._source):
            return False
        is_settled = self._finish(goes_on, variables)
        self._is_loaded = is_settled or not goes_on()
        return is_settled

    def labels_so_far(self, earlier: Ints | None) -> Ints | None:
        return earlier if earlier is not None else (self._cut.network.tree == SOURCE) ^ self._cut.flips

    def _finish(self, goes_on: Callable[[], bool], edited: Ints) -> bool:
        cut, was_scored, self._is_scored = self._cut, self._is_scored, False
        while not search(cut.network, _FLOW_SLICE):
            if not goes_on():
                return False
        sides = cut.network.tree == SOURCE
        if was_scored:
            moved = np.flatnonzero(sides != self._sides)
            self._labels[moved] ^= 1
            rescore(self._source, self._ledger, self._labels, cut.incidence, np.concatenate([edited, moved]))
        else:
            self._labels[:] = sides ^ cut.flips
            score(self._source, self._ledger, self._labels, self._every_factor)
        self._sides, self._is_scored = sides, True
        return kept_cut.judge_cut(cut, self._ledger, self.answers, 0)


def with_kept_messages(method: Solver, model: Model) -> Solver:
    passes_messages = method.name in ("auto", "trws") and method.is_ours() and not model.constraints
    return _KeptMessages(method, model) if passes_messages else method


class _KeptMessages(Solver):
    """`trws` from its last messages; or a few sweeps of that, and then `auto` if they leave a gap."""

    def __init__(self, method: Solver, model: Model) -> None:
        vars(self)["name"] = method.name
        self._method, self._model = method, model
        self._messages: Floats | None = None
        """For each label of each variable of each of the model's factors."""

    def search(self, run: Run) -> StopReason:
        if isinstance(self._method, Trws):
            return self._pass_messages(self._method, run)
        if fits(2 * bytes_needed("trws", run.graph)):
            limit, run.time_limit = run.time_limit, run.clock.seconds + _OPENING_SHARE * run.seconds_left
            try:
                self._pass_messages(Trws(max_iterations=_OPENING_SWEEPS), run)
            finally:
                run.time_limit = limit
        return StopReason.COMPLETED if run.gap_closed else self._method.search(run)

    def _pass_messages(self, trws: Trws, run: Run) -> StopReason:
        model, graph = self._model, run.graph
        is_kept = np.zeros(model.num_factors, bool)
        is_kept[graph.origin] = True
        is_kept = (
            is_kept.repeat(np.diff(model.scope_start)) & (graph.cardinalities > 1)[model.scope_variables]
        )
        is_kept = is_kept.repeat(model.cardinalities[model.scope_variables])
        start = None if self._messages is None else self._messages[is_kept]
        # What a penalty left behind would drown the costs that come after it.
        if start is not None and not np.abs(start).max(initial=0) <= _MOST_MESSAGE * _typical_cost(graph):
            start = None
        ascent = DualAscent(graph, run.incidence, run.slices(), trws.memory_mb, start)
        # Messages that come from elsewhere give a bound only after a whole sweep.
        if start is not None and not ascent.sweep(1, run.slices()):
            return StopReason.TIME_LIMIT
        stop_reason = trws.improve(run, ascent)
        messages = np.zeros(len(is_kept))
        messages[is_kept] = ascent.messages
        self._messages = messages
        return stop_reason


def _typical_cost(graph: FactorGraph) -> float:
    """The largest finite one of a factor of average weight."""
    largest = graph.tables.max(initial=0, where=graph.tables < np.inf)
    return float(largest * graph.weight.sum()) / max(1, graph.num_factors)
