"""What the checker must know of a model's costs before it reads a proof."""

import math
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from mapbench.certificates.problem import Problem, allowed_by_evidence
from mapbench.certificates.rows import penalties_of
from mapbench.model import Model
from mapbench.model.arrays import exact_sum, partial_sums


class Survey(NamedTuple):
    """Of the finite penalties, and the finite entries that the evidence leaves."""

    floor: Fraction
    highest: Fraction
    """The constant plus every table's minimum, and plus every maximum."""
    is_whole: bool
    smallest: float
    """The least size but 0."""
    largest_sum: float
    """About the most that the tables of one variable can send it."""


def survey(model: Model, raw: Problem | None = None) -> Survey:
    allowed, minima, maxima = allowed_by_evidence(model), [model.constant], [model.constant]
    penalties, has_evidence = penalties_of(model), not allowed.all()
    maxima += partial_sums(penalties)
    is_whole = bool((penalties == np.floor(penalties)).all())
    smallest, largest = penalties.min(initial=1, where=penalties > 0), penalties.max(initial=0)
    for block in (raw or Problem.of(model)).blocks():
        counts = block.tables < math.inf
        if has_evidence:
            counts = reduce(np.logical_and, (allowed[labels] for labels in block.labels), counts)
        for sums, extreme, none in ((minima, np.min, math.inf), (maxima, np.max, -math.inf)):
            found = extreme(np.where(counts, block.tables, none), axis=tuple(range(1, counts.ndim)))
            sums += partial_sums(found[found != none])
        sizes = np.where(counts, abs(block.tables), 0)
        is_whole = is_whole and bool((sizes == np.floor(sizes)).all())
        smallest, largest = np.where(sizes > 0, sizes, 1).min(initial=smallest), sizes.max(initial=largest)
    variables = np.append(model.scope_variables, model.constraints.variables if model.constraints else [0])
    degree = int(np.bincount(variables).max(initial=0))
    floor, highest = Fraction(exact_sum(minima)), Fraction(exact_sum(maxima))
    return Survey(floor, highest, is_whole, smallest, 2 * (degree + 2) * largest)
