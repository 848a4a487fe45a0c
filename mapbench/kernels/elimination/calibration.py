"""The downward pass, after which every bucket's belief covers the whole model."""

import numpy as np

from mapbench.kernels.elimination.buckets import Buckets, entries_of, scope_of
from mapbench.kernels.elimination.contraction import ContractionScratch
from mapbench.kernels.elimination.passes import UNLIMITED, contract_list
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints


@inlined
def _declare(buckets: Buckets, table: int, first: int, rest: Ints) -> None:
    """Lay out the spare `table` over the position `first`, unless it is negative, and then `rest`."""
    end, size = buckets.scope_start[table], 1
    for axis in range(-1 if first >= 0 else 0, len(rest)):
        buckets.scope[end] = first if axis < 0 else rest[axis]
        size *= buckets.cardinalities[buckets.scope[end]]
        end += 1
    buckets.scope_start[table + 1], buckets.entry_start[table + 1] = end, buckets.entry_start[table] + size
    buckets.next_table[table] = -1


@inlined
def _project(
    buckets: Buckets, scratch: ContractionScratch, belief: int, onto: Ints, temperature: float
) -> None:
    """Reduce the table `belief` to the next table, over `onto`. Both scopes rise."""
    _declare(buckets, belief + 1, signed(-1), onto)
    reduced, matched = 0, 0
    for position in scope_of(buckets, belief):
        if matched < len(onto) and onto[matched] == position:
            matched += 1
        else:
            scratch.axes[reduced] = position
            reduced += 1
    contract_list(buckets, scratch, belief, reduced, belief + 1, temperature, signed(0), signed(UNLIMITED))


@kernel
def calibrate(
    buckets: Buckets,
    scratch: ContractionScratch,
    first_message: int,
    positions: int,
    position: int,
    temperature: float,
    marginals: Floats,
    work: int,
) -> int:
    """From `position` down, replace each upward message by the downward one. Returns where to resume.

    `marginals`, laid out as the unary tables, gets the reduction of each variable's component onto it.
    The entries need room for two more tables of the largest bucket's size.
    """
    belief, zero = first_message + positions, signed(0)
    while position >= 0 and work > 0:
        own = first_message + position
        if len(scope_of(buckets, own)) == 0:
            entries_of(buckets, own)[0] = 0.0
        _declare(buckets, belief, position, scope_of(buckets, own))
        # The parent is done with its list, so this message can move to the head of its own bucket's.
        buckets.next_table[own] = buckets.first_table[position]
        contract_list(buckets, scratch, own, zero, belief, temperature, zero, signed(UNLIMITED))
        table = buckets.first_table[position]
        while table >= 0:
            if table >= first_message or table == position:
                _project(buckets, scratch, belief, scope_of(buckets, table), temperature)
                work -= 64 + 2 * len(entries_of(buckets, belief))
                total, upward = entries_of(buckets, belief + 1), entries_of(buckets, table)
                for entry in range(len(total)):
                    if table == position:
                        marginals[buckets.entry_start[position] + entry] = total[entry]
                    else:
                        upward[entry] = total[entry] - upward[entry] if total[entry] < np.inf else np.inf
            table = buckets.next_table[table]
        position -= 1
    return position
