"""From a model to the factor graph that solvers work on."""

import sys
from fractions import Fraction
from typing import NamedTuple, cast

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.source import Source, free_entry, source_of
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import boolean, signed, unsigned
from mapbench.kernels.support.sums import two_sum
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, exact_sum, partial_sums, starts_of
from mapbench.spare_memory import NEGLIGIBLE, fits, refusal

EXACT_INTEGERS = 2.0**52
"""Whole costs below this, and their sums, do not round."""


class Baseline(NamedTuple):
    """How a graph's costs stand to the model's energies: energy = floor + cost, but for rounding."""

    floor: Fraction = Fraction()
    """The constant, plus the minimum of each table given the evidence. No energy is lower."""
    rounding: float = 0.0
    """The relative error of the graph's entries."""
    slack: float = 0.0
    """The absolute error of their sum, from tables that are weighted after their minimum is taken out."""

    is_whole: bool = False
    """Whether the model's costs are. A run's `integer_costs` says that the graph's equal them, too."""

    def error(self, cost: float, integer_costs: bool) -> float:
        return self.slack + (0 if integer_costs and cost < EXACT_INTEGERS else self.rounding * cost)


class NormalForm(NamedTuple):
    graph: FactorGraph
    baseline: Baseline
    integer_costs: bool
    impossible_factor: int | None
    """A factor of the model that forbids everything the evidence allows."""

    @property
    def floor(self) -> float:
        return float(self.baseline.floor)


class _Copies(NamedTuple):
    """Item 2t + s is for table t with weights of sign s."""

    place: Ints
    """One more than the offset of its copy, if there is one."""
    lowest: Floats
    inexact: Floats
    """The size of `lowest`, or 0 if no weight can make an entry round."""
    crumbs: Floats
    """Room for one for each factor; see `_Sums`."""


_Sums = tuple[float, float, int, float]
"""The floor, what its sum lost, how many crumbs that sum lost, and the size of its terms that can round."""


def normal_form(model: Model) -> NormalForm:
    model.require_no_constraints("this method")
    free_labels, is_seen = model.cardinalities.copy(), model.observed >= 0
    if has_evidence := np.count_nonzero(is_seen):
        free_labels[is_seen] = 1
    unary_start = starts_of(free_labels)
    count, room = model.num_factors, _copied_entries(model) + (_sliced_entries(model) if has_evidence else 0)
    needed = 8 * (int(unary_start[-1]) + room) + 28 * count + 4 * len(model.scope_variables)
    if not fits(needed := needed + 48 * len(model.table_start) + 4 * model.num_variables):
        raise refusal("the solvers' form of this model", needed, "no solver can do without it")
    # Upper bounds on every size: pages that are never written cost no memory.
    graph = FactorGraph(
        cardinalities=free_labels,
        unary_start=unary_start,
        unary=np.zeros(unary_start[-1]),
        scope_start=np.empty(count + 1, np.int64),
        scope=np.empty(len(model.scope_variables), np.int32),
        table_offset=np.empty(count, np.int64),
        weight=np.empty(count),
        tables=np.empty(room),
        origin=np.empty(count, np.int32),
    )
    keys = 2 * len(model.table_start)
    copies = _Copies(np.zeros(keys, np.int64), np.empty(keys), np.empty(keys), np.empty(count))
    all_free, merged = not np.count_nonzero(free_labels == 1), np.zeros(model.num_variables, np.int32)
    kept, entries, (floor, lost, crumbs, inexact), whole, integer, impossible = _fill(
        source_of(model), graph, copies, merged, all_free
    )
    epsilon = sys.float_info.epsilon
    baseline = Baseline(
        cast(Fraction, exact_sum([model.constant, floor, lost, *partial_sums(copies.crumbs[:crumbs])])),
        rounding=(int(merged.max(initial=0)) + 4) * epsilon,
        slack=2 * epsilon * inexact,
        is_whole=whole,
    )
    return NormalForm(graph.trimmed(kept, entries), baseline, integer, None if impossible < 0 else impossible)


def _copied_entries(model: Model) -> int:
    """Room for a copy of each table of two or more variables, for each sign of its weights."""
    if 16 * len(model.table_entries) <= NEGLIGIBLE:
        return 2 * len(model.table_entries)
    joint, is_copied = np.diff(model.scope_start) > 1, np.zeros((len(model.table_start) - 1, 2), bool)
    is_copied.ravel()[2 * model.table_index[joint].astype(np.int64) + (model.weights[joint] < 0)] = True
    return int((np.diff(model.table_start) @ is_copied).sum())


def _sliced_entries(model: Model) -> int:
    """Room for the private tables of factors that keep two variables after evidence fixes another."""
    total = 0
    for _, scopes in model.blocks():
        if scopes.shape[1] > 2:
            fixed = model.observed[scopes] >= 0
            sizes = np.where(fixed, 1, model.cardinalities[scopes]).prod(axis=1, dtype=np.int64)
            total += int(sizes[fixed.any(axis=1)].sum())
    return total


@inlined
def _scales_exactly(entry: float) -> bool:
    return abs(entry) in (0.0, 0.5, 1.0, 2.0, np.inf)


@inlined
def _with_minimum(
    sums: _Sums, crumbs: Floats, scale: float, low: float, inexact: float, integer: bool
) -> _Sums:
    """The floor's terms can cancel, so it keeps what each addition loses."""
    floor, loss = two_sum(sums[0], scale * low)
    lost, crumbs[unsigned(sums[2])] = two_sum(sums[1], loss)
    rounds = scale != 1 and not (integer and scale * inexact < EXACT_INTEGERS / 2)
    return (
        floor,
        lost,
        sums[2] + (crumbs[unsigned(sums[2])] != 0),
        sums[3] + (scale * inexact if rounds else 0.0),
    )


