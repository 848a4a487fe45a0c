"""One run of LOC-ALGO: its steps, its record and its bound."""

import contextlib
import math
from typing import Literal, NamedTuple

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.kernels.elimination.region import region_solver
from mapbench.kernels.loc import loc_steps
from mapbench.kernels.loc.edge_spread import edge_spreads
from mapbench.kernels.loc.loc_steps import NEVER, LocState, Regions
from mapbench.kernels.reduction.restriction import conditioned
from mapbench.kernels.structure import regions
from mapbench.model.arrays import Floats, Ints
from mapbench.result import BoundSource, StopReason
from mapbench.solvers.local import loc_crew
from mapbench.solvers.local.loc_crew import LocCrew, Workspace
from mapbench.solvers.local.loc_draws import FIRST_BATCH, LARGEST_BATCH, Draws, find_hubs, skip_steps
from mapbench.solvers.run import Run

TooWide = Literal["shrink", "exact", "refuse"]

_BORDERS = {"clipped": regions.CLIPPED, "wrapped": regions.WRAPPED}
_WORTH_A_CREW = 1000
"""Work ahead, for each variable: some ten times what laying out the lanes takes."""


class RegionBudget(NamedTuple):
    nodes: int
    bucket_entries: int
    memory_entries: int
    too_wide: TooWide


