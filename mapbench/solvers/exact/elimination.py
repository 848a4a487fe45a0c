"""Variable elimination as a solver."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mapbench.errors import OptionError, UnsupportedModelError
from mapbench.options import option
from mapbench.result import StopReason
from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.memory import bytes_needed, memory_option, require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.exact.bucket_tree import MINIMISE, BucketTree, loses_digits, tree_bytes
from mapbench.solvers.exact.orders import Forecast, OrderSearch, tree_order
from mapbench.solvers.run import Run
from mapbench.status import ABSOLUTE_GAP


@dataclass(frozen=True, kw_only=True)
class Elimination(Solver):
    """Variable elimination with decoding: exact, in time and memory exponential in the width."""

    name = "elimination"

    order: Literal["auto"] | tuple[int, ...] = option(
        "auto", help="Variables, first eliminated first. auto: the best of sweeps and min-fill.", minimum=0
    )
    restarts: int = option(50, help="The most min-fill restarts; cheap models get fewer.", minimum=0)
    memory_mb: float | None = memory_option()

    def search(self, run: Run) -> StopReason:
        try:
            self.solve_tree(run)
        except OutOfTime:
            return StopReason.TIME_LIMIT
        return StopReason.COMPLETED

    def solve_tree(self, run: Run, calibrated: bool = False) -> BucketTree:
        tree = self.tree(run, calibrated=calibrated)
        tree.eliminate(MINIMISE)
        tree.prove()
        return tree

    def precise(
        self, tree: BucketTree, temperature: float, calibrated: bool, unit: float = 1.0
    ) -> BucketTree:
        """The eliminated `tree`; or if huge costs have drowned the others in it, one of the rebalanced model.

        An error counts in multiples of `unit`.
        """
        run, value = tree.run, tree.value()
        if value == math.inf or (temperature == MINIMISE and run.is_exact(2 * value)):
            return tree
        error = tree.error(value, temperature * float(np.log(run.graph.cardinalities).sum()))
        error = (error + run.baseline.error(abs(value), False)) / unit
        if not loses_digits(run, error):
            return tree
        from mapbench.solvers.exact.rebalancing import BRIEF_WORK, rebalanced

        if exact := rebalanced(run, BRIEF_WORK * (1 if error <= ABSOLUTE_GAP else 30)):
            tree = self.tree(exact.run_like(run), calibrated)
            tree.eliminate(temperature)
        elif temperature != MINIMISE and error > ABSOLUTE_GAP:
            raise UnsupportedModelError(
                f"costs of {value:.3g} above the tables' minima leave these sums too few digits, and the "
                "model is too wide for exact arithmetic; use smaller penalties, or forbid with inf"
            )
        return tree

    def forecast(self, run: Run) -> Forecast:
        if self.order == "auto" and (found := tree_order(run.graph)):
            return found
        require_room(self.name, run.graph, needed=bytes_needed("order", run.graph))
        search = OrderSearch(run.adjacency, run.graph.cardinalities)
        free = run.graph.cardinalities > 1
        if self.order == "auto":
            found = search.best(run.rng, restarts=self.restarts, out_of_time=lambda: run.out_of_time)
            if search.was_cut_short:
                raise OutOfTime  # Its width says little of the model's.
            return found
        order = np.array(self.order, np.int64)
        if order.max(initial=-1) >= len(free):
            raise OptionError(
                f"order names variable {order.max()}, but the variables are 0 to {len(free) - 1}"
            )
        uses = np.bincount(order, minlength=len(free))
        if len(wrong := np.flatnonzero((uses > 1) | (free & (uses == 0)))):
            raise OptionError(f"order must list variable {wrong[0]} once, not {uses[wrong[0]]} times")
        return search.given(np.concatenate([order, np.flatnonzero(uses == 0)]))

    def tree(self, run: Run, calibrated: bool = False) -> BucketTree:
        forecast = self.forecast(run)
        self.require_memory(run, forecast, calibrated)
        return BucketTree(
            run, forecast, run.initial_labels(), calibrated=calibrated, memory_mb=self.memory_mb
        )

    def require_memory(self, run: Run, forecast: Forecast, calibrated: bool = False) -> None:
        needed = tree_bytes(run.graph, forecast, calibrated)
        why = f" at width {forecast.width} ({forecast.method} order)"
        require_room(self.name, run.graph, self.memory_mb, needed=needed, why=why, instead=("milp", "cpsat"))
        run.details |= {"width": forecast.width, "order": forecast.method, "bytes": int(needed)}
