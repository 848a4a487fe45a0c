"""python-sat's RC2."""

import dataclasses
import math
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mapbench import formats
from mapbench.errors import FormatError, UnsupportedModelError
from mapbench.model import Model
from mapbench.model.arrays import starts_of
from mapbench.result import BoundSource, StopReason
from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.thread import Leash
from mapbench.solvers.outside.adapter import Peer
from mapbench.solvers.outside.toulbar2_input import Wcsp, wcsp_of
from mapbench.solvers.programs.base import add_to_detail
from mapbench.solvers.programs.supervision import supervise
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class Rc2(Peer):
    """Core-guided MaxSAT, on binary models whose constraints are clauses. Its first answer is the optimum.

    It is set as its own mode "b" is: stratified, with at-most-one detection, exhaustion and minimal cores.
    """

    name = "rc2"
    packages = ("python-sat",)
    takes_constraints = True

    def compete(self, run: Run) -> StopReason:
        if run.graph.cardinalities.max(initial=0) > 2:
            raise UnsupportedModelError("rc2 takes binary variables; toulbar2 and cpsat take any")
        while True:
            known_cost = run.best_cost
            add_to_detail(run, "rounds", 1)
            with run.clock.paused():
                wcsp = wcsp_of(run, self.name)
                library, formula = self.library("pysat.examples.rc2"), self._formula(wcsp.model)
            try:
                supervise(run, partial(_solve, library, formula, wcsp, run))
            except OutOfTime:
                return StopReason.TIME_LIMIT
            # A proof leaves a gap if its unit was too coarse for the cost that it found.
            if run.gap_closed or not run.best_cost < known_cost / 2:
                return StopReason.COMPLETED

    def _formula(self, model: Model) -> Any:
        # A variable without a choice gets a second label, which is in no clause.
        sizes, is_fixed = np.diff(model.table_start), model.cardinalities == 1
        sizes[: len(is_fixed)] = 2
        entries = np.insert(model.table_entries, model.table_start[: len(is_fixed)][is_fixed], 0)
        binary = dataclasses.replace(
            model,
            cardinalities=sizes[: len(is_fixed)],
            table_start=starts_of(sizes),
            table_entries=entries,
            cutoff=math.inf,
        )
        with tempfile.TemporaryDirectory(prefix="mapbench-") as folder:
            try:
                formats.write(binary, path := Path(folder) / "model.wcnf")
            except FormatError:
                raise UnsupportedModelError(
                    "rc2 takes only constraints that are clauses; toulbar2 and cpsat take any"
                ) from None
            return self.library("pysat.formula").WCNF(from_file=str(path))


def _solve(library: Any, formula: Any, wcsp: Wcsp, run: Run, leash: Leash) -> None:
    # RC2 takes no empty soft clause.
    clauses = list(zip(formula.soft, formula.wght, strict=True))
    constant = sum(weight for clause, weight in clauses if not clause)
    formula.soft, formula.wght = ([pair[part] for pair in clauses if pair[0]] for part in (0, 1))
    kind = library.RC2Stratified if len(set(formula.wght)) > 1 else library.RC2

    def report(cost: float) -> None:
        leash.check()  # An interrupted call can have counted as a core.
        leash.post(run.raise_bound, wcsp.graph_bound(constant + cost), BoundSource.OUTSIDE_SOLVER)

    class Reporting(kind):  # type: ignore[misc, valid-type]
        def process_core(self) -> None:
            super().process_core()
            report(self.cost)

        def process_am1(self, am1: list[int]) -> None:
            super().process_am1(am1)
            report(self.cost)

    solver = Reporting(formula, solver="g3", adapt=True, exhaust=True, minz=True)
    leash.interrupt = solver.interrupt
    literals = solver.compute(expect_interrupt=True)
    leash.check()
    if literals is not None:
        is_true = np.isin(np.arange(1, run.graph.num_variables + 1), literals)
        leash.post(run.offer, np.minimum(is_true, run.graph.cardinalities - 1))
    report(math.inf if literals is None else solver.cost)
