"""The rules that minimise variables out, one at a time."""

import contextlib
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from mapbench.certificates.problem import Factor, Problem
from mapbench.certificates.units import FORBIDDEN, InvalidProof, Table, require
from mapbench.model.arrays import Ints

MAX_BUCKET, MAX_EXACT_BUCKET = 1 << 26, 1 << 22
"""In 64-bit integers, and in Python's."""


def eliminate(
    tables: list[Factor],
    order: Iterable[int],
    largest: int = MAX_BUCKET,
    visit: Callable[[Factor], None] = lambda _: None,
) -> list[Factor]:
    """Replace the tables of each variable in turn by the minimum of their sum over its labels.

    `visit` is given each such sum, with that variable first.
    """
    live, holding, numbers = dict(enumerate(tables)), defaultdict(list), itertools.count(len(tables))
    for number, (scope, _) in live.items():
        for variable in scope:
            holding[variable].append(number)
    for variable in order:
        bucket = [live.pop(number) for number in holding[variable] if number in live]
        require(bucket, "a variable is eliminated twice")
        sizes = {v: size for scope, table in bucket for v, size in zip(scope, table.shape, strict=True)}
        require(math.prod(sizes.values()) <= largest, "an elimination is too wide to check")
        axes = [variable, *sorted(sizes.keys() - {variable})]
        total: Table = 0
        for scope, table in sorted(bucket, key=lambda factor: factor[1].size):
            aligned = table.transpose([scope.index(v) for v in axes if v in scope])
            total = total + aligned.reshape([sizes[v] if v in scope else 1 for v in axes])
        visit((tuple(axes), total))
        live[number := next(numbers)] = tuple(axes[1:]), total.min(axis=0, keepdims=True)[0, ...]
        for other in axes[1:]:
            holding[other].append(number)
    return list(live.values())


def without(problem: Problem, order: Ints) -> Problem:
    """With these variables minimised out. Each new factor has a rising scope, and goes last."""
    units, start, stays = problem.units, problem.start, np.ones(len(problem.sizes), bool)
    stays[order] = False
    is_touched, unary = problem.count_in_scopes(~stays) > 0, units.integers(problem.unary).copy()
    tables = problem.tables(is_touched) + [((v,), unary[start[v] : start[v + 1]]) for v in order.tolist()]
    constant, scopes, entries = problem.constant, [], [unary[:0]]
    for scope, table in eliminate(tables, order.tolist()):
        # Taking out the minimum keeps the entries small.
        constant += (lowest := table.min())
        rises = table.ravel() - (0 if lowest == FORBIDDEN else lowest)
        if len(scope) == 1:
            unary[start[scope[0]] : start[scope[0] + 1]] += rises
        elif scope:
            scopes.append(scope)
            entries.append(rises)
    arities, variables = (
        np.fromiter(flat, np.int64) for flat in (map(len, scopes), itertools.chain(*scopes))
    )
    larger = replace(problem, constant=constant, unary=units.within(unary))
    is_kept = np.append(~is_touched, np.ones(len(scopes), bool))
    return larger.adding(arities, variables, np.concatenate(entries)).only(stays, is_kept)


def solved(problem: Problem, order: Ints, headroom: int, precision: int) -> int:
    """Eliminate after lowering every entry to a cap: in 64 bits, unless their unit loses too much."""
    if problem.sum_of_minima == FORBIDDEN:
        return FORBIDDEN
    tables = [(scope, table - table.min()) for scope, table in problem.tables()]
    tables = [
        (scope, np.where(table < headroom, table, np.array(headroom, object))) for scope, table in tables
    ]
    shift, left = max(0, sum(table.max() for _, table in tables).bit_length() - 62), None
    if shift and sum((table % (1 << shift)).max() for _, table in tables) > precision:
        with contextlib.suppress(InvalidProof):
            left, shift = eliminate(tables, order.tolist(), MAX_EXACT_BUCKET), 0
    if left is None:
        left = eliminate(
            [(scope, (table >> shift).astype(np.int64)) for scope, table in tables], order.tolist()
        )
    return problem.sum_of_minima + (sum(int(table.min()) for _, table in left) << shift)
