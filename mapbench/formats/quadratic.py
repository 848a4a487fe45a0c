"""Binary quadratic models as lists of terms: qbsolv's QUBO, toulbar2's QPBO, and Ising lists."""

import math
import re
import sys
from collections.abc import Iterator

import numpy as np

from mapbench.formats.edge_lists import binary_pairwise_tables, read_edges
from mapbench.formats.text.decimals import Decimals
from mapbench.formats.text.lines import Lines
from mapbench.formats.text.numbers import Numbers, line_ends, token_starts
from mapbench.formats.text.printing import equal_rows
from mapbench.formats.text.source import Source
from mapbench.formats.writing import cannot_hold
from mapbench.model import Model, Objective
from mapbench.model.arrays import Floats, Ints, first_true, partial_sums
from mapbench.model.quadratic import merges_safely, term_arrays
from mapbench.model.validation import MAX_FACTORS, MAX_VARIABLES

_BITS, _SPINS = (0, 1), (-1, 1)


def read_qubo(source: Source) -> Model:
    """`p qubo topology nodes diagonals couplers`, then the terms, with nodes from 0."""
    lines = Lines(source)
    if lines.header[1:2] != [b"qubo"] or len(lines.header) != 6:
        raise lines.bad_header("the line 'p qubo 0 nodes diagonals couplers'")
    nodes = lines.header_count(3, "a number of nodes", MAX_VARIABLES)
    count = sum(lines.header_count(index, "a number of terms", MAX_FACTORS) for index in (4, 5))
    return Model(**term_arrays(nodes, *read_edges(lines, count, 0, nodes - 1)))


def read_qpbo(source: Source) -> Model:
    """`n m`, then half of a symmetric matrix, with nodes from 1. -n means spins, and -m maximises."""
    numbers = Numbers(source)
    nodes = numbers.integer("a number of nodes", -MAX_VARIABLES, MAX_VARIABLES)
    count = numbers.integer("a number of terms", -MAX_FACTORS, MAX_FACTORS)
    ends, entries = read_edges(numbers, abs(count), 1, abs(nodes))
    with np.errstate(over="ignore"):
        coefficients = entries * np.where(ends[:, 0] == ends[:, 1], 1, 2) * np.sign(count)
    return Model(
        **term_arrays(abs(nodes), ends, coefficients, _BITS if nodes >= 0 else (1, -1)),
        objective=Objective.COST if count >= 0 else Objective.MAXIMISED_VALUE,
    )


class _Triples(Lines):
    """Nothing else shows a missing or an extra column, so each line's numbers are counted."""

    has_counts, _passed = False, 0

    def blocks(self) -> Iterator[bytes]:
        """Commas may separate the columns, since one within a number makes a column too many."""
        return (block.replace(b",", b" ") for block in super().blocks())

    def parse(self, block: bytes) -> Decimals:
        parsed, starts = super().parse(block), token_starts(block)
        firsts = np.concatenate([[0], np.searchsorted(starts, line_ends(block)), [len(starts)]])
        widths, firsts = np.diff(firsts), firsts[:-1] + self._passed
        is_header = (firsts == 0) & (widths == 2)
        if parsed.complete and (i := first_true((widths != 0) & (widths != 3) & ~is_header)) is not None:
            raise self.error(
                firsts[i], f"expected the three numbers 'i j J', with a point for decimals, not {widths[i]}"
            )
        self.has_counts |= bool(is_header.any())
        self._passed += len(starts)
        return parsed


def read_ising(source: Source) -> Model:
    """Lines of `i j J`, perhaps after `n m`. Spins count from 0 if the file has a spin 0, and else from 1."""
    lines, nodes, count = _Triples(source), None, None
    if lines.header or not len(lines.ahead(1)):
        raise lines.bad_header("lines of 'i j J'")
    if re.match(rb"\s*#[^\r\n]*vartype[ =:]+BINARY", next(source.chunks())):
        raise source.error(1, "these are terms over 0 and 1, not spins; load them with dimod for from_dimod")
    if lines.has_counts:
        nodes = lines.integer("a number of spins", 0, MAX_VARIABLES)
        count = lines.integer("a number of terms", 0, MAX_FACTORS)
    ends, couplings = read_edges(lines, count, 0, MAX_VARIABLES if nodes is None else nodes)
    ends -= min(1, ends.min(initial=1))
    return Model(**term_arrays(max(nodes or 0, ends.max(initial=-1) + 1), ends, couplings, _SPINS))


def write_qubo(model: Model) -> Iterator[bytes]:
    ends, coefficients = _terms(model, _BITS, "QUBO")
    nodes = model.num_variables
    yield b"p qubo 0 %d %d %d\n" % (nodes, nodes, len(ends) - nodes)
    yield from equal_rows(np.column_stack([ends, coefficients]))


def write_qpbo(model: Model) -> Iterator[bytes]:
    ends, coefficients = _terms(model, _BITS, "QPBO")
    coefficients[model.num_variables :] /= 2
    yield b"%d %d\n" % (model.num_variables, len(ends))
    yield from equal_rows(np.column_stack([ends + 1, coefficients]))


def write_ising(model: Model) -> Iterator[bytes]:
    if not model.num_variables:
        raise cannot_hold("an Ising list", "a model without variables")
    return equal_rows(np.column_stack(_terms(model, _SPINS, "an Ising list")))


def _terms(model: Model, values: tuple[int, int], format_name: str) -> tuple[Ints, Floats]:
    """A linear term for every variable, and then one for each pair in use, since readers may not add them."""
    tables, nodes = binary_pairwise_tables(model, format_name), model.num_variables
    # From a variable's two costs to its constant and its slope.
    solve = np.array([[values[1], -values[0]], [-1, 1]]) / (values[1] - values[0])
    constants, unary, pairs = (tables.select(np.flatnonzero(tables.arities == arity)) for arity in range(3))
    linear = unary.costs.reshape(-1, 2) @ solve.T
    bilinear = solve @ pairs.costs.reshape(-1, 2, 2) @ solve.T
    x, y = pairs.variables.astype(np.int64).reshape(-1, 2).T
    offsets = np.concatenate([[model.constant], constants.costs, linear[:, 0], bilinear[:, 0, 0]])
    offset, is_whole = math.fsum(partial_sums(offsets)), (4 * offsets % 1 == 0).all()
    if abs(offset) > (0 if is_whole else 4 * sys.float_info.epsilon * np.abs(offsets).sum()):
        raise cannot_hold(format_name, f"the constant {offset:g} that its terms would leave")
    keys = np.concatenate(
        [np.arange(nodes), unary.variables, x, y, (np.minimum(x, y) + 1) * nodes + np.maximum(x, y)]
    )
    parts = np.concatenate(
        [np.zeros(nodes), linear[:, 1], bilinear[:, 1, 0], bilinear[:, 0, 1], bilinear[:, 1, 1]]
    )
    keys, term = np.unique(keys, return_inverse=True)
    has_sums = np.bincount(term[parts != 0]).max(initial=0) > 1 or bilinear[:, 0].any()
    if has_sums and not merges_safely(tables.costs):
        raise cannot_hold(format_name, "costs of such different sizes, whose sums would lose the small ones")
    first, second = np.divmod(keys, max(nodes, 1))
    ends = np.stack([np.where(first, first - 1, second), second], axis=1)
    return ends, np.bincount(term, parts).astype(np.float64)
