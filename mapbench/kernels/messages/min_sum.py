"""The message from a factor to one of its variables:

    message(a) = min over x with x_v = a of  cost(x) + Σ_{u ≠ v} sign · source[f, u](x_u)

`source` has the layout of `dual_bound.message_starts`. The sign is +1 for the messages that variables
send in belief propagation and -1 for dual multipliers. An entry that would be +inf is HUGE.
The linear-time cases follow Felzenszwalb and Huttenlocher, "Efficient belief propagation for early
vision", 2006.
"""

from typing import Any, NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph, table_size
from mapbench.kernels.messages.forms import (
    BINARY,
    DENSE,
    HIGHER,
    LINEAR,
    NARROW_LINEAR,
    NARROW_QUADRATIC,
    POTTS,
    WINDOW,
    Forms,
)
from mapbench.kernels.messages.rows import HUGE, added, relaxed, relaxed_from_both_sides, scaled
from mapbench.kernels.reduction.propagation import next_row
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints

LINK = np.dtype([("own", "u4"), ("other", "u4"), ("factor", "u4"), ("form", "u4")])
"""One end of a factor: where its messages start, and those of a pair's other end (else its slot)."""


class Scratch(NamedTuple):
    row: Floats
    sums: Floats
    digits: Ints
    offsets: Ints
    padded: Floats
    """A row with WINDOW finite entries at each end."""
    fence: Floats
    """Zeros, with WINDOW entries of +inf at each end."""


def scratch_for(graph: FactorGraph) -> Scratch:
    size = max(int(graph.cardinalities.max(initial=0)), 64) + 2 * WINDOW
    fence = np.pad(np.zeros(size), WINDOW, constant_values=np.inf)
    return Scratch(
        np.zeros(size),
        np.zeros(size),
        np.zeros(size, np.int64),
        np.zeros(65, np.int64),
        np.zeros(size),
        fence,
    )


class FactorViews(NamedTuple):
    """All that computing a message reads, apart from other messages."""

    graph: FactorGraph
    starts: Ints
    forms: Forms
    scratch: Scratch


@inlined
def fill_link(factors: FactorViews, link: Any, factor: int, slot: int) -> None:
    link.own, link.factor, link.form = factors.starts[slot], factor, factors.forms.form[factor]
    link.other = (
        slot if link.form == HIGHER else factors.starts[2 * factors.graph.scope_start[factor] + 1 - slot]
    )


@inlined
def binary_message(graph: FactorGraph, link: Any, zero: float, one: float) -> tuple[float, float]:
    """For two variables with two labels each, given what the other one's labels cost."""
    offset, weight = np.uint64(graph.table_offset[link.factor]), graph.weight[link.factor]
    along = np.uint64(1 if link.own < link.other else 2)
    across, corner = np.uint64(3) - along, np.uint64(3)
    low = min(weight * graph.tables[offset] + zero, weight * graph.tables[offset + along] + one)
    high = min(weight * graph.tables[offset + across] + zero, weight * graph.tables[offset + corner] + one)
    return min(low, HUGE), min(high, HUGE)


@inlined
def send(
    factors: FactorViews, link: Any, count: int, source: Floats, sign: float, out: Floats, at: int
) -> int:
    """Write the message along `link` to `out[at : at + count]`, and return the work done."""
    if link.form == POTTS:
        cap = factors.graph.weight[link.factor] * factors.forms.cap[link.factor]
        lowest = scaled(count, None, sign, (source, link.other))
        relaxed(count, (out, at), lowest + cap, -0.0, sign, (source, link.other))
        return count
    if link.form == NARROW_LINEAR or link.form == NARROW_QUADRATIC:
        weight, other = factors.graph.weight[link.factor], signed(link.other)
        slope, cap = weight * factors.forms.slope[link.factor], weight * factors.forms.cap[link.factor]
        # Reading a row at a shift just after writing it would stall, so the source is read where it
        # lies, and a fence hides its neighbours. Only at the array's ends is it copied first.
        if other < WINDOW or other + count + WINDOW > len(source):
            scaled(WINDOW, (factors.scratch.padded, WINDOW + count), 1.0, 0.0)
            scaled(count, (factors.scratch.padded, WINDOW), 1.0, (source, other))
            source, other = factors.scratch.padded, WINDOW
        best, fence = (factors.scratch.sums, 0), factors.scratch.fence
        lowest = scaled(count, best, sign, (source, other))
        distance, penalty = 1, slope
        while penalty < cap and distance <= WINDOW:
            left, right = (source, other - distance), (source, other + distance)
            fences = (fence, WINDOW - distance), (fence, len(fence) - WINDOW - count + distance)
            relaxed_from_both_sides(count, best, best, penalty, sign, left, fences[0], right, fences[1])
            distance += 1
            penalty = slope * (distance if link.form == NARROW_LINEAR else distance * distance)
        relaxed(count, (out, at), lowest + cap, -0.0, 1.0, best)
        return count * distance
    return _send_slowly(factors, link, count, source, sign, out, at)


