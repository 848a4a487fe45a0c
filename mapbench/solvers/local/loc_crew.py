"""The threads of one run of LOC-ALGO. They take its steps in rounds, each of which ends on a whole prefix."""

import functools
import time
from collections.abc import Callable
from concurrent.futures import wait
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mapbench.kernels.elimination.region import RegionSolver
from mapbench.kernels.loc import loc_lanes, loc_steps
from mapbench.kernels.loc.loc_lanes import Bands, Round
from mapbench.kernels.loc.loc_steps import LocState, Regions
from mapbench.kernels.structure.landmarks import DEPTH, landmark_places
from mapbench.model.arrays import Floats, Ints
from mapbench.solvers.local.helpers import Helpers
from mapbench.solvers.local.loc_draws import LARGEST_BATCH, Draws, skip_steps
from mapbench.solvers.run import Run
from mapbench.spare_memory import affordable

Answer = TypeVar("Answer")

NODES_PER_THREAD = 10_000
"""With fewer, cheap steps wait for each other too often."""
MOST_TOUCHING = 0.75
"""Threads, times the chance that two balls seem to touch. Past it, another thread would mostly wait."""
_LANES_PER_THREAD = 3
"""So that a thread whose lane must wait has others to go on with."""
_MOST_THREADS = 127 // _LANES_PER_THREAD
_LARGEST_ROUND = 1 << 19
_STEPS_PER_THREAD = 128
"""In a round of dear steps, so that the wait for its last one is a small part of it."""
_SHORTEST_ROUND, _LONGEST_ROUND = 0.01, 0.05
_SHORTEST_NAP, _LONGEST_NAP = 2e-5, 5e-4
_WORK_BETWEEN_LOOKS = 1 << 24
"""At the time: some 5 ms."""
_SMALL_BYTES, _PAD_BYTES = 1 << 14, 128
_SHARED_BYTES_PER_NODE = 70
"""Places, chains, and a copy of the state."""


class Workspace(NamedTuple):
    solver: RegionSolver
    regions: Regions