@kernel
def _fill_shared_edges(
    source: Source, graph: FactorGraph, copies: _Copies, factor: int, kept: int, whole: bool, sums: _Sums
) -> tuple[int, _Sums]:
    """Most of a large model: the run of edges from `factor` that share its table, which is copied already.

    Returns how many. While `whole`, the table must be whole, and the run ends at a weight that is not.
    """
    one = unsigned(1)
    table, slot, count = source.table_index[factor], unsigned(source.scope_start[factor]), unsigned(0)
    first, into, into_slot = unsigned(factor), unsigned(kept), unsigned(graph.scope_start[kept])
    while first + count < len(source.weights) and source.table_index[first + count] == table:
        weight, at = source.weights[first + count], count + count
        key = unsigned(2 * table + (weight < 0))
        if copies.place[key] == 0 or (whole and weight != np.floor(weight)):
            break
        if copies.lowest[key] != 0:
            sums = _with_minimum(
                sums, copies.crumbs, abs(weight), copies.lowest[key], copies.inexact[key], whole
            )
        graph.scope[into_slot + at] = source.scope[slot + at]
        graph.scope[into_slot + at + one] = source.scope[slot + at + one]
        graph.table_offset[into + count], graph.weight[into + count] = copies.place[key] - 1, abs(weight)
        graph.origin[into + count] = first + count
        graph.scope_start[into + count + one] = into_slot + at + one + one
        count += one
    return signed(count), sums


@kernel
def _fill(
    source: Source, graph: FactorGraph, copies: _Copies, merged: Ints, all_free: bool
) -> tuple[int, int, _Sums, bool, bool, int]:
    """`merged` counts the tables in each variable's unary costs. `all_free`: every variable has a choice."""
    one, sums = unsigned(1), (0.0, 0.0, signed(0), 0.0)
    kept = slots = used = factor = unsigned(0)
    whole, integer, whole_table, impossible = boolean(True), boolean(True), -1, -1
    graph.scope_start[0] = 0
    while factor < len(source.weights):
        table, scale = unsigned(source.table_index[factor]), abs(source.weights[factor])
        begin, stop = unsigned(source.scope_start[factor]), unsigned(source.scope_start[factor + one])
        key, free = table + table + unsigned(source.weights[factor] < 0), stop - begin
        first, sign = unsigned(source.table_start[table]), 1.0 - 2.0 * (source.weights[factor] < 0)
        size, sliced = unsigned(source.table_start[table + one]) - first, False
        if all_free and free == 2 and copies.place[key] and (not whole or signed(table) == whole_table):
            count, sums = _fill_shared_edges(source, graph, copies, signed(factor), signed(kept), whole, sums)
            factor = factor + unsigned(count)
            kept = kept + unsigned(count)
            slots = slots + unsigned(2 * count)
            if count:
                continue
        if all_free and one <= free <= 2:
            graph.scope[slots], graph.scope[slots + free - one] = (
                source.scope[begin],
                source.scope[stop - one],
            )
        else:
            free, size = unsigned(0), one
            for slot in range(begin, stop):
                variable = unsigned(source.scope[slot])
                sliced |= source.observed[variable] >= 0
                if graph.cardinalities[variable] > 1:
                    graph.scope[slots + free] = variable
                    free, size = free + one, size * unsigned(graph.cardinalities[variable])
        shareable = free > one and not sliced
        copy = copies.place[key] if shareable else 0
        low, inexact = (copies.lowest[key], copies.inexact[key]) if copy else (np.inf, 0.0)
        for index in range(unsigned(0) if copy else size):
            entry = sign * free_entry(source, factor, first, index, sliced)
            low = entry if entry < low else low
        if low == np.inf:
            low, impossible = 0.0, signed(factor)
        if whole and not (copy and signed(table) == whole_table and scale == np.floor(scale)):
            is_whole = copy > 0
            for index in range(size):
                entry = sign * free_entry(source, factor, first, index, sliced)
                whole &= scale * entry == np.floor(scale * entry)
                # The two can differ where a product is whole only by rounding.
                integer &= whole and scale * entry - scale * low == scale * (entry - low)
                is_whole &= entry == np.floor(entry)
                if not whole:
                    break
            whole_table = signed(table) if is_whole else whole_table

        if free == one:
            variable = unsigned(graph.scope[slots])
            home, merged[variable] = unsigned(graph.unary_start[variable]), merged[variable] + 1
            for index in range(size):
                graph.unary[home + index] += (
                    scale * (sign * free_entry(source, factor, first, index, sliced)) - scale * low
                )
        elif free > one:
            for index in range(unsigned(0) if copy else size):
                graph.tables[used + index] = sign * free_entry(source, factor, first, index, sliced) - low
            for index in range(unsigned(0) if copy else size):
                if not _scales_exactly(free_entry(source, factor, first, index, sliced)):
                    inexact = abs(low)
                    break
            if copy == 0:
                copy, used = signed(used + one), used + size
            if shareable:
                copies.place[key], copies.lowest[key], copies.inexact[key] = copy, low, inexact
            graph.table_offset[kept], graph.weight[kept], graph.origin[kept] = copy - 1, scale, factor
            kept, slots = kept + one, slots + free
            graph.scope_start[kept] = slots
        if low != 0:
            sums = _with_minimum(sums, copies.crumbs, scale, low, inexact, integer)
        factor += one
    return signed(kept), signed(used), sums, whole, integer, impossible
