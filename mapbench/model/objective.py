"""How an energy reads in the terms of the file or constructor that the model came from."""

import math
from enum import StrEnum


class Objective(StrEnum):
    COST = "cost"
    LOG10_PROBABILITY = "log10 probability"
    CUT_WEIGHT = "cut weight"
    MAXIMISED_VALUE = "maximised value"

    def of(self, energy: float) -> float:
        """The value of `energy` in these terms. Probabilities are not normalised."""
        if self is Objective.COST:
            return energy
        return 0.0 - energy / (math.log(10) if self is Objective.LOG10_PROBABILITY else 1)
