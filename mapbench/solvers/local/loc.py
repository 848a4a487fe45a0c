"""LOC-ALGO: its options, and what they mean for one model."""

import contextlib
import logging
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mapbench.errors import OptionError, UnsupportedModelError
from mapbench.model import Model
from mapbench.options import option
from mapbench.result import StopReason
from mapbench.runtime.memory import require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.local.loc_draws import Border, Draws, lattice_shape, practical_law
from mapbench.solvers.local.loc_search import LocSearch, RegionBudget, TooWide
from mapbench.solvers.run import Run
from mapbench.solvers.start import available_cores
from mapbench.spare_memory import NEGLIGIBLE, affordable
from mapbench.theory import schedule

if TYPE_CHECKING:
    from mapbench.model.rewriting import Rewriting

PRACTICAL_TABLE = 1 << 14
"""Entries in the largest bucket when the regions are left to the solver: about 20 µs of work."""
PRACTICAL_NODES = 400
"""Variables in a ball when the regions are left to the solver. Hubs would otherwise make it the graph."""


@dataclass(frozen=True, kw_only=True)
class Loc(Solver):
    """LOC-ALGO: re-solve small random balls of the graph exactly.

    Each iteration draws a centre u uniformly and a radius Q, and replaces the labels on
    {w : d(u, w) < Q} by an optimum given the rest (Jung, Kohli and Shah, NIPS 2009). Regions come
    from (phi, K), from (epsilon, rho, C), from `radius` or from `square`; with none of them, (phi, K)
    is chosen from the size of the graph's balls.
    """

    name = "loc"

    phi: float | None = option(None, help="Radius law: Pr[Q = i] = φ(1-φ)^(i-1).", above=0, maximum=1)
    K: int | None = option(None, help="Radius law: the largest radius.", minimum=1)
    epsilon: float | None = option(None, help="Take φ and K from Theorem 1; needs rho.", above=0, below=1)
    rho: float | None = option(None, help="Growth: every ball has at most C·r^ρ nodes.", above=0)
    C: float | None = option(None, help="Growth: by default the smallest valid one.", minimum=1)
    radius: tuple[int, ...] | None = option(
        None, help="A fixed radius, or several in turn.", minimum=1, maximum=schedule.MAX_RADIUS
    )
    square: int | None = option(
        None, help="The side of a grid's squares, in place of balls.", minimum=1, maximum=schedule.MAX_RADIUS
    )
    border: Border = option("clipped", help="What a square does at the grid's border.")
    iterations: schedule.IterationRule | int = option(
        "lemma", help="A count, or the name of one of the paper's.", minimum=0
    )
    delta: float = option(0.1, help="δ, for iterations=theorem.", above=0, below=1)
    memory_mb: float = option(256, help="Memory for the tables of one region.", above=0, maximum=1e6)
    too_wide: TooWide | None = option(
        None, help="For a region past the memory. Default: exact with epsilon, else shrink."
    )
    skip: bool = option(True, help="Skip regions known to be optimal. The run is the same.")
    record: bool = option(False, help="Keep each step's centre, radius and energy, and T(v).")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self._region_settings()) > 1:
            raise OptionError(f"{' and '.join(self._region_settings())} each choose the regions; give one")
        if "epsilon" in self._region_settings() and (self.epsilon is None or self.rho is None):
            raise OptionError("Theorem 1's setting needs both epsilon and rho")
        if self.epsilon is not None and self.too_wide == "shrink":
            raise OptionError("Theorem 1 needs whole balls, so too_wide must be exact or refuse")
        if self.radius == ():
            raise OptionError("radius needs at least one value")

    def _region_settings(self) -> list[str]:
        settings = {
            "phi/K": (self.phi, self.K),
            "epsilon": (self.epsilon, self.rho, self.C),
            "radius": (self.radius,),
            "square": (self.square,),
        }
        return [name for name, values in settings.items() if any(value is not None for value in values)]

    def rewriting(self, model: Model) -> "Rewriting | None":
        """A ball among the running sums of long constraints can change little, so those stay as they are.

        Whole balls, squares and records need tables.
        """
        from mapbench.model.rewriting import FEW_SUMS, Slots

        needs_tables = self.epsilon or self.square or self.record or self.too_wide in ("exact", "refuse")
        if needs_tables:
            return super().rewriting(model)
        if (
            Slots(model.free_constraints(), model.cardinalities).long_rows()[1]
            <= FEW_SUMS * model.num_variables
        ):
            with contextlib.suppress(UnsupportedModelError):
                return super().rewriting(model)
        return None

    def search(self, run: Run) -> StopReason:
        require_room(self.name, run.graph)
        count = self.iterations
        if isinstance(count, str):
            count = schedule.iterations(run.graph.num_variables, count, self.delta)
        if run.rows:
            with run.clock.paused():
                from mapbench.solvers.rows.searches import solve_balls
            unlimited = Draws(run.graph.num_variables, (schedule.MAX_RADIUS,))
            return solve_balls(run, self._draws(run) if self._region_settings() else unlimited, count)
        return self.prepare(run).iterate(count, min(run.threads, available_cores()))

    def prepare(self, run: Run) -> LocSearch:
        """The search before its first step."""
        entries = max(1, math.floor(self.memory_mb * 2**20 / 8))
        too_wide: TooWide = self.too_wide or ("exact" if self.epsilon else "shrink")
        budget = RegionBudget(run.graph.num_variables, entries, entries, too_wide)
        if self.K is None and self._region_settings() in ([], ["phi/K"]) and too_wide == "shrink":
            # At least two variables at a time, however many labels they have.
            table = max(PRACTICAL_TABLE, int(run.graph.cardinalities.max(initial=1)) ** 2)
            budget = RegionBudget(min(budget.nodes, PRACTICAL_NODES), table, entries, too_wide)
        if 8 * budget.nodes * budget.bucket_entries > NEGLIGIBLE:
            budget = budget._replace(memory_entries=int(affordable(8 * entries, share=0.25)) // 8)
        return LocSearch(run, self._draws(run), budget, skip=self.skip, record=self.record)

    def _draws(self, run: Run) -> Draws:
        count = run.graph.num_variables
        if self.square is not None:
            if (shape := run.model.grid_shape or lattice_shape(run.adjacency)) is None:
                raise UnsupportedModelError(
                    "squares need a grid that is numbered row by row; loc with radius=R takes any graph"
                )
            return Draws(count, (self.square,), shape, self.border)
        if self.radius is not None:
            return Draws(count, self.radius)
        if self.epsilon is not None and self.rho is not None:
            constant = _growth_constant(run, self.rho, self.C)
            phi, largest = schedule.parameters(self.epsilon, self.rho, constant)
            return Draws(count, schedule.RadiusLaw(phi=phi, K=largest))
        return Draws(count, practical_law(run.adjacency, self.phi, self.K))


def _growth_constant(run: Run, rho: float, given: float | None) -> float:
    """The smallest valid C; or the given one, with a warning if a quick search refutes it."""
    from mapbench.graphs.growth import growth_constant, search_constant

    if given is None:
        return max(1.0, growth_constant(run.adjacency, rho))
    if (needed := search_constant(run.adjacency, rho, budget=100_000)[0]) > given * (1 + 1e-12):
        run.details["growth_refuted"] = True
        logging.getLogger("mapbench").warning(
            f"At rho={rho:g} this graph needs C >= {needed:.4g}, so Theorem 1 does not apply."
        )
    return given