class LocCrew:
    """The caller's thread is one of them. It goes on alone until another has laid out the lanes."""

    def __init__(
        self, run: Run, draws: Draws, own: Workspace, workspace: Callable[[], Workspace], threads: int
    ) -> None:
        self.run, self.draws = run, draws
        self.workspaces: list[Workspace] = [_padded(own)]
        self.has_worked = False
        self._halt = np.zeros(2 * loc_lanes.ROW, np.int64)[loc_lanes.ROW // 2 :]
        self._helpers = Helpers(threads - 1)
        threads = 1 + len(self._helpers.threads)
        self._laid_out = self._helpers.submit(lambda: self._lay_out(workspace, threads))

    def close(self) -> None:
        self._halt[0] = 1
        self._helpers.close()

    @property
    def is_ready(self) -> bool:
        if not self._helpers.threads:
            return False
        # Steps taken while the other thread compiles would be off the clock.
        return (self._laid_out.done() or self.run.clock.is_paused) and self._laid_out.result()

    def each(self, task: Callable[[int], Answer], count: int) -> list[Answer]:
        """`task(0)` on this thread, and up to `task(count - 1)` on the others."""
        others = [self._helpers.submit(functools.partial(task, index)) for index in range(1, count)]
        try:
            return [task(0), *(other.result() for other in others)]
        except BaseException:
            self._halt[0] = 1
            wait(others)
            raise

    def advance(
        self, state: LocState, first_step: int, most: int, skip: bool, until_settled: bool
    ) -> tuple[Ints, Ints, Floats] | None:
        """Draw and take up to `most` steps. Returns their centres, radii and gains, until the next call.

        None says that all is as before, because one of them ends the run or needs `milp`, and so the
        order matters. The crew is then of no more use.
        """
        run, steps, threads = self.run, self._round, len(self.workspaces)
        began, count = run.clock.seconds, min(most, self._round_size)
        self.each(lambda share: self._prepare(share, state, first_step, count), threads)
        loc_lanes.join_shares(steps, self._heads, self._tails)
        # A row to spare on both sides keeps each thread's counts in cache lines of their own.
        counts, errors = (np.zeros((threads, 3 * loc_lanes.ROW), kind) for kind in (np.int64, float))
        counts, errors = counts[:, loc_lanes.ROW :][:, : len(state.counts)], errors[:, loc_lanes.ROW :]
        counts[:] = state.counts

        def work(thread: int, end: int, stoppable: bool) -> int:
            own = state._replace(counts=counts[thread], largest_error=errors[thread])
            homes, nap = (thread * _LANES_PER_THREAD, (thread + 1) * _LANES_PER_THREAD), _SHORTEST_NAP
            given = (*self.workspaces[thread], own, self._bands, steps, *homes, first_step, end)
            while True:
                status = loc_lanes.work_lanes(*given, skip, until_settled, _WORK_BETWEEN_LOOKS)
                if status in (loc_lanes.DONE, loc_lanes.SURPRISED):
                    return status
                if stoppable and run.out_of_time:
                    self._halt[0] = 1
                elif status == loc_lanes.BLOCKED:
                    time.sleep(nap)
                nap = min(2 * nap, _LONGEST_NAP) if status == loc_lanes.BLOCKED else _SHORTEST_NAP

        statuses = self.each(lambda thread: work(thread, count, True), threads)
        if self._halt[0] and loc_lanes.SURPRISED not in statuses:
            # The time is up, so the lanes that lag catch up with the one ahead, and no further.
            self._halt[0], count = 0, int(steps.board[loc_lanes.REACHED :: loc_lanes.ROW].max())
            statuses = self.each(lambda thread: work(thread, count, False), threads)
        totals = state.counts + (counts - state.counts).sum(axis=0)
        totals[loc_steps.LARGEST] = counts[:, loc_steps.LARGEST].max()
        if loc_lanes.SURPRISED in statuses or totals[loc_steps.UNSETTLED] == 0:
            for array, saved in zip(state, self._saved, strict=False):
                array[:] = saved
            return None
        state.counts[:], state.largest_error[0] = totals, max(state.largest_error[0], errors.max())
        skip_steps(run.rng, count)
        self.has_worked = True
        self._size_next_round(count, run.clock.seconds - began)
        return steps.centres[:count], steps.radii[:count], steps.gains[:count]

    def _prepare(self, share: int, state: LocState, first_step: int, count: int) -> None:
        """Draw and chain one share of the round's steps, and save one share of the state."""
        steps, rng = self._round, self._rngs[share]

        def part(size: int) -> slice:
            return slice(size * share // len(self._rngs), size * (share + 1) // len(self._rngs))

        first, end = part(count).start, part(count).stop
        rng.bit_generator.state = self.run.rng.bit_generator.state
        skip_steps(rng, first)
        for low in range(first, end, LARGEST_BATCH):
            high = min(low + LARGEST_BATCH, end)
            steps.centres[low:high], steps.radii[low:high] = self.draws.draw(
                rng, first_step + low, high - low
            )
        loc_lanes.link_steps(self._bands, steps, first, end, self._heads[share], self._tails[share])
        for array, saved in zip(state, self._saved, strict=False):
            saved[part(len(saved))] = array[part(len(saved))]

    def _size_next_round(self, count: int, seconds: float) -> None:
        rate, fewest = count / max(seconds, 1e-7), _STEPS_PER_THREAD * len(self.workspaces)
        wanted = rate * min(max(self.run.clock.seconds / 10, _SHORTEST_ROUND), _LONGEST_ROUND)
        self._round_size = int(min(max(wanted, fewest), _LARGEST_ROUND))

    def _lay_out(self, workspace: Callable[[], Workspace], threads: int) -> bool:
        """Whether more threads than one can gain on this graph, and have room."""
        run, count, largest = self.run, self.draws.num_variables, self.draws.largest_radius
        shared, each = _SHARED_BYTES_PER_NODE * count + 28 * _LARGEST_ROUND, _own_bytes(self.workspaces[0])
        room = affordable(shared + (threads - 1) * each, share=0.25) - shared
        if (threads := min(threads, _MOST_THREADS, 1 + int(room // each))) < 2:
            return False
        try:
            places, shortest = landmark_places(run.adjacency, self._halt)
            threads = min(threads, int(MOST_TOUCHING / max(_touching(places, self.draws), 1e-9)))
            if threads < 2 or self._halt[0]:
                return False
            lanes = threads * _LANES_PER_THREAD
            self._bands = _bands(places, lanes, largest)
            self.workspaces += [_padded(workspace()) for _ in range(threads - 1)]
            arrays = (np.empty(_LARGEST_ROUND, kind) for kind in (np.int64, np.int64, np.int32, float))
            self._round = Round._make([*arrays, np.zeros(lanes * loc_lanes.ROW, np.int64), self._halt])
            # Only a ball that is too wide, or holds a whole component, can call for a round to be undone.
            may_undo = not self.workspaces[0].solver.limits.shrink or shortest < 2 * largest
            self._saved = loc_steps.node_arrays(count) if may_undo else ()
        except MemoryError:
            return False
        self._heads, self._tails = np.empty((2, threads, 2 * lanes + loc_lanes.ROW), np.int64)
        self._rngs = [np.random.default_rng(0) for _ in range(threads)]
        self._round_size = _STEPS_PER_THREAD * threads
        return True


def _bands(places: Ints, lanes: int, largest_radius: int) -> Bands:
    """Bands of equally many nodes, which get equally many steps."""
    depths = np.ascontiguousarray(places[:, DEPTH])
    sizes = np.bincount(depths)
    lane_at = ((np.cumsum(sizes) - (sizes + 1) // 2) * lanes // len(places)).astype(np.uint8)
    low, high = (
        lane_at.take(np.arange(len(sizes)) + reach, mode="clip")
        for reach in (-2 * largest_radius, 2 * largest_radius)
    )
    return Bands(places, lane_at, (2 * lane_at + (low != high))[depths], largest_radius)


def _touching(places: Ints, draws: Draws) -> float:
    """The share of some pairs of balls that their places cannot tell apart."""
    centres, radii = (drawn.reshape(2, -1) for drawn in draws.draw(np.random.default_rng(0), 0, 2000))
    return float(np.mean(np.abs(places[centres[0]] - places[centres[1]]).max(axis=1) <= radii.sum(axis=0)))


def _padded(part: Any) -> Any:
    """With copies of its small arrays that share no cache line with another thread's."""
    if hasattr(part, "_fields"):
        return part._make(map(_padded, part))
    if not isinstance(part, np.ndarray) or part.nbytes > _SMALL_BYTES or not part.flags.writeable:
        return part
    room = np.empty(part.nbytes + 2 * _PAD_BYTES, np.uint8)[_PAD_BYTES:-_PAD_BYTES]
    copy = room.view(part.dtype).reshape(part.shape)
    copy[:] = part
    return copy


def _own_bytes(workspace: Workspace) -> int:
    def size(part: object) -> int:
        return sum(map(size, part)) if isinstance(part, tuple) else getattr(part, "nbytes", 0)

    solver = workspace.solver
    return size(workspace) - size((solver.graph, solver.incidence, solver.adjacency))