class LocSearch:
    def __init__(self, run: Run, draws: Draws, budget: RegionBudget, *, skip: bool, record: bool) -> None:
        self.run, self.draws, self.budget, self.skip = run, draws, budget, skip
        self.records = record
        self._hubs, self._hub_distance = find_hubs(run.adjacency, budget.nodes)
        self.solver, self.regions = self._workspace()
        self._crew: LocCrew | None = None
        self.restart(run.initial_labels())

    def _workspace(self) -> Workspace:
        run, draws, budget = self.run, self.draws, self.budget
        solver = region_solver(
            run.graph,
            run.incidence,
            run.adjacency,
            max_nodes=budget.nodes,
            bucket_entries=budget.bucket_entries,
            memory_entries=budget.memory_entries,
            shrink=budget.too_wide == "shrink",
            integer_costs=run.integer_costs,
        )
        finder = Regions(
            shape=np.array(draws.grid_shape, np.int64),
            border=_BORDERS.get(draws.border, regions.SHIFTED),
            members=np.empty(budget.nodes + 1, np.int32),
            seen=self._hubs.copy(),
            hub_distance=self._hub_distance,
        )
        return Workspace(solver, finder)

    def restart(self, labels: Ints) -> None:
        """Begin again from `labels`, in the same workspace."""
        run, count = self.run, self.run.graph.num_variables
        self.steps = self.solved_outside = 0
        self._drawn = np.empty(0, np.int64), np.empty(0, np.int64)
        self.history: list[tuple[Ints, Ints, Floats]] | None = [] if self.records else None
        # The paper's counts are 0 for one node, and may miss a lone one, which needs no search.
        alone = np.diff(run.adjacency.start) == 0
        self.state = LocState(
            labels=np.where(alone, run.cheapest_labels(), labels),
            last_step=np.full(count, NEVER, np.int64),
            disturbed_at=np.full(count, NEVER, np.int64),
            centred_at=np.zeros(count, np.int64),
            centred_radius=np.zeros(count, np.int32),
            settled=alone,
            counts=np.zeros(6, np.int64),
            largest_error=np.zeros(1),
        )
        self.state.counts[loc_steps.UNSETTLED] = count - np.count_nonzero(alone)
        lone_labels = run.graph.unary_start[:-1][alone] + self.state.labels[alone]
        self.state.counts[loc_steps.PROVED_INFEASIBLE] = np.isinf(run.graph.unary[lone_labels]).any()

    @property
    def finished(self) -> bool:
        """Whether every component is solved, or one is infeasible."""
        counts = self.state.counts
        return bool(counts[loc_steps.UNSETTLED] == 0 or counts[loc_steps.PROVED_INFEASIBLE])

    def iterate(self, total: int, threads: int = 1) -> StopReason:
        """Take `total` steps, or fewer if the time runs out or, unless recording, the answer is proved.

        The run is the same on any number of threads.
        """
        run, count = self.run, self.run.graph.num_variables
        cost = scored = run.offer(self.state.labels)
        run.working = self.state.labels
        total = total if count else 0
        threads = 1 if self.draws.grid_shape else min(threads, count // loc_crew.NODES_PER_THREAD)
        first_step, spent, whole_steps = self.steps, 0, False
        with contextlib.ExitStack() as stack:
            try:
                for work in run.slices():
                    if self.steps >= total or (self.finished and self.history is None):
                        break
                    gains = self._advance_together(total)
                    if gains is None:
                        gains, spent = self._advance_alone(total, work), spent + work
                    ahead = spent * (total - self.steps) / max(self.steps - first_step, 1)
                    if threads > 1 and ahead > _WORTH_A_CREW * count:
                        own = Workspace(self.solver, self.regions)
                        self._crew = LocCrew(run, self.draws, own, self._workspace, threads)
                        stack.callback(self._dismiss)
                        threads = 1
                    if (gain := float(gains.sum())) > 0:
                        cost -= gain
                        # Subtraction has lost its precision once most of the cost is gone, or says nothing.
                        if not cost > 1e-4 * scored:
                            cost = scored = run.offer(self.state.labels)
                        run.note_progress(cost)
                whole_steps = True
            finally:
                self._report(run.offer(self.state.labels), whole_steps)
        if self.finished:
            return StopReason.COMPLETED
        return StopReason.ITERATION_LIMIT if self.steps >= total else StopReason.TIME_LIMIT

    def _dismiss(self) -> None:
        if self._crew:
            self._crew.close()
        self._crew = None

    def _advance_together(self, total: int) -> Floats | None:
        """One round's gains, or None if the next steps are this thread's alone."""
        # milp draws from the run's random numbers, at a place that depends on where the batches end.
        if not self._crew or self.solved_outside or self.finished or not self._crew.is_ready:
            return None
        self._put_back_drawn()
        taken = self._crew.advance(
            self.state, self.steps, total - self.steps, self.skip, self.history is None
        )
        if taken is None:
            self._dismiss()
            return None
        return self._book(*taken)

    def _put_back_drawn(self) -> None:
        skip_steps(self.run.rng, -len(self._drawn[0]))
        self._drawn = self._drawn[0][:0], self._drawn[1][:0]

    def _advance_alone(self, total: int, work: int) -> Floats:
        centres, radii = self._drawn
        if len(centres) == 0:
            size = min(max(1 << self.steps.bit_length() >> 1, FIRST_BATCH), LARGEST_BATCH)
            batch = min(total - self.steps, size - self.steps % size)
            centres, radii = self.draws.draw(self.run.rng, self.steps, batch)
        gains = self.advance(centres[: total - self.steps], radii[: total - self.steps], work)
        self._drawn = centres[len(gains) :], radii[len(gains) :]
        return gains

    def advance(self, centres: Ints, radii: Ints, work: int) -> Floats:
        """Take the first of these steps, as many as `work` pays for. Returns each one's gain."""
        gains = np.empty(len(centres))
        until_settled = self.history is None
        taken, too_wide = loc_steps.take_steps(
            self.solver,
            self.regions,
            self.state,
            self.steps,
            centres,
            radii,
            gains,
            self.skip,
            until_settled,
            work,
        )
        if too_wide:
            gain = self._solve_outside(self.regions.members[:too_wide], self.steps + taken)
            if gain is not None:
                gains[taken] = gain
                step, centre, radius = self.steps + taken, centres[taken], radii[taken]
                self.state.centred_at[centre] = step
                self.state.centred_radius[centre] = (
                    radius if self.state.last_step[centre] == step else -radius
                )
                taken += 1
        return self._book(centres[:taken], radii[:taken], gains[:taken])

    def _book(self, centres: Ints, radii: Ints, gains: Floats) -> Floats:
        if self.history is not None:
            self.history.append((centres.copy(), radii.copy(), gains.copy()))
        self.steps += len(gains)
        return gains

    def _solve_outside(self, region: Ints, step: int) -> float | None:
        """Solve a region too wide for elimination by `milp`. Returns its gain, or None at the time limit."""
        refusal = (
            f"a region of {len(region)} variables needs more than memory_mb="
            f"{self.budget.memory_entries * 8 / 2**20:g} for its tables"
        )
        if self.budget.too_wide == "refuse":
            raise UnsupportedModelError(f"{refusal}; too_wide=exact hands it to milp")
        from mapbench.solvers.programs.milp import Milp

        inside = np.zeros(self.run.graph.num_variables, bool)
        inside[region] = True
        choices = conditioned(self.run.graph, inside, self.state.labels)
        part = self.run.part(choices.graph, integer_costs=self.run.integer_costs)
        before = self.state.labels[region]
        old = part.offer(self.state.labels[choices.variables])
        Milp().search(part)
        if not part.gap_nearly_closed:
            if self.run.out_of_time:
                return None
            raise UnsupportedModelError(f"{refusal}, and milp could not prove its optimum; try cpsat")
        feasible, gain = part.best is not None, 0.0
        if part.best is not None:
            self.state.largest_error[0] = max(self.state.largest_error[0], part.best_cost - part.bound)
            if part.best_cost < old:
                self.state.labels[choices.variables], gain = part.best, old - part.best_cost
        closed = len(region) == self.run.graph.num_variables or self._is_closed(inside)
        self.solver.order[: len(region)], self.solver.before[: len(region)] = region, before
        loc_steps.book_update(self.solver, self.state, step, len(region), feasible, closed)
        self.solved_outside += 1
        return gain

    def _is_closed(self, inside: Ints) -> bool:
        ends = inside[self.run.adjacency.edges()]
        return bool((ends[:, 0] == ends[:, 1]).all())

    def _report(self, cost: float, whole_steps: bool) -> None:
        run, counts = self.run, self.state.counts.tolist()
        run.details |= self.draws.describe() | {
            "iterations": self.steps,
            "solved": counts[loc_steps.SOLVED],
            "skipped": counts[loc_steps.SKIPPED],
            "shrunk": counts[loc_steps.SHRUNK],
            "solved_by_milp": self.solved_outside,
            "largest_region": counts[loc_steps.LARGEST],
            "covered": bool(((self.state.last_step != NEVER) | self.state.settled).all()),
        }
        if self.history is not None:
            run.details["record"] = self._record(self.history, cost)
        # Ctrl-C can fall between a step by milp and its bookkeeping.
        if whole_steps or self.budget.too_wide != "exact":
            self._raise_bound(cost)

    def _raise_bound(self, cost: float) -> None:
        """Lemma 3, sharpened: the gap is at most the boundary's largest mixed differences."""
        run, state = self.run, self.state
        source = BoundSource.OUTSIDE_SOLVER if self.solved_outside else BoundSource.EXACT_METHOD
        if state.counts[loc_steps.PROVED_INFEASIBLE]:
            run.raise_bound(math.inf, source)
        elif self.finished and not self.solved_outside:
            run.prove_best()
        elif self.finished:
            run.raise_bound(cost - self.solved_outside * state.largest_error[0], source)
        elif run.details["covered"] and run.graph.is_pairwise and cost < math.inf:
            # A settled component is optimal as a whole, so it is one class whatever touched it since.
            ranges, mixed = self._boundary_spreads(np.where(state.settled, 0, state.last_step))
            # The spreads and the cost each round, and every class may be off by one region's error.
            scale = cost + ranges
            error = 4 * run.rounding * scale + run.graph.num_variables * state.largest_error[0]
            run.raise_bound(cost - min(mixed, 2 * ranges) - error, source)

    def _boundary_spreads(self, classes: Ints) -> list[float]:
        """Summed over the edges between classes: the ranges, and the largest mixed differences."""
        graph = self.run.graph
        ends = classes.take(graph.scope)
        edges = np.flatnonzero(ends[::2] != ends[1::2])

        def total(mixed: int) -> float:
            return float(edge_spreads(graph, edges, bool(mixed)).sum())

        return self._crew.each(total, 2) if self._crew and self._crew.has_worked else [total(0), total(1)]

    def _record(self, history: list[tuple[Ints, Ints, Floats]], cost: float) -> dict[str, Ints | Floats]:
        nothing = (np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        centres, radii, gains = (np.concatenate(column) for column in zip(nothing, *history, strict=True))
        # Summed backwards from the scored cost, the gains never cancel.
        costs = np.cumsum(np.append(gains, cost)[::-1])[::-1]
        return {
            "centres": centres,
            "radii": radii,
            "energies": self.run.floor + costs,
            "last_step": self.state.last_step,
        }
