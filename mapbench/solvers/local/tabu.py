"""Iterated tabu search."""

import itertools
import math
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.spins.spin_graph import SpinGraph, labels_of, spin_graph, spins_of
from mapbench.kernels.spins.tabu_steps import BEST_COST, restart, tabu_state, take_flips
from mapbench.kernels.support.random import random_state
from mapbench.options import option
from mapbench.result import StopReason
from mapbench.runtime.memory import require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.local.icm import descend, forbidden_price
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
        run.require_pairwise(self.name)
        if run.graph.cardinalities.max() > 2:
            raise UnsupportedModelError(
                "tabu takes binary models; vns, annealing and loc take any number of labels"
            )
        require_room(self.name, run.graph)
        for _ in itertools.islice(rounds(run), self.walks):
            pass
        # The search's costs are rounded.
        is_late = descend(run, run.initial_labels()) == StopReason.TIME_LIMIT
        return StopReason.TIME_LIMIT if is_late else StopReason.ITERATION_LIMIT


def rounds(run: Run, graph: SpinGraph | None = None) -> Generator[None, None, None]:
    """One walk each, from the shaken end of a good earlier one, or from better labels that `run` has got."""
    rng, count = run.rng, run.graph.num_variables
    state = tabu_state(graph or spin_graph(_priced(run.graph)), random_state(rng))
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


def _priced(graph: FactorGraph) -> FactorGraph:
    """With each forbidden entry at a price that no flip can make up for."""
    price, least_weight = forbidden_price(graph), graph.weight.min(where=graph.weight > 0, initial=1)
    tables = np.where(graph.tables < np.inf, graph.tables, price / least_weight)
    return graph._replace(unary=np.minimum(graph.unary, price), tables=tables)
