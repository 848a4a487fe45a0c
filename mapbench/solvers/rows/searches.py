"""Searches of a run with `rows`. Each yields between its rounds, and takes up better labels that it gets."""

import math
from collections.abc import Callable, Generator, Iterator

import numpy as np

from mapbench.kernels.rows import balls, chains, weighting
from mapbench.kernels.rows.state import HARD, RECORD, RISES, STEP, WORK, State
from mapbench.model.arrays import Ints
from mapbench.result import BoundSource, StopReason
from mapbench.solvers.local.loc_draws import LARGEST_BATCH, Draws
from mapbench.solvers.local.rounds import Meter
from mapbench.solvers.rows.layout import offer_record, restart, state_of
from mapbench.solvers.rows.propagation import live_labels
from mapbench.solvers.run import Run

_CANDIDATES, _WIDE, _NARROW = (32, 256, 256), (32, 256), (0, 4, 32, 32)
"""Moves compared in a step: a row's repairs; and others, where the labels are feasible and where not."""
_FIRST_SWEEPS, _GROWTH, _MOST_SWEEPS = 4, 1.15, 1 << 16
_BALL_ASSIGNMENTS = 1 << 10
"""Or those of two variables, if that is more."""


def _propagated(run: Run) -> State | None:
    """None if that leaves nothing to search."""
    if (alive := live_labels(run)) is None:
        run.raise_bound(math.inf, BoundSource.EXACT_METHOD)
        return None
    if np.count_nonzero(alive) > run.graph.num_variables:
        return state_of(run, alive)
    run.offer(np.flatnonzero(alive) - run.graph.unary_start[:-1])
    run.prove_best()
    return None


def _driven(
    meter: Meter, state: State, advance: Callable[[int], object], is_over: Callable[[], bool]
) -> Iterator[None]:
    """`advance` works until the state's work is its argument."""
    offered, due = math.inf, 0

    def step(budget: int) -> tuple[int, bool]:
        nonlocal offered, due
        before = int(state.counts[WORK])
        advance(before + budget)
        # Scoring takes a pass over the model.
        if state.levels[RECORD] < offered and state.counts[WORK] >= due:
            offered, due = state.levels[RECORD], state.counts[WORK] + meter.round // 8
            offer_record(meter.run, state)
        return int(state.counts[WORK]) - before, is_over()

    try:
        for _ in meter.drive(step):
            due = 0
            step(0)
            yield
    finally:
        offer_record(meter.run, state)


def _walk(meter: Meter, state: State, work: float, until_feasible: bool) -> Iterator[None]:
    """How long weights and tabus should last depends on the model, so each walk draws its own."""
    rng, end = meter.run.rng, int(state.counts[WORK] + work)
    ageing = min(0.01, 2 ** rng.uniform(-2, 3) / state.rows.num_rows)
    tenure = int(min(len(state.movable), 2 ** rng.uniform(0, 3.5)))
    narrow, wide, candidates = (int(rng.choice(sizes)) for sizes in (_NARROW, _WIDE, _CANDIDATES))
    narrow *= meter.run.best is not None
    return _driven(
        meter,
        state,
        lambda until: weighting.walk(
            state, ageing, tenure, narrow, wide, candidates, until_feasible, min(until, end)
        ),
        lambda: state.counts[WORK] >= end or (until_feasible and not state.counts[HARD]),
    )


def weighting_rounds(run: Run) -> Generator[None, None, None]:
    """Ever longer walks, each from the best labels or else from where the last one ended."""
    state, meter = _propagated(run), Meter(run)
    work = float(meter.round)
    while state and not run.out_of_time:
        yield from _walk(meter, state, work, False)
        restart(state, state.labels if run.best is None or run.rng.random() < 0.5 else run.best)
        work = min(work * _GROWTH, 1e12)


def chain_rounds(run: Run) -> Generator[None, None, None]:
    """Ever longer anneals from the best labels, at temperatures that the last one's uphill moves suggest."""
    state, meter = _propagated(run), Meter(run)
    rises, sweeps, hot = np.zeros(1024), float(_FIRST_SWEEPS), 1e-12
    cold = hot
    while state and not run.out_of_time:
        if state.counts[HARD]:
            yield from _walk(meter, state, sweeps * meter.round, True)
        if not state.counts[HARD]:
            state.free_at[:] = 0
            yield from _anneal(
                meter, state, hot, cold, int(sweeps * (len(state.costs) - len(state.labels))), rises
            )
        if len(seen := rises[: state.counts[RISES]]):
            small, usual = np.quantile(seen, [0.02, 0.3])
            hot = usual * 2 ** run.rng.uniform(-5, -1)
            cold = min(hot / 3, small / 3)
        restart(state, state.labels if run.best is None else run.best)
        sweeps = min(sweeps * _GROWTH, _MOST_SWEEPS)


def _anneal(meter: Meter, state: State, hot: float, cold: float, steps: int, rises: Ints) -> Iterator[None]:
    first, trail = int(state.counts[STEP]), np.empty((chains.LONGEST, 2), np.int64)
    candidates = int(meter.run.rng.choice((4, *_CANDIDATES)))
    return _driven(
        meter,
        state,
        lambda until: chains.anneal(state, hot, cold, candidates, first, steps, trail, rises, until),
        lambda: state.counts[STEP] == first + steps,
    )


def solve_balls(run: Run, draws: Draws, total: int) -> StopReason:
    """LOC-ALGO where constraints join their variables. Each ball is cut until it can be enumerated."""
    if (state := _propagated(run)) is None:
        return StopReason.COMPLETED
    most, steps = max(_BALL_ASSIGNMENTS, int(run.graph.cardinalities.max()) ** 2), 0
    ball = np.empty((3, balls.MOST_MEMBERS), np.int64)
    centres = radii = np.empty(0, np.int64)

    def advance(until: int) -> None:
        nonlocal steps, centres, radii
        if not len(centres):
            centres, radii = draws.draw(run.rng, steps, min(total - steps, LARGEST_BATCH))
        taken = balls.solve_balls(state, centres, radii, most, ball, until)
        steps, centres, radii = steps + taken, centres[taken:], radii[taken:]
        run.details["iterations"] = steps

    meter = Meter(run)
    for _ in _walk(meter, state, total * most, True):
        pass
    state.weights[:], state.free_at[:] = 0, 0
    for _ in _driven(meter, state, advance, lambda: steps == total):
        pass
    return StopReason.ITERATION_LIMIT if steps == total else StopReason.TIME_LIMIT
