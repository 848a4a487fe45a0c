"""What is worked out once for a structure: its cut network, or its elimination order and program."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from mapbench.api import solve
from mapbench.errors import UnsupportedModelError
from mapbench.kernels.cases.kept_cut import ACCOUNT, KeptCut, wire
from mapbench.kernels.cases.programs import Lanes, Program, load_shared, write_program
from mapbench.kernels.cases.scoring import OPEN, Answers, Ledger, score
from mapbench.kernels.cuts.network import network_for
from mapbench.kernels.source import Source
from mapbench.kernels.structure.adjacency import incidence_of
from mapbench.kernels.support.lanes import DOUBLE_LANES
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, starts_of
from mapbench.result import Result
from mapbench.solvers.auto.opening import looks_narrow, opening_budget
from mapbench.solvers.base import Solver
from mapbench.solvers.cuts.binary import plain_form
from mapbench.solvers.cuts.mincut import MinCut
from mapbench.solvers.exact.cheap_order import cheap_order
from mapbench.solvers.exact.elimination import Elimination
from mapbench.solvers.exact.orders import Forecast
from mapbench.solvers.registry import configured
from mapbench.solvers.run import Run
from mapbench.solvers.start import untimed_run
from mapbench.spare_memory import fits

_MOST_OPERATIONS = 3e7
"""Of an elimination that takes the place of `auto`, which may prune its way through a wider model."""
_CUT_BYTES = 120
"""For each factor: the network, its terms and the ledger."""
_MOST_SLOTS = 1 << 22


class Plan:
    """For the models that differ from `example` only in their costs, and by further evidence."""

    def __init__(self, example: Model, method: Solver, seed: int) -> None:
        self._example, self._method, self._seed = example, method, seed
        is_plain = method.is_ours() and not example.constraints and method == configured(method.name, {})
        self._may_cut = is_plain and method.name in ("auto", "mincut")
        self._may_eliminate = is_plain and method.name in ("auto", "elimination")

    @cached_property
    def _run(self) -> Run:
        return untimed_run(self._example, self._seed)[0]

    @cached_property
    def flips(self) -> Ints | None:
        """Those that make the example submodular, if a cut is the way to solve it."""
        model = self._example
        if not self._may_cut or model.max_arity > 2 or (model.cardinalities != 2).any():
            return None
        graph = self._run.graph
        if self._may_eliminate and graph.num_factors < graph.num_variables and self.forecast:
            return None  # A cut can be slow on long chains.
        return form.flips if (form := plain_form(graph)) else None

    @cached_property
    def forecast(self) -> Forecast | None:
        if not self._may_eliminate:
            return None
        budget = max(_MOST_OPERATIONS, opening_budget(self._run))
        return cheap_order(self._run, budget) if looks_narrow(self._run, budget) else None

    def method(self) -> Solver:
        if self.flips is not None:
            return MinCut()
        return Elimination(order=tuple(self.forecast.order.tolist())) if self.forecast else self._method

    def solve(self, model: Model, method: Solver, **keywords: Any) -> Result:
        """A plain solve of one of the models. If `method` refuses it, the caller's own solver may not."""
        if method.name != self._method.name:
            with suppress(UnsupportedModelError):
                return solve(model, method, **keywords)
            method = self._method
        return solve(model, method, **keywords)

    def cut(self, source: Source, copies: int = 1) -> KeptCut | None:
        if self.flips is None or not fits(copies * _CUT_BYTES * len(source.weights)):
            return None
        count, factors, arities = len(self.flips), len(source.weights), np.diff(source.scope_start)
        cut = KeptCut(
            network_for(count, source.scope[np.repeat(arities == 2, arities)]),
            incidence_of(count, source.scope_start, source.scope),
            self.flips,
            members=np.arange(count, dtype=np.uint32),
            arc_of_factor=np.empty(factors, np.uint32),
            terms=np.empty((factors, 4)),
            terminals=np.empty(count),
            account=np.zeros(1, ACCOUNT),
        )
        wire(cut, source)
        return cut

    def program(
        self, source: Source, varies: Ints, most_operations: float, copies: int = 1
    ) -> Program | None:
        """The factors that `varies` does not mark share their slots where they share a table and a weight."""
        forecast, model = self.forecast, self._example
        if forecast is None or forecast.operations > most_operations:
            return None
        order = forecast.order[self._run.graph.cardinalities[forecast.order] > 1]
        factors, steps = len(varies), 2 * len(order) + 1
        keys = np.where(varies, -1 - np.arange(factors), source.table_index) + 1j * source.weights
        _, users, place = np.unique(keys, return_index=True, return_inverse=True)
        starts = 1 + starts_of(np.diff(source.table_start)[source.table_index[users]])
        axes = len(source.scope) + len(order) * (forecast.width + 1)
        program = Program(
            order,
            fixed=np.maximum(model.observed, 0),
            first_slot=np.append(starts[place], np.empty(steps, np.int64)),
            origin=np.empty(factors + steps, np.int64),
            axis_start=np.zeros(factors + steps + 1, np.int64),
            axes=np.empty(axes, np.int32),
            strides=np.empty(axes, np.int64),
            steps=np.empty((steps, 3), np.int64),
            operands=np.empty(0, np.uint32),
        )
        scratch = np.empty((5, factors + steps), np.int64)
        slots, operands = write_program(program, source, int(starts[-1]), scratch)
        if slots > _MOST_SLOTS or not fits(4 * operands + copies * slots * 16 * DOUBLE_LANES):
            return None
        program = program._replace(operands=np.empty(operands, np.uint32))
        write_program(program, source, int(starts[-1]), scratch)
        return program


def lanes_for(program: Program, source: Source, varies: Ints) -> Lanes:
    slots = int(program.first_slot[-1]) + 1
    lanes = Lanes(_aligned(slots), _aligned(slots), np.flatnonzero(varies))
    load_shared(
        program, source, np.unique(program.first_slot[: len(varies)], return_index=True)[1], lanes.slots
    )
    return lanes


def _aligned(slots: int) -> Floats:
    """No slot straddles more lines of the cache than it must."""
    room = np.empty((slots + 1) * DOUBLE_LANES)
    return room[-room.ctypes.data % 64 // 8 :][: slots * DOUBLE_LANES]


def ledger_for(model: Model, source: Source) -> Ledger:
    count = model.num_factors
    ledger = Ledger(
        np.empty(count), np.empty(count), np.empty(count, bool), np.empty(6), model.constant, model.cutoff
    )
    score(source, ledger, np.zeros(model.num_variables, np.int64), np.ones(count, bool))
    return ledger


def open_answers(cases: int, variables: int) -> Answers:
    return Answers(
        assignments=np.empty((cases, variables), np.int64),
        energies=np.full(cases, np.inf),
        lower_bounds=np.full(cases, -np.inf),
        tolerances=np.zeros(cases),
        statuses=np.full(cases, OPEN, np.uint8),
    )
