"""The distances that an assignment must keep from some answers, and prices that stand in for them."""

import sys
from typing import NamedTuple

import numpy as np

from mapbench.factors import Constraints
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.model.arrays import Floats, Ints


class Distances(NamedTuple):
    graph: FactorGraph
    variables: Ints
    """Those that count, in rising order."""
    answers: Ints
    """A row of their labels for each answer."""
    least: int

    def slack(self, labels: Ints) -> Ints:
        return np.count_nonzero(self.answers != labels[self.variables], axis=1) - self.least

    def differs(self, entries: Ints) -> Ints:
        """For each of these unary entries and each answer, whether taking it adds to the distance."""
        starts = self.graph.unary_start
        owners = starts.searchsorted(entries, "right") - 1
        columns = self.variables.searchsorted(owners).clip(max=len(self.variables) - 1)
        return (
            (self.answers[:, columns] != entries - starts[owners]) & (self.variables[columns] == owners)
        ).T

    def rows(self) -> Constraints:
        count, size = self.answers.shape
        terms = np.tile(self.variables, count), self.answers.ravel(), np.ones(count * size)
        sides = (np.full(count, side) for side in (-np.inf, size - self.least, np.inf))
        return Constraints(np.arange(count + 1) * size, *terms, *sides)

    def priced(self, prices: Floats) -> tuple[Floats, float]:
        """Unary costs for agreeing with each answer, and the most that they charge what is far enough."""
        entries = (self.graph.unary_start[self.variables] + self.answers).ravel()
        added = np.bincount(entries, np.repeat(prices, len(self.variables)), len(self.graph.unary))
        return added.astype(float), float(prices.sum()) * (len(self.variables) - self.least)

    def unpriced(self, bound: float, paid: float) -> float:
        """A bound on the priced model as one on what is far enough."""
        rounding = (len(self.answers) + 4) * sys.float_info.epsilon * bool(len(self.answers))
        return max(0.0, bound * (1 - rounding) - paid * (1 + rounding))
