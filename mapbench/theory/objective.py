"""The paper's objective H, shifted so that no log-potential is negative, and the baselines for it."""

import dataclasses
import math

import numpy as np

from mapbench.factors import Objective
from mapbench.model import Model
from mapbench.model.arrays import Floats, partial_sums
from mapbench.theory.views import require_model


def shift(model: Model) -> float:
    """S such that H = S - energy once every log-potential table has minimum 0.

    It is the constant plus each factor's largest finite cost, whatever the evidence.
    """
    require_model(model)
    lowest, highest = _finite_extremes(model)
    largest = np.where(model.weights < 0, lowest[model.table_index], highest[model.table_index])
    return math.fsum([model.constant, *partial_sums(model.weights * largest)])


def shifted(model: Model) -> Model:
    """The model whose energy is -H: each factor's largest finite cost is 0, and there is no constant."""
    cutoff = -shift(model) + model.cutoff
    lowest, highest = _finite_extremes(model)
    starts, sizes, negative = model.table_start, np.diff(model.table_start), model.weights < 0
    entries = model.table_entries - np.repeat(highest, sizes)
    if negative.any():
        # A negative weight turns a table over, so it needs a copy that is shifted from the other end.
        starts = np.append(starts, starts[-1] + starts[1:])
        entries = np.append(entries, -np.abs(np.repeat(lowest, sizes) - model.table_entries))
        entries[entries == -np.inf] = np.inf
    return dataclasses.replace(
        model,
        table_index=model.table_index + len(sizes) * negative,
        weights=np.abs(model.weights),
        table_start=starts,
        table_entries=entries,
        constant=0.0,
        cutoff=cutoff,
        objective=Objective.COST,
        bayesian=False,
    )


def random_energy(model: Model) -> float:
    """The exact mean energy of uniformly random labels on the unobserved variables.

    It is +inf if any of those assignments is forbidden. The cutoff is ignored.
    """
    from mapbench.kernels.factor_graph import table_sizes
    from mapbench.kernels.normal_form import normal_form

    require_model(model)
    form = normal_form(model)
    if form.impossible_factor is not None:
        return math.inf
    graph = form.graph
    # Tables lie end to end, and those in use fill the array.
    offsets, table = np.unique(graph.table_offset, return_inverse=True)
    factor_means = graph.weight * np.add.reduceat(graph.tables, offsets)[table] / table_sizes(graph)
    unary_means = np.add.reduceat(graph.unary, graph.unary_start[:-1]) / graph.cardinalities
    return math.fsum([form.floor, *partial_sums(unary_means), *partial_sums(factor_means)])


def constant_energy(model: Model) -> float:
    """The least energy of giving every unobserved variable one label, or its last if it has too few."""
    require_model(model)
    return min(
        model.energy(np.where(model.observed < 0, np.minimum(label, model.cardinalities - 1), model.observed))
        for label in range(model.cardinalities.max(initial=1))
    )


def _finite_extremes(model: Model) -> tuple[Floats, Floats]:
    """Each table's smallest and largest finite entry; 0 for a table that has none."""
    entries, starts = model.table_entries, model.table_start[:-1]
    lowest = np.minimum.reduceat(entries, starts)
    highest = np.maximum.reduceat(np.where(entries < np.inf, entries, -np.inf), starts)
    return np.where(lowest < np.inf, lowest, 0.0), np.where(lowest < np.inf, highest, 0.0)
