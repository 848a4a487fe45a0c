"""Weighted MaxSAT: WCNF with a `p` line or with `h` marks, and CNF, whose clauses each weigh 1."""

import logging
import math
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mapbench.factors import Constraints
from mapbench.formats.edge_lists import check_binary
from mapbench.formats.text.decimals import Decimals
from mapbench.formats.text.digits import SLACK
from mapbench.formats.text.lines import Lines
from mapbench.formats.text.printing import rows
from mapbench.formats.text.source import Source
from mapbench.formats.wcsp import whole_tables
from mapbench.formats.writing import Tables, cannot_hold, check_no_cutoff
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, first_true, partial_sums, ranges_of, starts_of
from mapbench.model.validation import MAX_FACTORS, MAX_VARIABLES

LONGEST_TABLE = 4
"""A clause of up to so many literals is a table, which every solver takes. A longer one is a constraint."""
MAX_WEIGHT = 2**64
_TOP = re.compile(rb"[0-9]{1,40}(?:\.[0-9]{0,40})?(?:e\+?[0-9]{1,2})?")


class _Clauses(NamedTuple):
    sizes: Ints
    literals: Ints
    weights: Floats
    """+inf is hard."""

    def where(self, is_kept: Ints) -> "_Clauses":
        if is_kept.all():
            return self
        return _Clauses(
            self.sizes[is_kept], self.literals[np.repeat(is_kept, self.sizes)], self.weights[is_kept]
        )

    def joined(self, other: "_Clauses") -> "_Clauses":
        return _Clauses(*map(np.concatenate, zip(self, other, strict=True)))


class _WithHardMarks(Lines):
    def parse(self, block: bytes) -> Decimals:
        # A number that no file holds is quicker to parse than inf.
        parsed = super().parse(block.replace(b"h", b"-7e99").replace(b"H", b"-7e99"))
        parsed.values[parsed.values == -7e99] = math.inf
        return parsed


def read_wcnf(source: Source, needs_header: bool = False) -> Model:
    """Variable i - 1 is the file's i, and label 1 is true."""
    lines = _WithHardMarks(source)
    variables, count, is_weighted = MAX_VARIABLES, None, True
    if (header := lines.header) or needs_header:
        if (header[1:2], len(header)) not in [([b"cnf"], 4), ([b"wcnf"], 4), ([b"wcnf"], 5)]:
            raise lines.bad_header("the line 'p cnf variables clauses' or 'p wcnf variables clauses top'")
        variables = lines.header_count(2, "a number of variables", MAX_VARIABLES)
        count, is_weighted = lines.header_count(3, "a number of clauses", MAX_FACTORS), header[1] == b"wcnf"
        if header[4:] and not _TOP.fullmatch(header[4]):
            raise lines.bad_header("the weight of hard clauses to end the line")
    values = lines.rest(4 * source.most(), "a literal or a weight")
    ends = _clause_ends(values, is_weighted)
    firsts = np.append(0, ends + 1)
    if firsts[-1] < len(values) or not (header or len(ends)):
        raise lines.expected(len(values), "a clause that ends with 0")
    is_literal = np.ones(len(values), bool)
    is_literal[ends] = False
    is_literal[firsts[:-1]] &= not is_weighted
    literals = values[is_literal]
    if (i := first_true((np.abs(literals) > variables) | (literals != np.floor(literals)))) is not None:
        what = f"a literal from -{variables:,} to {variables:,}, or 0 to end the clause"
        raise lines.expected(np.flatnonzero(is_literal)[i], what)
    if lines.extremes:
        raise lines.expected(min(lines.extremes), "a number within float64's range")
    if count is not None and count != len(ends):
        cause = f"the 'p' line promises {count:,} clauses, but the file has {len(ends):,}"
        raise source.error(lines.header_line, cause)
    clauses = _Clauses(ends - firsts[:-1] - is_weighted, literals.astype(np.int32), np.ones(len(ends)))
    if is_weighted:
        top = Fraction(header[4].decode()) if header[4:] else math.inf
        clauses = _weighted(lines, clauses._replace(weights=values[firsts[:-1]]), firsts[:-1], top)
    return _model(variables if header else np.abs(clauses.literals).max(initial=0), _simplified(clauses))


def read_cnf(source: Source) -> Model:
    """Without its `p` line, a first literal would pass for a weight."""
    return read_wcnf(source, needs_header=True)


def _clause_ends(values: Floats, is_weighted: bool) -> Ints:
    """In a row of zeros, every other one is the weight of an empty clause, or of the next."""
    zeros = np.flatnonzero(values == 0)
    follows = np.diff(zeros, prepend=-1) == 1
    if not (is_weighted and follows.any()):
        return zeros
    row_start = np.maximum.accumulate(np.where(follows, -1, zeros))
    return zeros[(zeros - row_start) % 2 == 0]


