"""Combine tables and reduce some of their axes, a cache-sized block at a time."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.elimination.buckets import MAX_AXES, Buckets, entries_of, scope_of
from mapbench.kernels.support.jit import inlined
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints

BLOCK = 1024
_REMEMBERED = 32
"""Tables whose offsets within a block are kept from one block to the next."""


class ContractionScratch(NamedTuple):
    axes: Ints
    """The positions on the axes of the combined table: those to reduce, then the result's."""
    stride_of: Ints
    """Per position; 0 between calls."""
    label_of: Ints
    """Per position: its label in the current block; 0 between calls."""
    offsets: Ints
    """(_REMEMBERED, block)."""
    layout: Ints
    block: Floats
    levels: Floats
    """(positions, 2): what was taken out of each message, and its largest entry then. Empty for neither."""


def scratch_for(cardinalities: Ints, positions: int) -> ContractionScratch:
    block = max(BLOCK, int(cardinalities.max(initial=1)))
    return ContractionScratch(
        axes=np.empty(MAX_AXES + 1, np.uint32),
        stride_of=np.zeros(positions, np.int64),
        label_of=np.zeros(positions, np.int64),
        offsets=np.empty((_REMEMBERED, block), np.uint32),
        layout=np.empty(_REMEMBERED, np.int64),
        block=np.empty(block),
        levels=np.empty((0, 2)),
    )


_CONSTANT, _CONTIGUOUS, _SCATTERED = 0, 1, 2


@inlined
def _lay_out(buckets: Buckets, scratch: ContractionScratch, table: int, inner: Ints, offsets: Ints) -> int:
    """Where each entry of a block over the axes `inner` lies in `table`, and the pattern of that."""
    scope, stride = scope_of(buckets, table), 1
    for axis in range(len(scope) - 1, -1, -1):
        scratch.stride_of[scope[axis]] = stride
        stride *= buckets.cardinalities[scope[axis]]
    size, constant, contiguous = 1, True, True
    for axis in range(len(inner) - 1, -1, -1):
        constant &= scratch.stride_of[inner[axis]] == 0
        contiguous &= scratch.stride_of[inner[axis]] == size
        size *= buckets.cardinalities[inner[axis]]
    if not (constant or contiguous):
        offsets[0], size = 0, 1
        for axis in range(len(inner) - 1, -1, -1):
            for label in range(1, buckets.cardinalities[inner[axis]]):
                shifted, shift = offsets[label * size :], np.uint32(label * scratch.stride_of[inner[axis]])
                for entry in range(size):
                    shifted[entry] = offsets[entry] + shift
            size *= buckets.cardinalities[inner[axis]]
    for position in scope:
        scratch.stride_of[position] = 0
    return _CONSTANT if constant else _CONTIGUOUS if contiguous else _SCATTERED


@inlined
def entry_at(buckets: Buckets, table: int, label_of: Ints) -> int:
    """Where `table`'s entry for these labels lies in `buckets.entries`."""
    entry = 0
    for position in scope_of(buckets, table):
        entry = entry * buckets.cardinalities[position] + label_of[position]
    return buckets.entry_start[table] + entry


@inlined
def _combine(block: Floats, source: Floats, offsets: Ints, layout: int, by_maximum: bool) -> None:
    if by_maximum:
        for entry in range(len(block)):
            place = 0 if layout == _CONSTANT else entry if layout == _CONTIGUOUS else signed(offsets[entry])
            block[entry] = max(block[entry], source[place])
    elif layout == _SCATTERED:
        for entry in range(len(block)):
            block[entry] += source[offsets[entry]]
    elif layout == _CONTIGUOUS:
        for entry in range(len(block)):
            block[entry] += source[entry]
    else:
        value = source[0]
        for entry in range(len(block)):
            block[entry] += value


@inlined
def _reduce(result: Floats, row: Floats, is_first: bool, temperature: float) -> None:
    if is_first:
        for entry in range(len(result)):
            result[entry] = row[entry]
    elif temperature == 0:
        for entry in range(len(result)):
            result[entry] = row[entry] if row[entry] < result[entry] else result[entry]
    else:
        for entry in range(len(result)):
            low, high = min(result[entry], row[entry]), max(result[entry], row[entry])
            # Beyond this the smaller term is below float64's resolution. Two infinities fail the test too.
            if high - low < 37 * temperature:
                low -= temperature * np.log1p(np.exp((low - high) / temperature))
            result[entry] = low


@inlined
def contract(
    buckets: Buckets,
    scratch: ContractionScratch,
    first_table: int,
    reduced: int,
    target: int,
    temperature: float,
    by_maximum: bool,
    done: int,
    work: int,
) -> tuple[int, int]:
    """Add up the list of tables from `first_table`, and reduce `scratch.axes[:reduced]` into `target`.

    Reducing is -t·ln Σ exp(-cost / t) at temperature t: the minimum at 0, and the sum of
    probabilities at 1. `by_maximum` takes the tables' maximum in place of their sum.
    `done` counts the blocks already computed. Returns that count, 0 when complete, and the work left.
    """
    result, kept = entries_of(buckets, target), scope_of(buckets, target)
    axes = scratch.axes[: reduced + len(kept)]
    total = len(result)
    for axis in range(reduced):
        total *= buckets.cardinalities[axes[axis]]
    for axis in range(len(kept)):
        axes[reduced + axis] = kept[axis]
    outer, size = len(axes) - 1, signed(buckets.cardinalities[axes[len(axes) - 1]])
    while outer > 0 and size * buckets.cardinalities[axes[outer - 1]] <= BLOCK:
        outer -= 1
        size *= buckets.cardinalities[axes[outer]]
    block, row_length = scratch.block[:size], min(size, len(result))
    # All blocks that reduce into one stretch of the result run together, while it is in the cache.
    blocks = 1 if outer == 0 else total // size
    stretches = len(result) // row_length if outer > reduced else 1
    repeats = 1 if outer == 0 else blocks // stretches
    for step in range(done, blocks):
        stretch, repeat = (0, 0) if outer == 0 else divmod(step, repeats)
        index = repeat * stretches + stretch
        for axis in range(outer - 1, -1, -1):
            index, scratch.label_of[axes[axis]] = divmod(index, buckets.cardinalities[axes[axis]])
        for entry in range(size):
            block[entry] = -np.inf if by_maximum else 0.0
        table, slot = first_table, 0
        while table >= 0:
            offsets = scratch.offsets[slot]
            if step == done or slot == _REMEMBERED - 1:
                scratch.layout[slot] = _lay_out(buckets, scratch, table, axes[outer:], offsets)
            start = buckets.entry_start[table] if outer == 0 else entry_at(buckets, table, scratch.label_of)
            _combine(block, buckets.entries[start:], offsets, scratch.layout[slot], by_maximum)
            table, slot = buckets.next_table[table], min(slot + 1, _REMEMBERED - 1)
            work -= size + 32
        part, row = result[stretch * row_length : (stretch + 1) * row_length], 0
        while row < size:
            _reduce(part, block[row:], repeat == 0 and row == 0, temperature)
            row += row_length
        for axis in range(outer):
            scratch.label_of[axes[axis]] = 0
        if work <= 0 and step + 1 < blocks:
            return step + 1, work
    return 0, work
