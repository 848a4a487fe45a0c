"""Solutions of binary pairwise graphs: exact strips or annealing, and recombination of flipped clusters.

The recombination is that of Houdayer and Martin, "Renormalization for discrete optimization" (1999).
"""

import numpy as np

from mapbench.kernels.spins.spin_clusters import as_factor_graph, clusters_of
from mapbench.kernels.spins.spin_graph import labels_of, spin_energy, spin_graph, spins_of
from mapbench.model.arrays import Ints
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.search.large_regions import solve_nearly_whole
from mapbench.solvers.auto.search.tournament import Breeder, Solution
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.local.annealing import Chain
from mapbench.solvers.local.strips import StripSweeper


def breed_by_strips(worker: Worker) -> None:
    StripBreeder(worker).breed("strips")


def breed_by_annealing(worker: Worker) -> None:
    AnnealingBreeder(worker).breed("annealing")


class SpinBreeder(Breeder):
    def __init__(self, worker: Worker) -> None:
        super().__init__(worker)
        self.graph = worker.store.shared("spins", worker.problem, lambda: spin_graph(self.run.graph))
        self.best_reported = np.inf

    def combined(self, parents: list[Solution]) -> tuple[Solution, bool]:
        clusters = clusters_of(self.graph, [parent.values for parent in parents])
        keeps = np.ones(len(clusters.graph.field), np.int32)
        exact = solve_nearly_whole(
            self.run.part(as_factor_graph(clusters.graph)), keeps, tuning.SPIN_BUCKET, attempts=3
        )
        spins = parents[0].values * spins_of(keeps)[clusters.cluster_of]
        child = Solution(spin_energy(self.graph, spins), spins)
        child = self.polished(child) if len(parents) > 3 else child
        return min(child, parents[0], key=lambda solution: solution.cost), exact

    def adopted(self, labels: Ints) -> Solution:
        spins = spins_of(labels)
        return Solution(spin_energy(self.graph, spins), spins)

    def labels(self, solution: Solution) -> Ints:
        return labels_of(solution.values, self.run.graph)

    def _scored(self, spins: Ints, step: str) -> Solution:
        solution = Solution(spin_energy(self.graph, spins), spins)
        if solution.cost < self.best_reported:
            self.best_reported = solution.cost
            self.report(solution, step)
        return solution


class StripBreeder(SpinBreeder):
    def __init__(self, worker: Worker) -> None:
        super().__init__(worker)
        self.strips = StripSweeper(self.run, self.graph)

    def fresh(self, effort: float) -> Solution | None:
        spins = np.zeros(len(self.graph.field), np.int8)
        self.strips.sweep(spins)
        if self.best_reported == np.inf:
            self._scored(spins, "strips")
            if self.strips.mean_length < tuning.THIN_STRIPS and len(self.graph.neighbours) > 3 * len(spins):
                return None
        self.strips.sweep(spins)
        return self._scored(spins, "strips")

    def polished(self, solution: Solution) -> Solution:
        self.strips.sweep(spins := solution.values.copy())
        return Solution(spin_energy(self.graph, spins), spins)


class AnnealingBreeder(SpinBreeder):
    def __init__(self, worker: Worker) -> None:
        super().__init__(worker)
        self.chain = Chain(self.run, self.graph)
        self.temperatures = self.chain.natural_temperatures()

    def fresh(self, effort: float) -> Solution:
        labels = self.run.rng.integers(2, size=len(self.graph.field), dtype=np.int32)
        temperatures = np.geomspace(*self.temperatures, round(effort * tuning.LONG_ANNEAL / 2))
        return self._scored(spins_of(self.chain.cooled(labels, temperatures)), "annealing")

    def polished(self, solution: Solution) -> Solution:
        labels = self.labels(solution)
        solve_nearly_whole(self.run, labels, tuning.SPIN_BUCKET // 16, attempts=4)
        return self.adopted(labels)
