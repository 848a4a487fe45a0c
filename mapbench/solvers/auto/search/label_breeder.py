"""Solutions of any graph: annealing and LOC-ALGO, and recombination over the parents' labels."""

import math
from functools import cached_property

import numpy as np

from mapbench.kernels.factor_graph import total_cost
from mapbench.kernels.reduction.restriction import label_of_entries, restricted
from mapbench.model.arrays import Floats, Ints
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.search.anneal_lengths import AnnealLengths
from mapbench.solvers.auto.search.large_regions import solve_nearly_whole
from mapbench.solvers.auto.search.tournament import Breeder, Solution, Tournament
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.local.annealing import Chain, Cooling
from mapbench.solvers.local.loc import Loc
from mapbench.solvers.local.loc_search import LocSearch


def breed_by_annealing(worker: Worker) -> None:
    LabelBreeder(worker, quenches=False).breed("annealing")


def breed_by_quenching(worker: Worker) -> None:
    LabelBreeder(worker, quenches=True).breed("quenches")


class LabelBreeder(Breeder):
    def __init__(self, worker: Worker, quenches: bool = False) -> None:
        super().__init__(worker)
        self.chain, self.quenches = Chain(self.run), quenches
        self.temperatures = (0.0, 0.0) if quenches else self.chain.natural_temperatures()
        self.lengths = AnnealLengths.of(worker, tuning.LONG_ANNEAL)

    @cached_property
    def balls(self) -> LocSearch:
        return Loc().prepare(self.run.part(self.run.graph))

    def fresh(self, tournament: Tournament) -> Solution | None:
        if not self.quenches:
            return self.lengths.annealed(tournament, self._annealed)
        rivals = [self._cooled(np.zeros(tuning.QUENCH)) for _ in range(tuning.MOST_PARENTS)]
        self.report(solution := self.polished(min(rivals, key=lambda rival: rival.cost)), "quenches")
        return solution

    def _annealed(self, sweeps: int) -> Solution:
        # How hot is hot enough is only a guess, so it varies among anneals of a kind.
        hot, cold = self.temperatures
        hot *= 1 if self.lengths.growth > tuning.SLOW_GROWTH else 2 ** self.run.rng.uniform(-1, 1)
        self.report(solution := self._cooled(Cooling(hot, cold, sweeps)), "annealing")
        return solution

    def _cooled(self, temperatures: Floats | Cooling) -> Solution:
        labels = self.run.rng.integers(self.run.graph.cardinalities, dtype=np.int32)
        return self.adopted(self.chain.cooled(labels, temperatures, tuning.ANNEAL_SHARE))

    def combined(self, parents: list[Solution]) -> tuple[Solution, bool]:
        graph, best = self.run.graph, parents[0].values
        alive = np.zeros(len(graph.unary), bool)
        for parent in parents:
            alive[graph.unary_start[:-1] + parent.values] = True
        choices = restricted(graph, alive)
        if choices.graph.num_variables == 0:
            return parents[0], True
        lower = alive & (label_of_entries(graph) < np.repeat(best, graph.cardinalities))
        labels = np.add.reduceat(lower, graph.unary_start[:-1], dtype=np.int32)[choices.variables]
        exact = solve_nearly_whole(self.run.part(choices.graph), labels, tuning.REGION_BUCKET, attempts=4)
        labels = choices.lift(labels)
        child = self.polished(self.adopted(labels)) if len(parents) > 3 else self.adopted(labels)
        return min(child, parents[0], key=lambda solution: solution.cost), exact

    def adopted(self, labels: Ints) -> Solution:
        return Solution(total_cost(self.run.graph, labels), labels)

    def labels(self, solution: Solution) -> Ints:
        return solution.values

    def polished(self, solution: Solution) -> Solution:
        self.balls.restart(solution.values)
        self.balls.iterate(math.ceil(len(solution.values) / 20) + 3)
        return self.adopted(self.balls.state.labels)
