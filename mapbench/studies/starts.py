"""Starting assignments, as functions of the model and the run's seed."""

import numpy as np

from mapbench.model import Model
from mapbench.model.arrays import Ints

_STREAM = 2009
"""Keeps a start independent of the instance and of the solver's draws, which may have the same seed."""


def all_zero(model: Model, seed: int) -> Ints:
    return np.zeros(model.num_variables, np.int64)


def all_one(model: Model, seed: int) -> Ints:
    return np.ones(model.num_variables, np.int64)


def uniformly_random(model: Model, seed: int) -> Ints:
    labels = np.random.default_rng([seed, _STREAM]).integers(model.cardinalities)
    return np.where(model.observed < 0, labels, model.observed)
