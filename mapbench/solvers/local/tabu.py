"""Iterated tabu search."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.kernels.spins.spin_graph import SpinGraph, has_spin_form, labels_of, spin_graph, spins_of
from mapbench.kernels.spins.tabu_steps import BEST_COST, restart, tabu_state, take_flips
from mapbench.kernels.support.random import random_state
from mapbench.options import option
from mapbench.result import StopReason
from mapbench.runtime.memory import require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.local.icm import descend
from mapbench.solvers.run import Run

_PATIENCE, _LEAST_PATIENCE = 4, 2000
"""Steps without a gain that end a walk: for each spin, and at least."""
_LONGEST_TENURE = 0.125
"""Of the spins. Dense models want about a hundredth, and sparse ones and penalties more."""
_STALE_WALKS = 20
"""After so many that found nothing better, the search leaves its valley for a random start."""


@dataclass(frozen=True, kw_only=True)
class Tabu(Solver):
    """Always make the best single flip, uphill too, but none that undoes a recent one; restart nearby.

    It suits dense binary models, and crosses penalties that would freeze annealing.
    """

    name = "tabu"

    walks: int = option(200, help="Each goes on until it has long stopped gaining.", minimum=1)

    def search(self, run: Run) -> StopReason:
        if run.graph.num_factors == 0:
            return run.solve_without_factors()
        if not has_spin_form(run.graph):
            raise UnsupportedModelError(
                "tabu takes binary pairwise models with no forbidden entry; annealing and loc take any"
            )
        require_room(self.name, run.graph)
        for _ in itertools.islice(rounds(run), self.walks):
            pass
        # The search's costs are rounded.
        is_late = descend(run, run.initial_labels()) == StopReason.TIME_LIMIT
        return StopReason.TIME_LIMIT if is_late else StopReason.ITERATION_LIMIT


def rounds(run: Run, graph: SpinGraph | None = None) -> Iterator[None]:
    """One walk each, from the shaken end of a good earlier one, or from better labels that `run` has got."""
    rng, count = run.rng, run.graph.num_variables
    state = tabu_state(graph or spin_graph(run.graph), random_state(rng))
    patience, longest = max(_PATIENCE * count, _LEAST_PATIENCE), max(2.0, _LONGEST_TENURE * count)
    known, offered, tenure = None, math.inf, math.sqrt(longest)
    while not run.out_of_time:
        if known is None or run.best_cost < known:
            base, base_cost, stale, shaken = spins_of(run.initial_labels()), math.inf, 0, 0.0
        elif stale >= _STALE_WALKS:
            base_cost, stale, shaken = math.inf, 0, 0.5
        else:
            shaken = 0.3 * 2 ** rng.uniform(-4, 0)
        # Tenures that gained are tried again, and all others now and then.
        tried = min(tenure * 2 ** rng.normal(0, 0.5), longest) if stale % 3 < 2 else longest ** rng.random()
        restart(state, np.where(rng.random(count) < shaken, -base, base), rng.permutation(count))
        for work in run.slices(1 << 18):
            if take_flips(state, round(tried), patience, work):
                break
        cost = int(state.counts[BEST_COST])
        tenure, stale = (tried, 0) if cost < base_cost else (tenure, stale + 1)
        if cost <= base_cost:
            base, base_cost = state.best.copy(), cost
        if cost < offered:
            offered = cost
            run.offer(labels_of(state.best, run.graph))
        known = run.best_cost
        yield
