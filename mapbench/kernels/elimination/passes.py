"""The passes over planned buckets: messages up, then labels down."""

import numpy as np

from mapbench.kernels.elimination.buckets import Buckets, entries_of, scope_of
from mapbench.kernels.elimination.contraction import ContractionScratch, contract, entry_at
from mapbench.kernels.elimination.small_binary import minimise_small_binary
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints

UNLIMITED = 1 << 62
_MOST_LEVELLED = 4096
"""Entries. An order has too few larger messages for their rounding to add up."""


@inlined
def _level(message: Floats, level: Floats) -> None:
    """Take out the minimum, so that sums stay small and their rounding does not grow with the model."""
    lowest, highest = np.inf, -np.inf
    for entry in message[: len(message) * (len(message) <= _MOST_LEVELLED)]:
        lowest, highest = min(lowest, entry), max(highest, entry if entry < np.inf else highest)
    level[0], level[1] = (lowest, highest - lowest) if lowest < np.inf else (0.0, np.inf)
    for index in range(len(message) if lowest < np.inf else 0):
        message[index] -= lowest


@kernel
def contract_list(
    buckets: Buckets,
    scratch: ContractionScratch,
    first_table: int,
    reduced: int,
    target: int,
    temperature: float,
    done: int,
    work: int,
) -> tuple[int, int]:
    """`contract` for callers outside the hot loop, who would otherwise each compile a copy."""
    return contract(buckets, scratch, first_table, reduced, target, temperature, False, done, work)


@kernel
def eliminate(
    buckets: Buckets,
    scratch: ContractionScratch,
    first_message: int,
    position: int,
    end: int,
    temperature: float,
    by_maximum: bool,
    done: int,
    work: int,
) -> tuple[int, int, int]:
    """Compute the messages from `position` to `end`. Returns where to resume, and the work left."""
    while position < end and work > 0:
        message, size = first_message + position, 0
        if temperature == 0 and not by_maximum:
            size = minimise_small_binary(buckets, scratch, position, message)
            work -= 64 + 4 * size if size > 0 else 0
        if size <= 0:
            scratch.axes[0], tables = position, signed(buckets.first_table[position])
            done, work = contract(buckets, scratch, tables, 1, message, temperature, by_maximum, done, work)
        if done == 0 and len(scratch.levels):
            _level(entries_of(buckets, message), scratch.levels[position])
        position += done == 0
    return position, done, work


@inlined
def score_labels(buckets: Buckets, position: int, labels: Ints, by_maximum: bool, scores: Floats) -> None:
    """What its bucket charges for each label of `position`, given the `labels` of the later ones."""
    scores[:] = -np.inf if by_maximum else 0.0
    table = buckets.first_table[position]
    while table >= 0:
        entry, stride = 0, 0
        for other in scope_of(buckets, table):
            is_own = other == position
            entry = entry * buckets.cardinalities[other] + (0 if is_own else labels[other])
            stride = stride * buckets.cardinalities[other] + is_own
        source = buckets.entries[buckets.entry_start[table] + entry :]
        for label in range(len(scores)):
            cost = source[label * stride]
            scores[label] = max(scores[label], cost) if by_maximum else scores[label] + cost
        table = buckets.next_table[table]


@kernel
def decode(
    buckets: Buckets, scratch: ContractionScratch, first: int, end: int, by_maximum: bool, labels: Ints
) -> int:
    """Choose `labels` for the positions from `end` back to `first`, and return how many changed.

    Each is the best given the later ones, so ties are broken consistently; a tie keeps its label.
    """
    changed = 0
    for position in range(end - 1, first - 1, -1):
        scores = scratch.block[: buckets.cardinalities[position]]
        score_labels(buckets, position, labels, by_maximum, scores)
        best = signed(labels[position])
        for label in range(len(scores)):
            if scores[label] < scores[best]:
                best = label
        changed += best != labels[position]
        labels[position] = best
    return changed


@kernel
def gathered_cost(buckets: Buckets, first_message: int, labels: Ints) -> float:
    """The sum of the gathered tables at `labels`, which go by position."""
    total = 0.0
    for table in range(first_message):
        total += buckets.entries[entry_at(buckets, table, labels)]
    return total


@kernel
def root_total(buckets: Buckets, first_message: int, positions: int) -> float:
    """The value of the whole elimination: the sum of the messages that have no axis left."""
    total = 0.0
    for message in range(first_message, first_message + positions):
        if buckets.scope_start[message] == buckets.scope_start[message + 1]:
            total += buckets.entries[buckets.entry_start[message]]
    return total
