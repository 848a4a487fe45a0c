"""The LP relaxation of a binary pairwise graph with cycle inequalities, solved for its dual."""

import numpy as np

from mapbench.kernels.cycles.pool import ascend, drop_unused, pool_for, wake
from mapbench.kernels.cycles.separation import paths_for, separate
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.model.arrays import Floats, Ints
from mapbench.runtime.memory import bytes_needed
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.prove.duals import Dual
from mapbench.solvers.auto.reduce.cycle_start import CycleStart
from mapbench.solvers.cuts.binary import edge_tables
from mapbench.solvers.run import Run
from mapbench.spare_memory import fits


def takes_cycles(graph: FactorGraph) -> bool:
    return graph.is_pairwise and graph.num_factors > 0 and bool((graph.cardinalities == 2).all())


def suits_cycles(graph: FactorGraph) -> bool:
    return (
        graph.num_factors <= tuning.MOST_CYCLE_FACTORS
        and takes_cycles(graph)
        and fits(bytes_needed("cycles", graph))
    )


class CycleRelaxation:
    """Alternates finding violated cycles with ascent on their multipliers, starting from good labels."""

    def __init__(
        self, graph: FactorGraph, incidence: Incidence, labels: Ints, ceiling: float, start: CycleStart | None
    ) -> None:
        """Costs above `ceiling` are lowered to it, which keeps every bound valid and every number finite."""
        self.graph, self.incidence, self.rounds, self.count = graph, incidence, 0, 0
        self.is_mostly_still = False
        tables = np.minimum(edge_tables(graph), ceiling)
        unary = np.minimum(graph.unary, ceiling).reshape(-1, 2)
        diagonal, across = tables[:, 3] - tables[:, 0], tables[:, 2] - tables[:, 1]
        # What a table says about each end alone goes to that variable, which leaves a pure coupling.
        leanings = np.stack([diagonal + across, diagonal - across], axis=1).ravel() / 2
        self.messages = np.stack([np.zeros(len(leanings)), leanings], axis=1).ravel()
        couplings = (tables[:, 1] + tables[:, 2] - tables[:, 0] - tables[:, 3]) / 2
        fields = unary[:, 1] - unary[:, 0] + np.bincount(graph.scope, leanings, graph.num_variables)
        self.base = float(tables[:, 0].sum() + unary[:, 0].sum())
        sizes = np.abs(couplings[couplings != 0])
        self.unit = float(np.median(sizes)) / tuning.PROXIMAL_STEP if len(sizes) else 1.0
        self.z: Floats = start.z.copy() if start else self.links(labels)
        self.reach = start.reach if start else tuning.FIRST_REACH
        self.shifted = self.z - 0.5 - np.concatenate([couplings, fields]) / self.unit
        spare = len(start.terms) if start else 0
        self.pool = pool_for(6 * graph.num_factors + 1000 + spare, 60 * graph.num_factors + 100_000 + spare)
        self.paths = paths_for(graph.num_variables, graph.num_factors)
        if start:
            self.count, multipliers = len(start.multipliers), start.multipliers / self.unit
            self.pool.start[: self.count + 1], self.pool.terms[:spare] = start.cycle_start, start.terms
            self.pool.multipliers[: self.count] = multipliers
            loads = np.repeat(multipliers, np.diff(start.cycle_start)) * (1.0 - 2.0 * (start.terms & 1))
            self.shifted += np.bincount(start.terms >> 1, loads, len(self.z))
        self._settled = np.full(len(self.z), np.inf)
        """`shifted` as it was when each link last counted as having moved."""
        ascend(self.pool, np.arange(self.count, dtype=np.uint32), self.shifted, self.z)

    def improve(self, run: Run, labels: Ints) -> None:
        """One round. The closer `labels` are to optimal, the fewer searches it needs."""
        self.count, factor, searched = drop_unused(self.pool, self.count), 0, 0
        tolerance = max(1e-13, 0.02 * float(np.abs(self.z - self.links(labels)).max()))
        # Violated cycles run mostly where the labels' gap lies.
        slacks = self.slacks(labels)[: self.graph.num_factors].clip(0)
        effort = tuning.LEAST_EFFORT + slacks / (slacks.mean() or 1)
        reaches = np.minimum(
            tuning.USUAL_REACH * np.sqrt(effort / (run.rng.random(len(effort)) + 1e-9)), self.reach
        ).astype(np.int64)
        fixed = (
            self.graph.scope,
            self.incidence,
            self.z,
            labels,
            reaches,
            tolerance,
            self.paths,
            self.pool,
        )
        for work in run.slices(1 << 20):
            self.count, factor, left = separate(*fixed, self.count, factor, work)
            searched += work - left
            if factor == self.graph.num_factors:
                break
        has_moved, awake = (
            np.abs(self.shifted - self._settled) > tuning.STILL,
            np.empty(self.count + 1, np.uint32),
        )
        np.copyto(self._settled, self.shifted, where=has_moved)
        awake = awake[: wake(self.pool, self.count, has_moved, awake)]
        steps = searched // (tuning.WORK_PER_CYCLE * len(awake) + len(self.z) // 4)
        for _ in range(np.clip(steps, tuning.FEWEST_STEPS, tuning.MOST_STEPS)):
            if not run.out_of_time:
                ascend(self.pool, awake, self.shifted, self.z)
                run.pause()
        self.rounds += 1
        self.reach = min(self.reach + 1 + self.reach // 8, tuning.LONGEST_REACH)
        self.is_mostly_still = len(awake) < tuning.MOST_UNDECIDED * self.count

    def reduced_costs(self) -> Floats:
        """Of each link's z, with the cycles' multipliers taken off."""
        return self.unit * (self.z - 0.5 - self.shifted)

    def slacks(self, labels: Ints) -> Floats:
        """The labels' gap, as a share for each link."""
        start, links, reduced = self.pool.start[: self.count + 1], self.links(labels), self.reduced_costs()
        terms, lengths = self.pool.terms[: start[-1]], np.diff(start)
        sums = np.add.reduceat(links[terms >> 1] != terms & 1, start[:-1], dtype=np.int64)
        shares = np.repeat(self.unit * self.pool.multipliers[: self.count] * (sums - 1) / lengths, lengths)
        return reduced * links - np.minimum(reduced, 0) + np.bincount(terms >> 1, shares, len(links))

    def estimate(self) -> float:
        """The bound, but for rounding. `dual().bounds` gives one that can be relied on."""
        start, terms = self.pool.start[: self.count + 1], self.pool.terms
        odd = np.add.reduceat(terms[: start[-1]] & 1, start[:-1], dtype=np.int64)
        gain = self.unit * np.sum(self.pool.multipliers[: self.count] * (1 - odd))
        return self.base + float(np.minimum(self.reduced_costs(), 0).sum() + gain)

    def dual(self) -> Dual:
        self.count = drop_unused(self.pool, self.count)
        start = self.pool.start[: self.count + 1].copy()
        multipliers = self.unit * self.pool.multipliers[: self.count]
        return Dual(self.messages, start, self.pool.terms[: start[-1]].copy(), multipliers)

    def state(self) -> CycleStart:
        dual = self.dual()
        return CycleStart(self.z.copy(), dual.cycle_start, dual.terms, dual.multipliers, self.reach)

    def rounded(self) -> Ints:
        return (self.z[self.graph.num_factors :] > 0.5).astype(np.int32)

    def links(self, labels: Ints) -> Floats:
        ends = labels[self.graph.scope]
        return np.concatenate([ends[0::2] != ends[1::2], labels]).astype(np.float64)
