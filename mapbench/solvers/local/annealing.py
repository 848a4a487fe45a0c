"""Simulated annealing."""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mapbench.errors import OptionError
from mapbench.kernels.labels import heat_bath
from mapbench.kernels.labels.table_rows import both_ways
from mapbench.kernels.local import single_site
from mapbench.kernels.spins.spin_graph import SpinGraph, has_spin_form, labels_of, spin_graph
from mapbench.model.arrays import Floats, Ints
from mapbench.options import option
from mapbench.result import StopReason
from mapbench.runtime.memory import require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.local.icm import descend, forbidden_price
from mapbench.solvers.local.population import Population
from mapbench.solvers.run import Run

_SAMPLED_VARIABLES = 300
_SWEEPS_AT_ONCE = 1 << 16
_REHEAT = (0.5, 0.68)
"""Of the couplings' scale, where a full anneal starts at 0.85."""
_WARMTH = 0.4
"""A spin's temperature goes with this power of its couplings' size, or hubs would freeze first."""


@dataclass(frozen=True, kw_only=True)
class Annealing(Solver):
    """Simulated annealing: single-variable moves as the temperature falls geometrically, then a descent.

    Binary pairwise models with finite costs get Metropolis flips of 32 replicas at once, with copies of the
    better ones replacing the worse. All others get heat-bath updates of one.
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
        chain = Chain(run, is_even=bool(self.hot or self.cold))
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

    def __init__(self, run: Run, spins: SpinGraph | None = None, is_even: bool = False) -> None:
        """Unless `is_even`, a temperature is that of a typical variable."""
        self.run, self.updates, self.is_complete = run, 0, True
        self.population, self._scale = None, 0.0
        if spins := spins or (spin_graph(run.graph) if has_spin_form(run.graph) else None):
            strengths, self._scale = coupling_scale(spins)
            self.population = Population(spins, strengths ** (0 if is_even else _WARMTH), run.rng)

    def natural_temperatures(self) -> tuple[float, float]:
        """From a little above where the model starts to order, to where hardly a move is taken."""
        run = self.run
        if self.population:
            return 0.85 * self._scale, 0.12 * self._scale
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
        # A forbidden entry makes a move wait for another one, which takes more heat.
        divisor = 2 if run.graph.tables.max() == math.inf else 3
        return float(np.quantile(typical_rises, 0.75)) / divisor, float(np.quantile(least_rises, 0.25)) / 8

    def anneal(self, labels: Ints, temperatures: Floats | Cooling) -> bool:
        """Cool, descend and offer the end. Returns whether all sweeps ran."""
        labels = self.cooled(labels, temperatures)
        return descend(self.run, labels) != StopReason.TIME_LIMIT and self.is_complete

    def reheated(self, spins: Ints, sweeps: int) -> Ints:
        """Spins that are no worse, from an anneal that is warm enough to move clusters, but not to melt."""
        assert self.population
        hot, cold = self._scale * self.run.rng.uniform(*_REHEAT), self.natural_temperatures()[1]
        self._cool(labels_of(spins, self.run.graph), Cooling(hot, cold, sweeps), 0.95)
        return self.population.best(not self.run.out_of_time, spins)

    def cooled(self, labels: Ints, temperatures: Floats | Cooling, share: float = 0.95) -> Ints:
        """The labels after a sweep at each temperature, or fewer to fit this share of the time left."""
        self._cool(labels, temperatures, share)
        return (
            labels_of(self.population.best(not self.run.out_of_time), self.run.graph)
            if self.population
            else labels
        )

    def _cool(self, labels: Ints, temperatures: Floats | Cooling, share: float) -> None:
        run, count, total = self.run, len(labels), len(temperatures) * len(labels)
        if self.population:
            self.population.start(labels, len(temperatures))
        else:
            heat_bath.fill(self.bath, labels, self._forbidden_price)
        sweep = self.population.sweep if self.population else partial(self._sweep_labels, labels)
        update, self.is_complete = 0, True
        began, available = run.clock.seconds, max(share * run.seconds_left, 1e-9)
        for work in run.slices(1 << 18):
            first, within = divmod(update, count)
            window = temperatures[first : first + min(work // count + 2, _SWEEPS_AT_ONCE)]
            reached = update - within + sweep(window, within, work)
            self.updates += reached - update
            # Whichever is further along, the sweeps or the clock, sets the temperature. The clock
            # starts late, so that a brief stall does not change a run that has time to spare.
            by_clock = min(1.0, ((run.clock.seconds - began) / available - 0.1) / 0.9)
            update = max(reached, int(by_clock * len(temperatures)) * count + reached % count - count)
            self.is_complete &= update == reached
            if update == total:
                break

    @cached_property
    def _forbidden_price(self) -> float:
        return forbidden_price(self.run.graph)

    @cached_property
    def bath(self) -> heat_bath.Bath:
        return heat_bath.bath_for(both_ways(self.run.graph), self.run.incidence, self.run.rng)

    def _sweep_labels(self, labels: Ints, temperatures: Floats, first: int, work: int) -> int:
        return heat_bath.anneal(self.bath, labels, temperatures, self._forbidden_price, first, work)[0]


def coupling_scale(graph: SpinGraph) -> tuple[Floats, float]:
    """Each spin's strength, in multiples of the typical one; and that, a root mean square of couplings.

    Both a spin glass and a magnet order near it. A few outsized couplings count as merely large.
    """
    sizes = np.abs(graph.coupling)
    typical = (
        min(
            float(sizes.max(initial=0)),
            4 * float(np.quantile(sizes[:: 1 + len(sizes) // 9973], 0.9)) or math.inf,
        )
        or 1.0
    )
    sums = np.concatenate([[0], np.cumsum(np.square(np.minimum(sizes / typical, 1)))])
    squares = np.diff(sums[graph.start])
    mean = sums[-1] / max(1, np.count_nonzero(squares)) or 1.0
    return np.sqrt(squares / mean), typical * math.sqrt(mean)