@inlined
def _scan_linear(out: Floats, slope: float) -> None:
    rising, falling, last = out[0], out[-1], len(out) - 1
    for step in range(len(out)):
        # The two scans are independent chains, so interleaving them hides each other's latency.
        rising = out[step] = min(out[step], rising + slope)
        falling = out[last - step] = min(out[last - step], falling + slope)


@inlined
def _scan_quadratic(out: Floats, slope: float, limit: float, scratch: Scratch) -> None:
    """The lower envelope of the parabolas that start below `limit`."""
    heights, roots, begins, top = scratch.row, scratch.digits, scratch.sums, -1
    for label in range(len(out)):
        if out[label] < limit:
            crossing = -np.inf
            while top >= 0:
                apart = label - roots[top]
                crossing = roots[top] + apart / 2 + (out[label] - heights[top]) / (2 * slope * apart)
                if crossing > begins[top]:
                    break
                top, crossing = top - 1, -np.inf
            top += 1
            heights[top], roots[top], begins[top] = out[label], label, crossing
    for label in range(len(out) - 1 if top >= 0 else -1, -1, -1):
        while begins[top] > label:
            top -= 1
        out[label] = min(out[label], heights[top] + slope * (label - roots[top]) ** 2)


@inlined
def _send_slowly(
    factors: FactorViews, link: Any, count: int, source: Floats, sign: float, out: Floats, at: int
) -> int:
    graph, factor = factors.graph, signed(link.factor)
    if link.form == BINARY:
        zero, one = sign * source[link.other], sign * source[link.other + 1]
        out[at], out[at + 1] = binary_message(graph, link, zero, one)
        return 4
    if link.form == HIGHER:
        slot, starts, scratch = signed(link.other), factors.starts, factors.scratch
        return send_by_enumeration(graph, graph.unary, factor, slot, starts, source, sign, out, at, scratch)
    weight, offset = graph.weight[factor], graph.table_offset[factor]
    others = table_size(graph, factor) // count
    limit = scaled(others, None, sign, (source, link.other)) + weight * factors.forms.cap[factor]
    if link.form != DENSE:
        relaxed(count, (out, at), limit, -0.0, sign, (source, link.other))
        if link.form == LINEAR:
            _scan_linear(out[at : at + count], weight * factors.forms.slope[factor])
        else:
            _scan_quadratic(
                out[at : at + count], weight * factors.forms.slope[factor], limit, factors.scratch
            )
        return 8 * count
    if link.own < link.other:
        row = factors.scratch.row
        scaled(others, (row, 0), sign, (source, link.other))
        for label in range(count):
            costs = (graph.tables, offset + label * others)
            out[at + label] = min(added(others, None, (row, 0), weight, costs), HUGE)
    else:
        scaled(count, (out, at), 1.0, HUGE)
        for label in range(others):
            # A label that starts above the best label's dearest entry is in no minimum.
            base = sign * source[link.other + label]
            if base <= limit:
                relaxed(count, (out, at), (out, at), base, weight, (graph.tables, offset + label * count))
    return count * others


@kernel
def send_by_enumeration(
    graph: FactorGraph,
    unary: Floats,
    factor: int,
    slot: int,
    starts: Ints,
    source: Floats,
    sign: float,
    out: Floats,
    at: int,
    scratch: Scratch,
) -> int:
    """For any arity, over the labels whose `unary` is finite. Returns the work done."""
    first, last = graph.scope_start[factor], graph.scope_start[factor + 1] - 1
    count, weight = graph.cardinalities[graph.scope[last]], graph.weight[factor]
    row, sums, digits, offsets = scratch[:4]
    for label in range(count):
        alive = unary[graph.unary_start[graph.scope[last]] + label] < np.inf
        row[label] = sign * source[starts[last] + label] if alive else np.inf
    scaled(graph.cardinalities[graph.scope[slot]], (out, at), 1.0, HUGE)
    sums[0], work = 0.0, 0
    while True:
        changed = next_row(graph, unary, factor, digits, work > 0)
        if changed < 0:
            return work
        for axis in range(changed, last - first):
            term = 0.0 if first + axis == slot else sign * source[starts[first + axis] + digits[axis]]
            sums[axis + 1] = sums[axis] + term
            offsets[axis + 1] = offsets[axis] * graph.cardinalities[graph.scope[first + axis]] + digits[axis]
        costs = (graph.tables, graph.table_offset[factor] + offsets[last - first] * count)
        if slot == last:
            relaxed(count, (out, at), (out, at), sums[last - first], weight, costs)
        else:
            entry = at + digits[slot - first]
            out[entry] = min(out[entry], sums[last - first] + added(count, None, (row, 0), weight, costs))
        work += count + 16
