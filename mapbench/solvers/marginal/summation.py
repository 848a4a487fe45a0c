"""Sums over some variables and minima over others, with the rest held at their labels."""

import math

import numpy as np

from mapbench.kernels.elimination.ordering import MIN_SIZE, OrderLimits
from mapbench.kernels.normal_form import EXACT_INTEGERS
from mapbench.kernels.reduction.restriction import conditioned
from mapbench.model.arrays import Floats, Ints
from mapbench.solvers.exact.bucket_tree import MINIMISE, SUM, BucketTree, tree_bytes
from mapbench.solvers.exact.orders import HOPELESS, OrderSearch
from mapbench.solvers.run import Run
from mapbench.spare_memory import fits

_CERTAINTY_BUCKET, _CERTAINTY_TRIES = 1 << 10, 4


class Summation:
    """min over the `chosen` variables of -ln Σ exp(-cost) over the `summed` ones. Both are masks."""

    def __init__(
        self, run: Run, labels: Ints, summed: Ints, chosen: Ints, budget: float, thorough: bool = False
    ) -> None:
        """Only plans. Unless `thorough`, an order that needs more than `budget` operations is given up."""
        self.labels, self.choices = labels, conditioned(run.graph, summed | chosen, labels)
        self.run, self._is_whole = run.part(self.choices.graph), run.integer_costs
        self.error = 0.0
        """How far rounding can have moved the value that `solve` gave."""
        is_summed = summed[self.choices.variables]
        self.early = int(np.count_nonzero(is_summed))
        self.plan = OrderSearch(self.run.adjacency, self.choices.graph.cardinalities).best(
            run.rng,
            region=np.argsort(~is_summed, kind="stable"),
            early=self.early,
            restarts=10,
            give_up_at=HOPELESS if thorough else budget,
            out_of_time=lambda: run.out_of_time,
        )
        self.fits = self.plan.operations <= budget and fits(tree_bytes(self.choices.graph, self.plan))

    def solve(self) -> tuple[float, Ints]:
        """The value, and the labels with the best choice. Summed variables keep theirs."""
        tree = BucketTree(self.run, self.plan, self.labels[self.choices.variables])
        tree.eliminate(SUM, end=self.early)
        tree.eliminate(MINIMISE, first=self.early)
        constant, value = self.choices.constant, tree.value()
        if constant + value < math.inf:
            log_terms = float(np.log(self.run.graph.cardinalities[self.plan.order[: self.early]]).sum())
            rounded = tree.error(value, log_terms) + self.run.rounding * constant
            self.error = (
                0.0 if self._is_whole and not log_terms and value + constant < EXACT_INTEGERS else rounded
            )
        return constant + value, self.choices.lift(tree.decode(first=self.early))


def doubts(run: Run, labels: Ints, hidden: Ints) -> Floats:
    """For each hidden variable, roughly the chance that it has another label, given the query's."""
    graph, search = run.graph, OrderSearch(run.adjacency, run.graph.cardinalities)
    limits = OrderLimits(float(_CERTAINTY_BUCKET), math.inf, True, 1 << 62)
    doubt, seen = np.zeros(graph.num_variables), np.zeros(graph.num_variables, bool)
    for _ in range(_CERTAINTY_TRIES):
        # Each try holds a different few variables still, so as to sum over all the others.
        region = run.rng.permutation(np.flatnonzero(hidden))
        if (plan := search.attempt(region, len(region), MIN_SIZE, limits)) is None:
            break
        tree = BucketTree(run, plan, labels, calibrated=True)
        tree.eliminate(SUM)
        weights = np.exp(-tree.calibrate(SUM))
        chance = weights[graph.unary_start[:-1] + labels] / np.add.reduceat(weights, graph.unary_start[:-1])
        doubt[plan.order], seen[plan.order] = np.maximum(doubt, 1 - chance)[plan.order], True
    return np.where(seen, doubt, 0.5)


def widest_summation(run: Run, labels: Ints, hidden: Ints, doubt: Floats, budget: float) -> Ints:
    """The hidden variables to sum over within `budget`. Those least in doubt are held instead.

    That leaves out part of the sum, so its value is an upper bound on the true energy.
    """
    ranked = np.flatnonzero(hidden)[np.argsort(-doubt[hidden], kind="stable")]
    summed, nothing = np.zeros(len(hidden), bool), np.zeros(len(hidden), bool)
    count, step = 0, len(ranked)
    while (step := step // 2) > len(ranked) // 100 and not run.out_of_time:
        trial = summed.copy()
        trial[ranked[count : count + step]] = True
        if Summation(run, labels, trial, nothing, budget).fits:
            summed, count = trial, count + step
    return summed
