"""The iterations of LOC-ALGO, for centres and radii that were drawn beforehand."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.elimination.region import RegionSolver, solve_region_inline
from mapbench.kernels.structure.regions import collect_ball, collect_square
from mapbench.kernels.support.jit import inlined, kernel, view
from mapbench.model.arrays import Floats, Ints

SOLVED, SKIPPED, SHRUNK, LARGEST, UNSETTLED, PROVED_INFEASIBLE = range(6)
"""The entries of `LocState.counts`."""

NEVER = -1


class Regions(NamedTuple):
    shape: Ints
    """The grid, for squares. Empty for balls."""
    border: int
    members: Ints
    seen: Ints
    """True between steps only for hubs, which no ball but their own takes in."""
    hub_distance: Ints
    """uint8: to the nearest hub, at most 255. Empty without hubs."""


class LocState(NamedTuple):
    labels: Ints
    last_step: Ints
    """T(v): the last step whose region held v and had a finite optimum; NEVER if v has changed since."""
    disturbed_at: Ints
    """The last step at which the variable or a neighbour changed."""
    centred_at: Ints
    """The last step, and in `centred_radius` the radius, at which a region around this centre was solved."""
    centred_radius: Ints
    """Negative if that region was shrunk or infeasible, so that it vouches for no other."""
    settled: Ints
    """Whether the variable's whole component has been solved."""
    counts: Ints
    largest_error: Floats


def node_arrays(count: int) -> tuple[Ints, ...]:
    """Room for a copy of the fields of `LocState` that have an entry for each variable."""
    return tuple(np.empty(count, kind) for kind in (np.int32, np.int64, np.int64, np.int64, np.int32, bool))


@inlined
def is_finished(state: LocState) -> bool:
    return state.counts[UNSETTLED] == 0 or state.counts[PROVED_INFEASIBLE] != 0


@inlined
def _is_known_optimal(state: LocState, region: Ints, centre: int, radius: int) -> bool:
    """Whether `region` lies in one that was solved since anything in or beside it last changed."""
    disturbed, shared_step = NEVER, state.last_step[region[0]]
    for variable in region:
        disturbed = max(disturbed, state.disturbed_at[np.uint32(variable)])
        shared_step = shared_step if state.last_step[np.uint32(variable)] == shared_step else NEVER
    earlier = state.centred_radius[centre]
    by_centre = (radius <= earlier or radius == -earlier) and disturbed <= state.centred_at[centre]
    return by_centre or (shared_step != NEVER and disturbed <= shared_step)


@kernel
def book_update(
    solver: RegionSolver, state: LocState, step: int, count: int, feasible: bool, closed: bool
) -> None:
    """Note that `solver.order[:count]`, whose labels were `solver.before`, was solved at `step`."""
    adjacency = solver.adjacency
    for position in range(count):
        variable = solver.order[position]
        changed = state.labels[variable] != solver.before[position]
        # An infeasible region that changes nothing must leave T alone, as it does when it is skipped.
        if feasible or changed:
            state.last_step[variable] = step if feasible else NEVER
        if changed:
            state.disturbed_at[variable] = step
            for neighbour in adjacency.neighbours[adjacency.start[variable] : adjacency.start[variable + 1]]:
                state.disturbed_at[neighbour] = step
        if closed and not state.settled[variable]:
            state.settled[variable] = True
            state.counts[UNSETTLED] -= 1
    state.counts[SOLVED] += 1
    state.counts[LARGEST] = max(state.counts[LARGEST], count)
    state.counts[PROVED_INFEASIBLE] |= closed and not feasible


@view
def take_step(
    solver: RegionSolver,
    regions: Regions,
    state: LocState,
    step: int,
    centre: int,
    radius: int,
    skip: bool,
    until_settled: bool,
) -> tuple[float, int, int]:
    """Returns the gain, the work, and 0 or the size of the region in `regions.members` that was too wide."""
    if until_settled and len(regions.shape) == 0 and state.settled[centre]:
        state.counts[SKIPPED] += 1
        return 0.0, 16, 0
    if len(regions.shape) > 0:
        size, complete = collect_square(regions.shape, centre, radius, regions.border, regions.members), True
    else:
        size, complete = collect_ball(solver.adjacency, centre, radius, regions.members, regions.seen)
        if len(regions.hub_distance) > 0:
            regions.seen[centre] = regions.hub_distance[centre] == 0
            complete &= regions.hub_distance[centre] >= min(radius, 255)
    region = regions.members[:size]
    settled = len(regions.shape) == 0 and state.settled[centre] and not state.counts[PROVED_INFEASIBLE]
    if skip and (settled or _is_known_optimal(state, region, centre, radius)):
        state.counts[SKIPPED] += 1
        if settled or radius != -state.centred_radius[centre]:
            for variable in region:
                state.last_step[np.uint32(variable)] = step
        return 0.0, 16 * size, 0
    outcome = solve_region_inline(solver, region, state.labels)
    if outcome.solved < 0:
        return 0.0, 16 * size, size
    book_update(solver, state, step, outcome.solved, outcome.feasible, outcome.closed)
    whole = complete and outcome.solved == size
    state.counts[SHRUNK] += not whole
    state.centred_at[centre] = step
    state.centred_radius[centre] = radius if whole and outcome.feasible else -radius
    state.largest_error[0] = max(state.largest_error[0], outcome.error)
    return outcome.gain, 16 * size + outcome.work, 0


@kernel
def take_steps(
    solver: RegionSolver,
    regions: Regions,
    state: LocState,
    first_step: int,
    centres: Ints,
    radii: Ints,
    gains: Floats,
    skip: bool,
    until_settled: bool,
    work: int,
) -> tuple[int, int]:
    """Take steps until the work is spent, and write what each gained. Returns how many were taken.

    The second value is 0, or the size of the region in `regions.members` that stopped the steps
    by being too wide.
    """
    for index in range(len(centres)):
        if work <= 0 or (until_settled and is_finished(state)):
            return index, 0
        gain, spent, too_wide = take_step(
            solver, regions, state, first_step + index, centres[index], radii[index], skip, until_settled
        )
        if too_wide:
            return index, too_wide
        gains[index], work = gain, work - spent
    return len(centres), 0