def _weighted(lines: Lines, clauses: _Clauses, positions: Ints, top: Fraction | float) -> _Clauses:
    """Hard clauses get +inf. What float64 would round off a weight goes to a copy of its clause."""
    weights = clauses.weights
    if (c := first_true(weights < 0)) is not None:
        raise lines.expected(positions[c], "a weight of 0 or more, or h")
    side = np.sign(weights - float(top)) if top < math.inf else np.full(len(weights), -1)
    large, rests = np.flatnonzero((weights >= SLACK * 2**52) & (weights < math.inf)), np.zeros(len(weights))
    if len(large):
        tokens = lines.written(positions[large])
        index_of = {token: index for index, token in enumerate(set(tokens))}
        settled = np.array([_settled(token, top) for token in index_of])
        weights[large], rests[large], side[large] = settled[list(map(index_of.__getitem__, tokens))].T
    is_hard = side >= 0
    if is_hard.all() and not side.all() and (side[weights < math.inf] > 0).any():
        notice = "%s: no clause is lighter than top, so those that are heavier are read as soft"
        logging.getLogger("mapbench").warning(notice, lines.source.path)
        is_hard = side == 0
    is_hard |= weights == math.inf
    if (c := first_true(~is_hard & (weights >= float(MAX_WEIGHT)))) is not None:
        raise lines.expected(positions[c], "a soft weight below the limit of 2^64")
    weights[is_hard], rests[is_hard] = math.inf, 0
    return clauses.joined(clauses._replace(weights=rests).where(rests != 0)) if rests.any() else clauses


def _settled(token: bytes, top: Fraction | float) -> tuple[float, float, int]:
    """A weight rounded down, what is left of it, and its side of `top`."""
    exact = Fraction(token.decode()) if len(token) < 400 else Fraction(float(token))
    low = float(exact) if float(exact) <= exact else math.nextafter(float(exact), 0)
    return low, float(exact - Fraction(low)), (exact > top) - (exact < top)


def _simplified(clauses: _Clauses) -> _Clauses:
    """Each clause's literals in order and once, without the clauses that always hold or weigh nothing."""
    sizes, literals, weights = clauses
    # Sorting these keeps each clause in its place, and brings a variable's literals together.
    keys = np.repeat(np.arange(len(sizes)) << 32, sizes)
    keys += np.abs(literals) << 1 | (literals > 0)
    keys.sort()
    codes = keys.astype(np.int32)
    literals = (codes >> 1) * (2 * (codes & 1) - 1)
    again = np.flatnonzero(keys[1:] ^ keys[:-1] <= 1) + 1
    counts = weights != 0
    counts[keys[again[keys[again] != keys[again - 1]]] >> 32] = False
    if len(again):
        sizes, literals = (
            sizes - np.bincount(keys[again] >> 32, minlength=len(sizes)),
            np.delete(literals, again),
        )
    return _Clauses(sizes, literals, weights).where(counts)


