"""Solutions of binary pairwise graphs: exact strips or annealing, and recombination of flipped clusters.

The recombination is that of Houdayer and Martin, "Renormalization for discrete optimization" (1999).
"""

import math

import numpy as np

from mapbench.kernels.factor_graph import total_cost
from mapbench.kernels.spins.spin_clusters import as_factor_graph, clusters_of
from mapbench.kernels.spins.spin_graph import SpinGraph, labels_of, spin_energy, spins_of
from mapbench.model.arrays import Ints
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.search.anneal_lengths import AnnealLengths
from mapbench.solvers.auto.search.large_regions import solve_nearly_whole
from mapbench.solvers.auto.search.tournament import Breeder, Solution, Tournament
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.local.annealing import Chain, Cooling
from mapbench.solvers.local.strips import StripSweeper
from mapbench.solvers.run import Run


def breed_by_strips(worker: Worker) -> None:
    StripBreeder(worker).breed("strips")


def breed_by_annealing(worker: Worker) -> None:
    AnnealingBreeder(worker).breed("annealing")


def best_mixture(run: Run, graph: SpinGraph, parents: list[Ints]) -> Ints:
    """Labels, as good as the first parent's, that flip whole clusters of them towards the others'."""
    clusters = clusters_of(graph, [spins_of(labels) for labels in parents])
    keeps = _kept(run.part(as_factor_graph(clusters.graph)))[0]
    return parents[0] ^ (1 - keeps[clusters.cluster_of])


def _kept(clusters: Run) -> tuple[Ints, bool]:
    """Which clusters keep the best parent's spins, and whether that choice is the best."""
    keeps = np.ones(clusters.graph.num_variables, np.int32)
    return keeps, solve_nearly_whole(clusters, keeps, tuning.SPIN_BUCKET, attempts=3)


class SpinBreeder(Breeder):
    def __init__(self, worker: Worker) -> None:
        super().__init__(worker)
        self.graph = worker.problem.spins
        self.best_reported = np.inf

    def combined(self, parents: list[Solution]) -> tuple[Solution, bool]:
        clusters = clusters_of(self.graph, [parent.values for parent in parents])
        keeps, exact = self._solved(self.run.part(as_factor_graph(clusters.graph)))
        spins = parents[0].values * spins_of(keeps)[clusters.cluster_of]
        child = Solution(spin_energy(self.graph, spins), spins)
        child = self.polished(child) if len(parents) > 3 else child
        return min(child, parents[0], key=lambda solution: solution.cost), exact

    def _solved(self, clusters: Run) -> tuple[Ints, bool]:
        return _kept(clusters)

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

    def polished(self, solution: Solution) -> Solution:
        return solution


class StripBreeder(SpinBreeder):
    def __init__(self, worker: Worker) -> None:
        super().__init__(worker)
        self.strips = StripSweeper(self.run, self.graph)
        self._worn_out: Ints | None = None

    def fresh(self, tournament: Tournament) -> Solution:
        is_first, spins = self.best_reported == np.inf, np.zeros(len(self.graph.field), np.int8)
        if not is_first:
            self._polish_best()
        self.strips.sweep(spins)
        if is_first:
            self._scored(spins, "strips")
        self.strips.sweep(spins)
        # The length of strips varies with their start, so a graph with many layers gets more tries.
        strips, side = self.strips, math.sqrt(len(spins))
        is_thin = strips.longest < min(tuning.THIN_STRIPS, side / 3) and len(self.graph.neighbours) > 3 * len(
            spins
        )
        self.has_given_up = is_thin and (2 * strips.most_layers < side or strips.sweeps > tuning.STRIP_TRIES)
        return self._scored(spins, "strips")

    def _polish_best(self) -> None:
        """Work on the best labels for as long as that gains. They may be far better than any yet bred."""
        if (best := self.worker.store.root.best) is not None and best is not self._worn_out:
            before = self.adopted(self.worker.best())
            if (after := self.polished(before)).cost < before.cost:
                self.report(after, "strips")
            else:
                self._worn_out = best

    def polished(self, solution: Solution) -> Solution:
        self.strips.sweep(spins := solution.values.copy())
        return Solution(spin_energy(self.graph, spins), spins)


class AnnealingBreeder(SpinBreeder):
    def __init__(self, worker: Worker) -> None:
        super().__init__(worker)
        self.chain = Chain(self.run, self.graph)
        self.lengths = AnnealLengths.of(worker, 2 * tuning.LONG_ANNEAL)

    def fresh(self, tournament: Tournament) -> Solution | None:
        def anneal(sweeps: int) -> Solution:
            return self._scored(spins_of(_annealed(self.chain, sweeps)), "annealing")

        return self.lengths.annealed(tournament, anneal, self.polished)

    def polished(self, solution: Solution) -> Solution:
        """Reheat until that has failed for a share of an anneal's sweeps."""
        budget = idle = self.lengths.last * tuning.REHEAT_PATIENCE
        sweeps = round(min(self.lengths.last / 4, tuning.LONGEST_REHEAT))
        while idle > 0 and not self.run.out_of_time:
            before, solution = solution, self._scored(self.chain.reheated(solution.values, sweeps), "reheats")
            idle = budget if solution.cost < before.cost - 1e-9 * abs(before.cost) else idle - sweeps
        return solution

    def _solved(self, clusters: Run) -> tuple[Ints, bool]:
        """Clusters too entangled to eliminate are annealed, for a tenth of a parent's work."""
        keeps, exact = super()._solved(clusters)
        if not (exact or clusters.out_of_time):
            sweeps = self.lengths.last * min(
                1.0, 0.1 * len(self.graph.neighbours) / len(clusters.graph.scope)
            )
            rival = _annealed(Chain(clusters), max(tuning.FIRST_ANNEAL, round(sweeps)))
            keeps = min(keeps, rival, key=lambda labels: total_cost(clusters.graph, labels))
        return keeps, exact


def _annealed(chain: Chain, sweeps: int) -> Ints:
    labels = chain.run.rng.integers(2, size=chain.run.graph.num_variables, dtype=np.int32)
    return chain.cooled(labels, Cooling(*chain.natural_temperatures(), sweeps), tuning.ANNEAL_SHARE)
