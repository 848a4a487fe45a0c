"""LOC-ALGO's steps on several threads, to the very state that one thread would reach.

The graph is cut by depth into bands, and the steps centred in one band form its *lane*, which one thread
at a time takes in order. A *border* step, whose ball may touch one of another lane, first waits for each
earlier step that it may touch. Steps that do not touch commute, and the oldest one never waits.
"""

from typing import NamedTuple

from mapbench.kernels.elimination.region import RegionSolver
from mapbench.kernels.loc.loc_steps import LocState, Regions, is_finished, take_step
from mapbench.kernels.structure.landmarks import DEPTH, separation
from mapbench.kernels.support.atomics import atomic_exchange, atomic_load, atomic_store
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Floats, Ints

HELD, NEXT_INNER, NEXT_BORDER, REACHED = range(4)
"""The entries of a lane's row of the board. `REACHED` is one past its last step taken."""
ROW = 16
"""Entries in a row, so that no two share a cache line."""
END = 2**31 - 1
"""Follows a chain's last step."""
DONE, BUSY, BLOCKED, SURPRISED = range(4)
"""Why a worker returns: it is not needed; its work is spent; all lanes wait; the order of steps matters."""

_TURN = 1 << 17
"""Work in one lane, some 50 µs, before the thread looks for one that is further behind."""
_LOOKS = 100
"""At the lanes, before a thread that finds none to take gives up its core."""
_NONE_LEFT, _NONE_READY = -1, -2


class Bands(NamedTuple):
    places: Ints
    lane_at: Ints
    """uint8, by depth."""
    chain_of: Ints
    """uint8, by node: twice its lane, plus 1 if a step there is a border step."""
    largest_radius: int


class Round(NamedTuple):
    """A stretch of the run. Steps are counted from its first."""

    centres: Ints
    radii: Ints
    following: Ints
    """int32: the next step of the same chain."""
    gains: Floats
    board: Ints
    halt: Ints


@kernel
def link_steps(bands: Bands, steps: Round, first: int, end: int, heads: Ints, tails: Ints) -> None:
    """Chain one thread's share of the steps, and write where each chain begins and ends."""
    heads[:] = END
    for index in range(end - 1, first - 1, -1):
        chain = bands.chain_of[unsigned(steps.centres[unsigned(index)])]
        if heads[chain] == END:
            tails[chain] = index
        steps.following[unsigned(index)], steps.gains[unsigned(index)] = heads[chain], 0.0
        heads[chain] = index


@kernel
def join_shares(steps: Round, heads: Ints, tails: Ints) -> None:
    """Join the chains of the shares, a row each, and put every lane at its start."""
    steps.board[:] = 0
    for chain in range(2 * len(steps.board) // ROW):
        head = END
        for share in range(len(heads) - 1, -1, -1):
            if heads[share, chain] != END:
                steps.following[tails[share, chain]], head = head, heads[share, chain]
        steps.board[chain // 2 * ROW + NEXT_INNER + chain % 2] = head


@inlined
def must_wait(bands: Bands, steps: Round, lane: int, index: int) -> bool:
    """Whether an earlier step of another lane, not yet taken, may touch this one or share a neighbour."""
    centre, radius = steps.centres[index], steps.radii[index]
    depth, reach = bands.places[centre, DEPTH], radius + bands.largest_radius
    low, high = max(depth - reach, 0), min(depth + reach, len(bands.lane_at) - 1)
    for other in range(signed(bands.lane_at[low]), signed(bands.lane_at[high]) + 1):
        earlier = END if other == lane else atomic_load(steps.board, other * ROW + NEXT_BORDER)
        while earlier < index:
            at = unsigned(earlier)
            if separation(bands.places, centre, steps.centres[at]) <= radius + steps.radii[at]:
                return True
            earlier = steps.following[at]
    return False


@inlined
def choose_lane(bands: Bands, steps: Round, first_home: int, end_home: int, end: int) -> int:
    """The free lane with the oldest step that can be taken. Home lanes, whose data are in cache, go first."""
    chosen, oldest = _NONE_LEFT, 2 * END
    # A short round has dear steps. Its lanes stay level, so that they can soon stop at one place.
    lead = max(end // 16 - 32, 0)
    for lane in range(len(steps.board) // ROW):
        if atomic_load(steps.board, lane * ROW + HELD):
            continue
        border = atomic_load(steps.board, lane * ROW + NEXT_BORDER)
        index = min(border, atomic_load(steps.board, lane * ROW + NEXT_INNER))
        age = index if first_home <= lane < end_home else index + lead
        if index >= end or age >= oldest:
            continue
        if index != border or not must_wait(bands, steps, lane, index):
            chosen, oldest = lane, age
        elif chosen == _NONE_LEFT:
            chosen = _NONE_READY
    return chosen


@kernel
def work_lanes(
    solver: RegionSolver,
    regions: Regions,
    state: LocState,
    bands: Bands,
    steps: Round,
    first_home: int,
    end_home: int,
    first_step: int,
    end: int,
    skip: bool,
    until_settled: bool,
    work: int,
) -> int:
    """One thread's part in the steps before `end`. It has its own workspaces and `state.counts`."""
    board, looks = steps.board, 0
    while work > 0:
        lane = choose_lane(bands, steps, first_home, end_home, end)
        if lane == _NONE_LEFT or atomic_load(steps.halt, 0):
            return DONE
        row = lane * ROW
        if lane == _NONE_READY or atomic_exchange(board, row + HELD, 1):
            looks += 1
            if looks > _LOOKS:
                return BLOCKED
            continue
        inner, border, reached = board[row + NEXT_INNER], board[row + NEXT_BORDER], board[row + REACHED]
        looks, turn_end = 0, work - _TURN
        while work > turn_end:
            index = min(inner, border)
            if index >= end or (index == border and must_wait(bands, steps, lane, index)):
                break
            centre, radius = steps.centres[unsigned(index)], steps.radii[unsigned(index)]
            gain, spent, too_wide = take_step(
                solver, regions, state, first_step + index, centre, radius, skip, until_settled
            )
            if too_wide or is_finished(state):
                atomic_store(steps.halt, 0, 1)
                return SURPRISED
            if gain != 0:
                steps.gains[index] = gain
            work, reached = work - spent - 64, index + 1
            if index == border:
                border = signed(steps.following[unsigned(index)])
                atomic_store(board, row + NEXT_BORDER, border)
            else:
                inner = signed(steps.following[unsigned(index)])
        board[row + REACHED] = reached
        atomic_store(board, row + NEXT_INNER, inner)
        atomic_store(board, row + HELD, 0)
    return BUSY
