"""From what an outside solver says, in the model's terms, to what a run takes."""

import math
import numbers
import sys
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mapbench.errors import InputError, OutsideSolverError
from mapbench.model.arrays import Ints, first_true
from mapbench.result import BoundSource
from mapbench.solvers.run import Run

_WHOLE_TOLERANCE = 1e-6
"""With whole costs a bound is rounded up, which must not make 4 of a solver's 3.0000001."""


@dataclass(frozen=True, eq=False)
class Answer:
    """What a solver has found. Its assignment is checked and re-scored; its claims are taken on its word."""

    assignment: ArrayLike | None = None
    """A label for every variable, observed ones included."""
    lower_bound: float | None = None
    """On the model's energy, constant included."""
    optimal: bool = False
    """That this assignment, or without one the solver's best so far, is optimal."""
    infeasible: bool = False
    """That no assignment is feasible."""


class Referee:
    """Takes one solver's answers during one run."""

    def __init__(self, run: Run, solver: str) -> None:
        self._run, self._solver = run, solver
        self._its_best = math.inf

    def take(self, answer: Answer) -> None:
        run = self._run
        bound = self._checked_bound(answer)
        claimed = self._its_best
        if answer.assignment is not None:
            claimed = run.offer(self._labels(answer.assignment))
            self._its_best = min(self._its_best, claimed)
        if answer.optimal:
            if claimed == math.inf:
                raise self._fault("claims an optimum, but its assignment is missing or forbidden")
            run.raise_bound(claimed, BoundSource.OUTSIDE_SOLVER)
        if bound > -math.inf:
            run.raise_bound(self._as_cost(bound), BoundSource.OUTSIDE_SOLVER)

    def _checked_bound(self, answer: Answer) -> float:
        for claim in ("optimal", "infeasible"):
            if not isinstance(value := getattr(answer, claim), bool | np.bool_):
                raise self._fault(f"gave {claim}={value!r}, which must be True or False")
        bound = -math.inf if answer.lower_bound is None else answer.lower_bound
        if not isinstance(bound, numbers.Real) or math.isnan(bound):
            raise self._fault(f"gave the lower bound {bound!r}, which is not a number")
        if answer.infeasible and (answer.optimal or answer.assignment is not None):
            raise self._fault("claims that the model is infeasible, and also gives a solution")
        return math.inf if answer.infeasible else float(bound)

    def _labels(self, assignment: ArrayLike) -> Ints:
        observed = self._run.model.observed
        try:
            labels = self._run.model.check_assignment(assignment)
        except InputError as error:
            raise self._fault(f"gave a bad assignment: {error}") from None
        if (v := first_true((observed >= 0) & (labels != observed))) is not None:
            raise self._fault(f"gave variable {v} the label {labels[v]}, but the evidence is {observed[v]}")
        return np.where(observed < 0, labels, 0)

    def _as_cost(self, bound: float) -> float:
        """Less the floor, and less what that subtraction and the solver's own sum may have lost."""
        run = self._run
        if bound == math.inf:
            return bound
        cost = bound - run.floor
        slack = 4 * sys.float_info.epsilon * (abs(bound) + abs(run.floor))
        return cost - slack - (_WHOLE_TOLERANCE if run.integer_costs else 0)

    def _fault(self, what: str) -> OutsideSolverError:
        return OutsideSolverError(f"{self._solver} {what}")
