"""Writing the UAI competitions' format, with potentials or with their natural logs (LG)."""

import logging
from collections.abc import Iterator

import numpy as np

from mapbench.formats.conditionals import row_errors
from mapbench.formats.files import UnwritableError
from mapbench.formats.printing import FAST_PRINTER_NUMBERS, counted_rows, equal_rows, without_exponents
from mapbench.formats.tables import Tables, check_no_cutoff
from mapbench.formats.uai import LOG_OF_ZERO
from mapbench.model import Model
from mapbench.model.arrays import Floats, first_true

LARGEST_COST = 700.0
"""exp(±700) is within float64's normal range, which is all that most other readers have."""
MAX_COPIES = 16
"""Of one table. More would bloat the file and slow every solver, where .LG holds the costs as they are."""
# How far rounding may move a table's costs against each other: as a share of the median table's
# range, and of its own, which is looser because among many random tables a few are nearly flat.
TYPICAL_PRECISION = 1e-10
OWN_PRECISION = 1e-3
_SHORT_DIGITS = 12


def write_lg(model: Model) -> Iterator[bytes]:
    tables = _with_constant(model)
    # toulbar2 would take the logs under BAYES for probabilities.
    return _text(model, b"MARKOV", tables, np.maximum(0.0 - tables.costs, LOG_OF_ZERO))


def write_uai(model: Model) -> Iterator[bytes]:
    tables = _with_constant(model)
    low, high = tables.extent
    largest = np.maximum(-low, high)
    # A table out of range becomes 2^k equal factors, since dividing by 2^k is exact.
    copies = 2 ** np.ceil(np.log2(np.maximum(largest / LARGEST_COST, 1)))
    if copies.max(initial=1) > MAX_COPIES:
        raise _needs_logs(
            model, int(largest.argmax()), f"reaches a cost of size {largest.max():g}, too large"
        )
    copies = copies.astype(np.int64)
    split = copies.max(initial=1) > 1
    if split:
        tables = tables.with_costs(tables.costs / np.repeat(copies, tables.sizes))
    potentials = potentials_of(model, tables)
    if split:
        tables = tables.with_costs(potentials).select(np.repeat(np.arange(len(tables)), copies))
        potentials = tables.costs
        notice = "Costs beyond ±%g are split over equal factors, %s in all; .LG holds them as they are"
        logging.getLogger("mapbench").warning(notice, LARGEST_COST, f"{len(tables):,}")
    text = _text(
        model, b"BAYES" if _is_normalised(model, tables, potentials) else b"MARKOV", tables, potentials
    )
    # pgmpy misreads exponents. It is far too slow for larger files, in which they are quicker to print.
    return map(without_exponents, text) if len(potentials) < FAST_PRINTER_NUMBERS else text


def _is_normalised(model: Model, tables: Tables, potentials: Floats) -> bool:
    """Under BAYES, toulbar2 replaces each row's last entry by what the others leave of 1."""
    if not model.bayesian or len(tables) != model.num_factors or tables.arities.min(initial=1) == 0:
        return False
    labels = model.cardinalities[tables.variables[tables.scope_start[1:] - 1]]
    last = potentials[np.cumsum(np.repeat(labels, tables.sizes // labels)) - 1]
    return bool((row_errors(potentials, tables.sizes, labels) <= 1e-6 * last + 1e-12).all())


def potentials_of(model: Model, tables: Tables) -> Floats:
    """exp(-cost), unless rounding it would blur a table."""
    potentials = np.exp(-tables.costs)
    # Where the cost came from a short decimal, as in most files, that decimal is written again.
    with np.errstate(all="ignore"):
        scale = 10.0 ** (_SHORT_DIGITS - np.ceil(np.log10(potentials)))
        short = np.rint(potentials * scale) / scale
        np.copyto(potentials, short, where=np.log(short) == -tables.costs)
    _check_precision(model, tables, potentials)
    return potentials


def _with_constant(model: Model) -> Tables:
    tables = Tables.of(model)
    check_no_cutoff(model, tables, "UAI")
    if model.constant == 0:
        return tables
    # A flat table on one variable, since not every reader takes an empty scope.
    scope = np.argsort(model.cardinalities, kind="stable")[:1]
    size = model.cardinalities[scope].prod(keepdims=True)
    return tables + Tables(np.array([len(scope)]), scope, size, np.full(size, model.constant))


def _check_precision(model: Model, tables: Tables, potentials: Floats) -> None:
    ranges = tables.extent[1] - tables.extent[0]
    if not ranges.any():
        return
    allowed = np.minimum(OWN_PRECISION * ranges, TYPICAL_PRECISION * np.median(ranges[ranges > 0]))
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.log(potentials) + tables.costs
    errors[potentials == 0] = np.inf
    low, high = tables.with_costs(errors).extent
    # An ulp of a large cost is lost in any sum that it enters, so losing it here does no harm.
    ulps = 2 * np.spacing(np.maximum(-tables.extent[0], tables.extent[1]))
    if (f := first_true(high - low > np.maximum(allowed, ulps))) is not None:
        raise _needs_logs(model, f, f"has costs within {ranges[f]:.3g} of each other, too close")


def _needs_logs(model: Model, factor: int, fault: str) -> UnwritableError:
    owner = model.describe_factor(factor) if factor < model.num_factors else "the constant"
    return UnwritableError(f"{owner} {fault} for potentials; write .LG, which holds their logs")


def _text(model: Model, kind: bytes, tables: Tables, entries: Floats) -> Iterator[bytes]:
    yield b"%b\n%d\n" % (kind, model.num_variables)
    yield from equal_rows(model.cardinalities[None])
    yield b"%d\n" % len(tables)
    yield from counted_rows(tables.variables, tables.scope_start)
    yield b"\n"
    yield from counted_rows(entries, tables.table_start, count_apart=True)
