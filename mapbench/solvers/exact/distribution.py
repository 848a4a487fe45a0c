"""Samples and factor marginals from a summed bucket tree, in the terms of the caller's model."""

import numpy as np

from mapbench.kernels.elimination.factor_chances import FactorChances
from mapbench.kernels.elimination.sampling import draw_labels
from mapbench.kernels.support.random import random_state
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, starts_of
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.exact.bucket_tree import SUM, BucketTree
from mapbench.spare_memory import fits, refusal

_TALLIES, _LABELS_AT_ONCE, _FEWEST_AT_ONCE = 1 << 16, 1 << 21, 64


def samples(tree: BucketTree, model: Model, count: int, rng: np.random.Generator) -> Ints:
    if not fits(needed := 8 * count * model.num_variables):
        raise refusal(f"{count:,} samples", needed, "draw fewer at a time")
    drawn, random = np.empty((count, model.num_variables), np.int64), random_state(rng)
    tallies = np.empty(max(_TALLIES, len(tree.scratch.block)))
    positions = _positions(tree, model)
    is_free, at_once = positions >= 0, max(_FEWEST_AT_ONCE, _LABELS_AT_ONCE // max(1, tree.positions))
    slices = tree.run.slices(first_work=1 << 20)
    for first in range(0, count, at_once):
        block, position = drawn[first : first + at_once], tree.positions - 1
        labels = np.empty((tree.positions, len(block)), np.int32)
        while position >= 0:
            if not (work := next(slices, 0)):
                raise OutOfTime
            position = draw_labels(tree.buckets, tree.first_message, tallies, random, labels, position, work)
        block[:] = np.maximum(model.observed, 0)
        block.T[is_free] = labels[positions[is_free]]
    return drawn


def factor_chances(tree: BucketTree, model: Model) -> list[Floats]:
    """The tree must have room to be calibrated."""
    sizes = np.diff(model.table_start)[model.table_index]
    if not fits(needed := 8 * int(sizes.sum()) + 300 * model.num_factors):
        raise refusal("a table for each factor", needed, "marginals needs less")
    starts, positions = starts_of(sizes), _positions(tree, model)
    strides, first_entry = np.empty(len(model.scope_variables), np.int64), starts[:-1].copy()
    homes = np.empty(model.num_factors, np.int64)
    for factors, scopes in model.blocks():
        shapes = model.cardinalities[scopes].astype(np.int64)
        steps = np.cumprod(shapes[:, ::-1], axis=1)[:, ::-1] // shapes
        strides[model.scope_start[:-1][factors, None] + np.arange(scopes.shape[1])] = steps
        first_entry[factors] += (steps * np.maximum(model.observed[scopes], 0)).sum(axis=1)
        homes[factors] = positions[scopes].min(axis=1, initial=tree.positions, where=positions[scopes] >= 0)
    chances = np.zeros(starts[-1])
    chances[first_entry[homes == tree.positions]] = 1
    filed = starts_of(np.bincount(homes, minlength=tree.positions)), np.argsort(homes, kind="stable")
    layout = model.scope_start, positions[model.scope_variables], strides, first_entry
    tree.calibrate(SUM, FactorChances(*filed, *layout, chances))
    shape, ends, entries = (
        model.cardinalities[model.scope_variables].tolist(),
        model.scope_start.tolist(),
        starts.tolist(),
    )
    return [
        chances[entries[f] : entries[f + 1]].reshape(shape[ends[f] : ends[f + 1]]) for f in range(len(sizes))
    ]


def _positions(tree: BucketTree, model: Model) -> Ints:
    """Of each of the model's variables that has a choice, and -1 for the others."""
    positions = np.full(len(tree.labels), -1)
    positions[tree.order] = np.arange(tree.positions)
    return np.where(tree.run.graph.cardinalities > 1, positions, -1)[: model.num_variables]
