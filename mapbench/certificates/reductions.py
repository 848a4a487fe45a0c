"""The rules that remove labels, or join factors, without messages."""

from dataclasses import replace
from functools import reduce

import numpy as np

from mapbench.certificates.certificate import Step
from mapbench.certificates.problem import Block, Problem, others
from mapbench.certificates.units import FORBIDDEN, indices, require
from mapbench.model.arrays import starts_of


def removed(problem: Problem, step: Step) -> Problem:
    """In turn: a label that some table forbids outright, or one that another can always stand in for.

    If standing in can cost more, the constant falls by as much.
    """
    units, rows = problem.units, indices(step["labels"], axes=2)
    if not len(rows):
        return problem
    labels, turns, has_stand_ins = (
        problem.labels(rows[:, 0], rows[:, 1]),
        np.arange(len(rows)),
        rows.shape[1] > 2,
    )
    turn, stand_in = np.full(len(problem.unary), len(rows)), np.arange(len(problem.unary))
    turn[labels] = turns
    require((turn[labels] == turns).all(), "a label is removed twice")
    if has_stand_ins:
        stand_in[labels] = problem.labels(rows[:, 0], rows[:, 2])
        require((turn[stand_in[labels]] > turns).all(), "a removed label leaves no stand-in")

    is_impossible = problem.unary == np.inf
    own = labels[~is_impossible[labels]]
    places, extras = [own], [problem.unary[stand_in[own]] - problem.unary[own]]
    loses = np.bincount(problem.owners[labels], minlength=len(problem.sizes)) > 0
    for block in problem.blocks(problem.count_in_scopes(loses) > 0):
        for axis, mine in enumerate(block.labels):
            is_open = _entries_left_at_turn(block, axis, turn)
            is_possible = is_open.any(**others(is_open, axis))
            is_impossible[mine[~is_possible]] = True
            if has_stand_ins:
                standing_in = stand_in[mine] - mine.min(axis + 1, keepdims=True)
                extra = np.take_along_axis(block.tables, standing_in, axis + 1) - np.where(
                    is_open, block.tables, 0
                )
                places.append(mine[is_possible])
                extras.append(np.where(is_open, extra, -np.inf).max(**others(extra, axis))[is_possible])
    needy = labels[~is_impossible[labels]]
    require(has_stand_ins or not len(needy), "a label that is not forbidden has no stand-in")
    extra = units.added(np.zeros_like(problem.unary), np.concatenate(places), np.concatenate(extras))
    shortfall = units.total(np.maximum(extra[needy], 0))
    require(shortfall < FORBIDDEN, "a stand-in is forbidden where the label is not")
    return replace(problem, constant=problem.constant - shortfall).keeping(turn == len(rows))


def _entries_left_at_turn(block: Block, axis: int, turn: np.ndarray) -> np.ndarray:
    """Those that are allowed, and whose other labels outlast their label on `axis`."""
    soonest = reduce(np.minimum, (turn[labels] for other, labels in enumerate(block.labels) if other != axis))
    return (block.tables < np.inf) & (soonest > turn[block.labels[axis]])


def merged(problem: Problem) -> Problem:
    """In a pairwise problem, the factors of each pair become one. Scopes rise, and so does their order."""
    require((problem.arities == 2).all(), "only pairs can be merged")
    ends, count = np.sort(problem.scope.reshape(-1, 2), axis=1), len(problem.sizes)
    keys, pair = np.unique(ends[:, 0] * count + ends[:, 1], return_inverse=True)
    scopes = np.stack(np.divmod(keys, count), axis=1)
    starts, places, entries = starts_of(problem.sizes[scopes].prod(axis=1)), [pair[:0]], [problem.unary[:0]]
    for block in problem.blocks():
        low, high = np.minimum(*block.labels), np.maximum(*block.labels)
        first, second = ends[block.factors].T[:, :, None, None]
        within = (low - problem.start[first]) * problem.sizes[second] + high - problem.start[second]
        places.append((starts[pair[block.factors], None, None] + within).ravel())
        entries.append(block.tables.ravel())
    sums = problem.units.added(
        np.zeros(starts[-1], problem.unary.dtype), np.concatenate(places), np.concatenate(entries)
    )
    return problem.without_factors().adding(np.full(len(keys), 2), scopes.ravel(), sums)
