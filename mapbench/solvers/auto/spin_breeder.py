"""Solutions of binary pairwise graphs: exact strips or annealing, and recombination of flipped clusters.

The recombination is that of Houdayer and Martin, "Renormalization for discrete optimization" (1999).
"""

from collections.abc import Callable

import numpy as np

from mapbench.kernels.spin_clusters import as_factor_graph, clusters_of
from mapbench.kernels.spins import labels_of, spin_energy, spin_graph, spins_of
from mapbench.model.arrays import Ints
from mapbench.solvers.auto.regions import solve_nearly_whole
from mapbench.solvers.auto.tournament import Breeder, Solution
from mapbench.solvers.local.annealing import Chain
from mapbench.solvers.local.strips import StripSweeper
from mapbench.solvers.run import Run

_BUCKET = 1 << 13
_ANNEALING_SWEEPS = 100
_THIN_STRIPS = 24
"""Strips that average fewer nodes than this show that the graph has no narrow bands."""


class SpinBreeder(Breeder):
    def __init__(self, run: Run, report: Callable[[Ints, str], None]) -> None:
        super().__init__(run, report)
        self.graph = spin_graph(run.graph)
        self.strips = StripSweeper(run, self.graph)
        self.chain: Chain | None = None
        self.temperatures = (1.0, 1.0)
        self.best_reported = np.inf

    def fresh(self, effort: float) -> Solution:
        if self.chain is not None:
            hot, cold = self.temperatures
            labels = self.run.rng.integers(2, size=len(self.graph.field), dtype=np.int32)
            return self._scored(
                spins_of(
                    self.chain.cooled(labels, np.geomspace(hot, cold, round(effort * _ANNEALING_SWEEPS)))
                ),
                "annealing",
            )
        spins = np.zeros(len(self.graph.field), np.int8)
        is_first = self.best_reported == np.inf
        self.strips.sweep(spins)
        if is_first:
            self._scored(spins, "strips")
        self.strips.sweep(spins)
        solution = self._scored(spins, "strips")
        if (
            is_first
            and self.strips.mean_length < _THIN_STRIPS
            and len(self.graph.neighbours) > 3 * len(spins)
        ):
            self.chain = Chain(self.run, self.graph)
            self.temperatures = self.chain.natural_temperatures()
        return solution

    def combined(self, parents: list[Solution]) -> tuple[Solution, bool]:
        clusters = clusters_of(self.graph, [parent.values for parent in parents])
        keeps = np.ones(len(clusters.graph.field), np.int32)
        exact = solve_nearly_whole(self.run.part(as_factor_graph(clusters.graph)), keeps, _BUCKET, attempts=3)
        spins = parents[0].values * spins_of(keeps)[clusters.cluster_of]
        child = Solution(spin_energy(self.graph, spins), spins)
        child = self.polished(child) if len(parents) > 3 else child
        return min(child, parents[0], key=lambda solution: solution.cost), exact

    def polished(self, solution: Solution) -> Solution:
        spins = solution.values.copy()
        if self.chain is None:
            self.strips.sweep(spins)
        else:
            labels = self.labels(solution)
            solve_nearly_whole(self.run, labels, _BUCKET // 16, attempts=4)
            spins = spins_of(labels)
        return Solution(spin_energy(self.graph, spins), spins)

    def adopted(self, labels: Ints) -> Solution:
        spins = spins_of(labels)
        return Solution(spin_energy(self.graph, spins), spins)

    def labels(self, solution: Solution) -> Ints:
        return labels_of(solution.values, self.run.graph)

    def _scored(self, spins: Ints, step: str) -> Solution:
        solution = Solution(spin_energy(self.graph, spins), spins)
        if solution.cost < self.best_reported:
            self.best_reported = solution.cost
            self.report(self.labels(solution), step)
        return solution
