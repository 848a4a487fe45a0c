"""A case's costs, and what its labels are worth on them. A method says only how far off it may be."""

import sys
from typing import NamedTuple

import numpy as np

from mapbench.kernels.source import Source, free_entry
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import unsigned
from mapbench.kernels.support.sums import two_sum
from mapbench.model.arrays import Floats, Ints
from mapbench.status import Status, tolerance

EPSILON = sys.float_info.epsilon
STATUSES = tuple(Status)
OPTIMAL, INFEASIBLE, OPEN = STATUSES.index(Status.OPTIMAL), STATUSES.index(Status.INFEASIBLE), len(STATUSES)

_tolerance = inlined(tolerance)


class Cases(NamedTuple):
    """A row for each case, of what takes the place of a source's own values. Each may have no columns."""

    unary: Floats
    """Its first entries."""
    tables: Floats
    """Its last entries."""
    weights: Floats
    weighted: Ints
    """The factor of each column of `weights`."""
    observed: Ints


class Answers(NamedTuple):
    assignments: Ints
    energies: Floats
    lower_bounds: Floats
    tolerances: Floats
    statuses: Ints
    """uint8: an index into `STATUSES`, or OPEN. It is written last."""


class Ledger(NamedTuple):
    """What each factor last counted for."""

    costs: Floats
    minima: Floats
    """Given the evidence."""
    is_fractional: Ints
    sums: Floats
    """Laid out as `_Sums`."""
    constant: float
    cutoff: float


_Sums = tuple[float, float, float, float, float, float]
"""The total and the excess over the minima, each as two floats; the most that those can have lost; and the
number of factors with a cost that is not whole."""


@inlined
def _copy(row: Floats, target: Floats, first: int) -> None:
    for index in range(unsigned(len(row))):
        target[unsigned(first) + index] = row[index]


@inlined
def take_case(source: Source, cases: Cases, case: int) -> None:
    _copy(cases.unary[case], source.entries, 0)
    _copy(cases.tables[case], source.entries, len(source.entries) - cases.tables.shape[1])
    _copy(cases.observed[case], source.observed, 0)
    for column in range(len(cases.weighted)):
        source.weights[cases.weighted[column]] = cases.weights[case, column]


@inlined
def _read_minimum(source: Source, ledger: Ledger, factor: int, first: int, size: int, sliced: bool) -> None:
    weight, lowest, is_whole = source.weights[factor], np.inf, True
    for index in range(unsigned(size)):
        cost = weight * free_entry(source, factor, first, index, sliced)
        lowest = cost if cost < lowest else lowest
    for index in range(unsigned(size)):
        cost = weight * free_entry(source, factor, first, index, sliced)
        if cost != np.floor(cost):
            is_whole = False
            break
    ledger.minima[factor], ledger.is_fractional[factor] = lowest, not is_whole


@inlined
def _read_factor(source: Source, ledger: Ledger, factor: int, labels: Ints, has_changed: bool) -> None:
    one, first = unsigned(1), unsigned(source.table_start[unsigned(source.table_index[factor])])
    begin, end = unsigned(source.scope_start[factor]), unsigned(source.scope_start[factor + one])
    entry, size, sliced = 0, 1, False
    for slot in range(begin, end):
        variable = unsigned(source.scope[slot])
        entry = entry * source.cardinalities[variable] + labels[variable]
        if has_changed:
            sliced |= source.observed[variable] >= 0
            size *= 1 if source.observed[variable] >= 0 else source.cardinalities[variable]
    ledger.costs[factor] = source.weights[factor] * source.entries[first + unsigned(entry)]
    if has_changed:
        _read_minimum(source, ledger, factor, first, size, sliced)


@inlined
def _booked(sums: _Sums, ledger: Ledger, factor: int, sign: float) -> _Sums:
    total, low = two_sum(sums[0], sign * ledger.costs[factor])
    low, lost = two_sum(sums[1], low)
    excess, excess_low = two_sum(sums[2], sign * (ledger.costs[factor] - ledger.minima[factor]))
    excess_low, excess_lost = two_sum(sums[3], excess_low)
    doubt = sums[4] + (abs(lost) + abs(excess_lost))
    return total, low, excess, excess_low, doubt, sums[5] + sign * ledger.is_fractional[factor]


@inlined
def _keep(ledger: Ledger, sums: _Sums) -> None:
    for index in range(len(sums)):
        ledger.sums[index] = sums[index]


@kernel
def score(source: Source, ledger: Ledger, labels: Ints, has_changed: Ints) -> None:
    """From scratch, but for the minima of factors whose table, weight and evidence are as they were."""
    sums = (ledger.constant, 0.0, 0.0, 0.0, 0.0, 0.0)
    for factor in range(unsigned(len(has_changed))):
        _read_factor(source, ledger, factor, labels, has_changed[factor])
        sums = _booked(sums, ledger, factor, 1.0)
    _keep(ledger, sums)


@kernel
def rescore(source: Source, ledger: Ledger, labels: Ints, incidence: Incidence, variables: Ints) -> None:
    """After a change to the labels, evidence or factors of just these variables."""
    kept = ledger.sums
    sums = kept[0], kept[1], kept[2], kept[3], kept[4], kept[5]
    for variable in variables:
        for index in range(incidence.start[variable], incidence.start[variable + 1]):
            factor = unsigned(incidence.factors[index])
            sums = _booked(sums, ledger, factor, -1.0)
            _read_factor(source, ledger, factor, labels, True)
            sums = _booked(sums, ledger, factor, 1.0)
    _keep(ledger, sums)


@kernel
def judge(ledger: Ledger, gap: float, answers: Answers, case: int) -> bool:
    """Call the scored labels optimal if they are, given that no others are lower by more than `gap`.

    Whatever floats leave in doubt, even the last bit of the energy, stays open. So does a NaN.
    """
    sums = ledger.sums
    (energy, rest), excess, doubt = two_sum(sums[0], sums[1]), sums[2] + sums[3], 2 * sums[4]
    reach = abs(rest) * (1 + 4 * EPSILON) + doubt
    if not (energy < ledger.cutoff and (doubt == 0 or energy - reach == energy == energy + reach)):
        return False
    is_whole, to_floor = sums[5] == 0, excess * (1 + 4 * EPSILON) + doubt
    gap = gap if gap < to_floor else to_floor
    gap = 0.0 if is_whole and gap < 1 else gap
    allowed = _tolerance(max(0.0, excess - doubt), is_whole)
    if not gap <= allowed * (1 - 4 * EPSILON):
        return False
    if gap + doubt > 0:
        rest = np.nextafter(rest - (gap + doubt) * (1 + 4 * EPSILON), -np.inf)
    bound, rest = two_sum(energy, rest)
    answers.lower_bounds[case] = np.nextafter(bound, -np.inf) if rest < 0 else bound
    answers.energies[case], answers.tolerances[case] = energy, allowed
    answers.statuses[case] = OPTIMAL
    return True
