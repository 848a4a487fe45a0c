"""The common case of a contraction, without its set-up: a few binary axes, summed and minimised."""

import numpy as np

from mapbench.kernels.elimination.buckets import Buckets
from mapbench.kernels.elimination.contraction import ContractionScratch
from mapbench.kernels.support.jit import inlined
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Ints

MAX_BITS = 7


def _packed_bits() -> Ints:
    """Entry [mask, i]: the bits of i that `mask` selects, side by side."""
    masks, indices = np.indices((1 << MAX_BITS, 1 << MAX_BITS))
    packed = np.zeros_like(masks)
    for bit in reversed(range(MAX_BITS)):
        packed = np.where(masks >> bit & 1, 2 * packed + (indices >> bit & 1), packed)
    return packed.astype(np.uint8)


_PACKED = _packed_bits()


@inlined
def minimise_small_binary(buckets: Buckets, scratch: ContractionScratch, position: int, message: int) -> int:
    """Compute the message of `position` and return its size, or return 0 if the bucket is of another kind."""
    one, entries = unsigned(1), buckets.entries
    first = unsigned(buckets.scope_start[unsigned(message)])
    end = unsigned(buckets.scope_start[unsigned(message + 1)])
    target = unsigned(buckets.entry_start[unsigned(message)])
    size = unsigned(buckets.entry_start[unsigned(message + 1)]) - target
    if (
        end - first > MAX_BITS
        or size != one << (end - first)
        or buckets.cardinalities[unsigned(position)] != 2
    ):
        return 0
    for slot in range(first, end):
        scratch.stride_of[buckets.scope[slot]] = one << (end - slot - one)
    # A table's axes rise like the bucket's, so its entry is the bucket's with the other bits taken out.
    sums, unary = scratch.block, unsigned(buckets.entry_start[unsigned(position)])
    table, is_first = buckets.first_table[unsigned(position)], True
    while table != position:
        mask, index = 0, unsigned(table)
        for slot in range(
            unsigned(buckets.scope_start[index]) + one, unsigned(buckets.scope_start[index + one])
        ):
            mask |= scratch.stride_of[buckets.scope[slot]]
        low = unsigned(buckets.entry_start[index])
        high = (low + unsigned(buckets.entry_start[index + one])) >> one
        for entry in range(size):
            offset, at = unsigned(_PACKED[unsigned(mask), entry]), entry + entry
            sums[at] = (entries[unary] if is_first else sums[at]) + entries[low + offset]
            sums[at + one] = (entries[unary + one] if is_first else sums[at + one]) + entries[high + offset]
        table, is_first = buckets.next_table[index], False
    if is_first:
        sums[0], sums[1] = entries[unary], entries[unary + one]
    for entry in range(size):
        zero_label, one_label = sums[entry + entry], sums[entry + entry + one]
        entries[target + entry] = zero_label if zero_label < one_label else one_label
    for slot in range(first, end):
        scratch.stride_of[buckets.scope[slot]] = 0
    return signed(size)
