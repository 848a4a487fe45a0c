"""A model as an integer program for any other solver: the local polytope, with whole labels.

Costs are neither shifted nor scaled, so the program's objective is the energy.
"""

import logging
import math
from collections.abc import Iterator
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
from scipy import sparse

from mapbench.formats.lp_mps.program_text import Program, lp_text, mps_text
from mapbench.formats.text.paths import UnwritableError
from mapbench.formats.text.printing import words
from mapbench.formats.writing import Tables
from mapbench.model import Model
from mapbench.model.arrays import Floats, ranges_of, starts_of
from mapbench.polytope import Rows, local_polytope

INFINITE_COST = 1e20
"""From here on, solvers take a number as infinite."""
_MOST_DECIMALS = 5
"""Half of a finer step would be within solvers' tolerances."""
_COMMENT = """The objective is the model's energy. xV_A is 1 when variable V has label A, both from 0.
Each z is 1 if a soft constraint is broken, each y is an entry of a table, and `one` carries the constant."""


def write_lp(model: Model) -> Iterator[bytes]:
    return lp_text(_program(model))


def write_mps(model: Model) -> Iterator[bytes]:
    return mps_text(_program(model))


def _program(model: Model) -> Program:
    tables = Tables.of(model.unconstrained())
    graph = _graph(model, tables)
    local, rows = local_polytope(graph, lambda: None), Rows.of_constraints(model.constraints, graph)
    polytope = local.with_rows(rows, model.cardinalities)[0]
    # Whole columns go first.
    whole, first_switch, width = len(graph.unary), len(local.costs), len(polytope.costs)
    order = np.r_[:whole, first_switch:width, whole:first_switch]
    polytope = polytope._replace(matrix=polytope.matrix[:, order], costs=polytope.costs[order])
    penalties = polytope.costs[whole : whole + width - first_switch]
    # Readers disagree on the syntax and the sign of a constant, so a column that a row fixes carries it.
    flat = math.fsum(tables.costs[tables.table_start[:-1][tables.arities == 0]])
    constant = model.constant + flat
    possible = constant < math.inf
    costs = np.concatenate([[constant if possible else 0], polytope.costs])
    if (largest := np.abs(costs).max()) >= INFINITE_COST:
        raise UnwritableError(f"solvers would take the cost {largest:g} as infinite; write .cfn instead")
    matrix, right_side, equalities = _one_sided(polytope.matrix.tocsr(), polytope.lower, polytope.upper)
    if tables.highest_total(model.constant) + penalties.sum() >= model.cutoff:
        # The model's constant stays out of the row, where it would take digits from the costs.
        terms = np.flatnonzero(polytope.costs)
        values, columns = np.append(flat if possible else 0, polytope.costs[terms]), np.append(0, 1 + terms)
        row = sparse.csc_array((values, (0 * columns, columns)), (1, len(costs)))
        matrix = sparse.vstack([matrix, row], format="csc")
        right_side = np.append(right_side, _below_cutoff(model, np.append(tables.costs, penalties)))

    variables = np.repeat(np.arange(model.num_variables), model.cardinalities)
    labels = np.arange(len(variables)) - graph.unary_start[variables]
    add, counts = np.strings.add, ((b"z", len(penalties)), (b"y", first_switch - whole))
    label_names = add(add(b"x", words(variables)), add(b"_", words(labels)))
    names = np.concatenate(
        [[b"one"], label_names, *(add(name, words(np.arange(count))) for name, count in counts)]
    )
    upper = np.concatenate([[possible], polytope.allowed[:whole], np.ones(len(penalties))])
    return Program(_COMMENT, names, costs, upper, matrix, right_side, equalities)


def _one_sided(
    matrix: sparse.csr_array, lower: Floats, upper: Floats
) -> tuple[sparse.csc_array, Floats, int]:
    """Equalities, whose count is returned, and then upper bounds. `one` joins as the first row and column."""
    is_empty, is_equal = np.diff(matrix.indptr) == 0, lower == upper
    matrix = sparse.block_array(
        [[sparse.csr_array([[1.0]]), None], [sparse.csr_array(1.0 * is_empty[:, None]), matrix]], format="csr"
    )
    equal, above, below = map(
        np.flatnonzero, (is_equal, ~is_equal & (upper < np.inf), ~is_equal & (lower > -np.inf))
    )
    first = np.concatenate([equal, above])
    rows = sparse.vstack([matrix[np.append(0, 1 + first)], -matrix[1 + below]], format="csc")
    return (
        rows,
        np.concatenate([[1], (upper + is_empty)[first], 0 - (lower + is_empty)[below]]),
        1 + len(equal),
    )


def _graph(model: Model, tables: Tables) -> SimpleNamespace:
    """Unlike the normal form it keeps every label and every cost, which is all that the polytope needs."""
    unary_start, singles = starts_of(model.cardinalities), tables.select(np.flatnonzero(tables.arities == 1))
    unary = np.zeros(unary_start[-1])
    np.add.at(unary, ranges_of(unary_start[singles.variables], singles.sizes), singles.costs)
    joint = np.flatnonzero(tables.arities > 1)
    return SimpleNamespace(
        cardinalities=model.cardinalities,
        unary_start=unary_start,
        unary=unary,
        scope_start=starts_of(tables.arities[joint]),
        scope=tables.variables[np.repeat(tables.arities > 1, tables.arities)],
        table_offset=tables.table_start[joint],
        weight=np.ones(len(joint)),
        tables=tables.costs,
    )


def _below_cutoff(model: Model, costs: Floats) -> float:
    """The most that the tables may sum to. A program has no strict rows, so this is between two totals."""
    for decimals in range(_MOST_DECIMALS + 1):
        if (np.round(costs, decimals) == costs).all():
            room = (Fraction(repr(model.cutoff)) - Fraction(repr(model.constant))) * 10**decimals
            return float(Fraction(2 * math.ceil(room) - 1, 2 * 10**decimals))
    logging.getLogger("mapbench").warning(
        "A solver's tolerance may let in a total at the cutoff %r; check that its optimum is below that",
        model.cutoff,
    )
    return math.nextafter(model.cutoff - model.constant, -math.inf)
