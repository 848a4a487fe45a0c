"""`auto` on the model with some labels made dearer or forbidden."""

import dataclasses
import math
import sys
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mapbench.factors import Constraints
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints
from mapbench.result import BoundSource
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers import registry
from mapbench.solvers.run import Run
from mapbench.solvers.start import Budget, start_run
from mapbench.status import rounded_down, tolerance


class Lowest(NamedTuple):
    labels: Ints | None
    bound: float
    """On the cost with what was added, rounding allowed for."""
    is_cut_short: bool = False


def lowest_by_auto(
    run: Run,
    added: Floats,
    seconds: float,
    start: Ints | None,
    enough: float,
    rows: Constraints | None = None,
) -> Lowest:
    """`added` is laid out as the unary costs, and not negative. The search ends at a bound of `enough`."""
    if run.out_of_time:
        raise OutOfTime
    floor, auto = run.baseline.floor, registry.configured("auto", {})
    cutoff = -rounded_down(-floor - Fraction(enough)) if enough < math.inf else math.inf
    budget = Budget(seed=int(run.rng.integers(2**31)), threads=run.threads)
    model = _dearer(run, added, cutoff)
    part = start_run(model.subject_to([rows]) if rows else model, run.clock, budget, auto)
    part.time_limit, part.setup_seconds = min(run.time_limit, run.clock.seconds + seconds), run.setup_seconds
    part.start = None if start is None else part.extended(start)

    def hand_in(*_: float) -> None:
        """At each gain, since a Ctrl-C may not wait for the search to end."""
        if part.best is not None:
            run.offer(part.best[: run.graph.num_variables])

    part.on_progress = hand_in
    part.offer(part.initial_labels())
    if part.bound < math.inf:
        auto.search(part)
    part.close()
    labels = None if part.best is None else part.best[: run.graph.num_variables]
    if part.bound > 0 and run.bound_source != BoundSource.OUTSIDE_SOLVER:
        run.bound_source = part.bound_source
    bound = min(part.energy_bound(part.bound), cutoff)
    is_cut_short = not part.gap_nearly_closed and part.seconds_left <= run.setup_seconds
    return Lowest(
        labels, rounded_down(Fraction(bound) - floor) if bound < math.inf else math.inf, is_cut_short
    )


def lowest_elsewhere(
    run: Run, added: Floats, centre: Ints, held: Ints, target: float, seconds: float
) -> Lowest:
    """Try to show that giving up any of the centre's unary entries `held` costs `target`, with `added`.

    Each such change is rewarded with the way from the centre's cost to the target. If that tempts
    no assignment, none with a change is below the target. The labels are the most tempted ones.
    """
    reward = max(0.0, target - run.cost(centre) - added[run.graph.unary_start[:-1] + centre].sum())
    size = target + reward * len(held)
    rounding = 0.0 if run.is_exact(2 * size) and (added == np.floor(added)).all() else sys.float_info.epsilon
    reward += 3 * max(tolerance(size), run.rounding * size) if rounding else 0
    # Charging for each label that is kept rewards each change, and leaves no cost negative.
    charged, most = added.copy(), reward * (len(held) - 1)
    charged[held] += reward
    lowest = lowest_by_auto(run, charged, seconds, centre, target + most + 32 * rounding * size)
    return lowest._replace(bound=max(0.0, lowest.bound * (1 - 4 * rounding) - most * (1 + 4 * rounding)))


def _dearer(run: Run, added: Floats, cutoff: float) -> Model:
    model, graph = run.model, run.graph
    is_changed = np.logical_or.reduceat(added > 0, graph.unary_start[:-1])
    variables = np.flatnonzero(is_changed)
    counting = np.arange(len(variables))
    return dataclasses.replace(
        model,
        scope_start=np.append(model.scope_start, model.scope_start[-1] + 1 + counting),
        scope_variables=np.append(model.scope_variables, variables),
        table_index=np.append(model.table_index, len(model.table_start) - 1 + counting),
        weights=np.append(model.weights, np.ones(len(variables))),
        table_start=np.append(
            model.table_start, model.table_start[-1] + graph.cardinalities[variables].cumsum()
        ),
        table_entries=np.append(model.table_entries, added[np.repeat(is_changed, graph.cardinalities)]),
        cutoff=cutoff,
        bayesian=False,
        variable_names=None,
        state_names=None,
    )