def _model(variables: int, clauses: _Clauses) -> Model:
    """Clauses share a table if they have the same signs, and are both hard or both soft."""
    is_short = clauses.sizes <= LONGEST_TABLE
    short, long = clauses.where(is_short), clauses.where(~is_short)
    starts, is_hard = starts_of(short.sizes), short.weights == math.inf
    # After a leading 1, the bits of the one assignment that breaks the clause, and then whether it is hard.
    shifts = np.repeat(starts[1:], short.sizes) - np.arange(starts[-1])
    bits = np.diff(starts_of((short.literals < 0) << shifts)[starts])
    codes = 2 << short.sizes | bits | is_hard
    used = np.flatnonzero(np.bincount(codes))
    tables = [np.zeros(1 << (code.bit_length() - 2)) for code in used.tolist()]
    for code, table in zip(used, tables, strict=True):
        table[code // 2 - len(table)] = math.inf if code % 2 else 1
    ones, unbounded = np.ones(len(long.sizes)), np.full(len(long.sizes), math.inf)
    terms = np.abs(long.literals) - 1, (long.literals > 0).astype(np.int32), np.ones(len(long.literals))
    return Model(
        cardinalities=np.broadcast_to(np.int32(2), variables),
        scope_start=starts,
        scope_variables=np.abs(short.literals) - 1,
        table_index=np.searchsorted(used, np.arange(4 << LONGEST_TABLE))[codes],
        weights=np.where(is_hard, 1, short.weights),
        table_start=starts_of([len(table) for table in tables]),
        table_entries=np.concatenate([np.empty(0), *tables]),
        constraints=Constraints(starts_of(long.sizes), *terms, ones, unbounded, long.weights),
    )


def write_wcnf(model: Model) -> Iterator[bytes]:
    """With a `p` line, which old and new solvers read, and which keeps the variables that no clause has."""
    clauses = _clauses_of(model, "WCNF")
    is_hard = clauses.weights == math.inf
    top = sum(map(int, partial_sums(clauses.weights[~is_hard]))) + 1
    if top >= 2**63:
        raise cannot_hold("WCNF", "costs that sum to 2^63 or more")
    weights = np.where(is_hard, 0, clauses.weights).astype(np.int64)
    weights[is_hard] = top
    yield b"p wcnf %d %d %d\n" % (model.num_variables, len(weights), top)
    literals = np.insert(clauses.literals.astype(np.int64), starts_of(clauses.sizes)[:-1], weights)
    yield from _ended(literals, clauses.sizes + 1)


def write_cnf(model: Model) -> Iterator[bytes]:
    clauses = _clauses_of(model, "CNF")
    if (c := first_true(clauses.weights != 1)) is not None:
        raise cannot_hold("CNF, unlike WCNF,", f"a clause of weight {clauses.weights[c]:g}")
    yield b"p cnf %d %d\n" % (model.num_variables, len(clauses.sizes))
    yield from _ended(clauses.literals, clauses.sizes)


def _ended(numbers: Ints, sizes: Ints) -> Iterator[bytes]:
    return rows(np.insert(numbers, starts_of(sizes)[1:], 0), starts_of(sizes + 1))


def _clauses_of(model: Model, format_name: str) -> _Clauses:
    """Each entry of a table that costs something is a clause, and the constant is an empty one."""
    check_binary(model, format_name)
    bare = model.unconstrained()
    if model.cutoff < math.inf:
        penalties = model.constraints.penalty if model.constraints else np.empty(0)
        check_no_cutoff(
            model, Tables.of(bare).with_constant(penalties[penalties < math.inf].sum()), format_name
        )
    tables, constant = whole_tables(bare, format_name)
    tables = tables.with_constant(constant)
    entries = np.flatnonzero(tables.costs)
    factors = np.searchsorted(tables.table_start, entries, side="right") - 1
    sizes = tables.arities[factors]
    slots = ranges_of(tables.scope_start[factors], sizes)
    shifts = np.repeat(tables.scope_start[factors + 1] - 1, sizes) - slots
    labels = np.repeat(entries - tables.table_start[factors], sizes) >> shifts & 1
    clauses = _Clauses(sizes, (tables.variables[slots] + 1) * (1 - 2 * labels), tables.costs[entries])
    if model.constraints:
        clauses = clauses.joined(_rows_as_clauses(model.constraints, format_name))
    soft = clauses.weights[clauses.weights < math.inf]
    if (c := first_true(soft != np.floor(soft))) is not None:
        raise cannot_hold(format_name, f"the penalty {soft[c]}, which is not whole")
    return clauses.where(clauses.weights > 0)


def _rows_as_clauses(rows: Constraints, format_name: str) -> _Clauses:
    """A clause is a bound that only the lowest sum breaks, or only the highest."""

    def total(owners: Ints, values: Floats) -> Floats:
        return np.bincount(owners, values, rows.num_rows).astype(np.float64)

    row = rows.row_of_terms()
    firsts = rows.first_terms()
    slopes = np.add.reduceat(rows.coefficients * (2 * rows.labels - 1), firsts)
    firsts, slopes = firsts[slopes != 0], slopes[slopes != 0]
    owners, step = row[firsts], np.full(rows.num_rows, math.inf)
    np.minimum.at(step, owners, np.abs(slopes))
    low = total(row, rows.coefficients * (rows.labels == 0)) + total(owners, np.minimum(slopes, 0))
    high = low + total(owners, np.abs(slopes))
    never = (rows.lower > np.minimum(high, rows.upper)) | (rows.upper < low)
    parts = [_Clauses(np.zeros(never.sum(), np.int64), firsts[:0], rows.penalty[never])]
    for sign, shortfall in ((1, rows.lower - low), (-1, high - rows.upper)):
        if (r := first_true((shortfall > step) & ~never)) is not None:
            raise cannot_hold(format_name, f"constraint {r}, which is not a clause")
        literals = (rows.variables[firsts] + 1) * np.sign(sign * slopes).astype(np.int64)
        sizes = np.bincount(owners, minlength=rows.num_rows)
        parts.append(_Clauses(sizes, literals, rows.penalty).where((shortfall > 0) & ~never))
    return parts[0].joined(parts[1]).joined(parts[2])
