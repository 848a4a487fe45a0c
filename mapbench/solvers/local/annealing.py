"""Simulated annealing."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mapbench.errors import OptionError
from mapbench.kernels.local import single_site
from mapbench.kernels.spins.spin_graph import SpinGraph, has_spin_form, labels_of, spin_graph, spins_of
from mapbench.kernels.support.random import random_state
from mapbench.model.arrays import Floats, Ints
from mapbench.options import option
from mapbench.result import StopReason
from mapbench.runtime.memory import require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.local.icm import descend, forbidden_price
from mapbench.solvers.run import Run

_SAMPLED_VARIABLES = 300
_SWEEPS_AT_ONCE = 1 << 16


@dataclass(frozen=True, kw_only=True)
class Annealing(Solver):
    """Simulated annealing: single-variable moves as the temperature falls geometrically, then a descent.

    Binary pairwise models with finite costs get Metropolis flips, and all others heat-bath updates.
    If the sweeps would outlast the time limit, the schedule skips ahead so as to end cold.
    """

    name = "annealing"

    sweeps: int = option(1000, help="Updates of every variable, in each anneal.", minimum=1, maximum=1e8)
    anneals: int = option(1, help="How often to reheat; the best end is kept.", minimum=1)
    hot: float | None = option(None, help="First temperature. Default: from the model's costs.", above=0)
    cold: float | None = option(None, help="Last temperature. Default: from the model's costs.", above=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hot and self.cold and self.hot < self.cold:
            raise OptionError(f"hot={self.hot} is below cold={self.cold}")

    def search(self, run: Run) -> StopReason:
        if run.graph.num_factors == 0:
            return run.solve_without_factors()
        require_room(self.name, run.graph)
        chain = Chain(run)
        hot, cold = chain.natural_temperatures()
        hot, cold = self.hot or max(hot, self.cold or 0), self.cold or min(cold, self.hot or math.inf)
        run.details |= {"hot": hot, "cold": cold, "sweeps": 0}
        run.offer(run.initial_labels())
        for _ in range(self.anneals):
            complete = chain.anneal(run.initial_labels(), Cooling(hot, cold, self.sweeps))
            run.details["sweeps"] = chain.updates // run.graph.num_variables
            if not complete:
                return StopReason.TIME_LIMIT
        return StopReason.ITERATION_LIMIT


@dataclass(frozen=True)
class Cooling:
    """A geometric schedule that is sliced like an array, though it may be too long to be one."""

    hot: float
    cold: float
    sweeps: int

    def __len__(self) -> int:
        return self.sweeps

    def __getitem__(self, window: slice) -> Floats:
        progress = np.arange(*window.indices(self.sweeps)) / max(1, self.sweeps - 1)
        return self.hot ** (1 - progress) * self.cold**progress


class Chain:
    """Anneals one graph as often as wanted."""

    def __init__(self, run: Run, spins: SpinGraph | None = None) -> None:
        self.run, self.updates = run, 0
        self.random = random_state(run.rng)
        self.spins = spins or (spin_graph(run.graph) if has_spin_form(run.graph) else None)

    def natural_temperatures(self) -> tuple[float, float]:
        """From a little above where the model starts to order, to where hardly a move is taken."""
        run = self.run
        if self.spins is not None:
            # Both a spin glass and a magnet order near the root mean square of what acts on a spin.
            linked = np.count_nonzero(np.diff(self.spins.start))
            strengths = np.abs(self.spins.coupling)
            typical = (
                min(float(strengths.max()), 4 * float(np.quantile(strengths[::7], 0.9)) or math.inf) or 1.0
            )
            scale = typical * math.sqrt(np.square(np.minimum(strengths / typical, 1)).sum() / linked) or 1.0
            return 0.9 * scale, 0.08 * scale
        labels, costs = run.initial_labels(), np.empty(run.graph.cardinalities.max())
        # What it takes to leave a local minimum sets the scale: to a typical label, and to the next best.
        labels, typical_rises, least_rises = self.cooled(labels, np.zeros(3)), [], []
        for variable in np.unique(run.rng.choice(run.graph.scope, _SAMPLED_VARIABLES)).tolist():
            local = costs[: run.graph.cardinalities[variable]]
            single_site.costs_given_the_rest(run.graph, run.incidence, labels, variable, local)
            lowest, *higher = sorted({cost for cost in local.tolist() if cost < math.inf}) or [0.0]
            if higher:
                typical_rises.append(higher[len(higher) // 2] - lowest)
                least_rises.append(higher[0] - lowest)
        if not least_rises:
            return self._forbidden_price / 2, self._forbidden_price / 200
        return float(np.quantile(typical_rises, 0.75)) / 2, float(np.quantile(least_rises, 0.25)) / 16

    def anneal(self, labels: Ints, temperatures: Floats | Cooling) -> bool:
        """Sweep once at each temperature, descend and offer the end. Returns whether all sweeps ran."""
        run, count = self.run, len(labels)
        advance, current = self._stepper(labels, temperatures)
        total, update, complete = len(temperatures) * count, 0, True
        began, available = run.clock.seconds, 0.95 * run.seconds_left
        try:
            for work in run.slices():
                reached = advance(update, work)
                self.updates += reached - update
                # Whichever is further along, the sweeps or the clock, sets the temperature. The clock
                # starts late, so that a brief stall does not change a run that has time to spare.
                by_clock = min(1.0, ((run.clock.seconds - began) / max(available, 1e-9) - 0.1) / 0.9)
                update = max(reached, int(by_clock * len(temperatures)) * count + reached % count - count)
                complete &= update == reached
                if update == total:
                    break
        finally:
            labels = current()
            run.offer(labels)
        return descend(run, labels) != StopReason.TIME_LIMIT and complete

    def cooled(self, labels: Ints, temperatures: Floats) -> Ints:
        """The end of one anneal, or where it was when the time ran out. Nothing is offered."""
        advance, current = self._stepper(labels, temperatures)
        update = 0
        for work in self.run.slices(1 << 20):
            if (update := advance(update, work)) == len(temperatures) * len(labels):
                break
        return current()

    @cached_property
    def _forbidden_price(self) -> float:
        return forbidden_price(self.run.graph)

    def _stepper(
        self, labels: Ints, temperatures: Floats | Cooling
    ) -> tuple[Callable[[int, int], int], Callable[[], Ints]]:
        """A function that goes on from an update's number, and one that reads the labels."""
        sweep, current = self._sweeper(labels)

        def advance(update: int, work: int) -> int:
            first, within = divmod(update, len(labels))
            window = temperatures[first : first + min(work // len(labels) + 2, _SWEEPS_AT_ONCE)]
            return update - within + sweep(window, within, work)

        return advance, current

    def _sweeper(self, labels: Ints) -> tuple[Callable[[Floats, int, int], int], Callable[[], Ints]]:
        run, graph, random = self.run, self.spins, self.random
        if graph is None:
            model, price = (run.graph, run.incidence, labels), self._forbidden_price
            costs = np.empty(run.graph.cardinalities.max())
            return (
                lambda window, *span: single_site.sweep_labels(*model, window, price, random, costs, *span)[
                    0
                ],
                lambda: labels,
            )
        spins, fields = spins_of(labels), np.empty(len(labels))
        single_site.local_fields(graph, spins, fields)
        return (
            lambda window, *span: single_site.sweep_spins(graph, spins, fields, window, random, *span),
            lambda: labels_of(spins, run.graph),
        )
