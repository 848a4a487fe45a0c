"""A 0-1 linear program as CPLEX's LP text or as free MPS, a block of lines at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mapbench.formats.text.printing import lines, words
from mapbench.model.arrays import Floats

Words = NDArray[np.bytes_]
BATCH_TERMS = 1 << 18


class Program(NamedTuple):
    """Minimise `costs @ x` over x >= 0. Every row and every column of the matrix has a term."""

    comment: str
    column_names: Words
    costs: Floats
    upper: Floats
    """The first columns are whole numbers up to these bounds, each 0 or 1."""
    matrix: Any
    """A sparse array of scipy's."""
    right_side: Floats
    equalities: int
    """So many rows hold with equality; the rest are at most their right side."""


def lp_text(program: Program) -> Iterator[bytes]:
    """One term a line, since some readers limit a line's length."""
    names, matrix = program.column_names, program.matrix.tocsr()
    yield from _comment(program, "\\")
    yield b"Minimize\n energy:\n"
    yield from lines(_signs(program.costs), np.abs(program.costs), b" ", names)
    yield b"Subject To\n"
    for rows in _batches(matrix.indptr):
        part, numbers = matrix[rows], np.arange(rows.start, rows.stop)
        senses = np.where(numbers < program.equalities, b" = ", b" <= ")
        heads = _placed(np.strings.add(_row_names(numbers), b":"), part.indptr[:-1], part.nnz)
        tails = _placed(
            np.strings.add(senses, words(program.right_side[rows])), part.indptr[1:] - 1, part.nnz
        )
        yield from lines(heads, _signs(part.data), np.abs(part.data), b" ", names[part.indices], tails)
    whole = names[: len(program.upper)]
    yield b"Bounds\n"
    yield from lines(b" 0 <= ", whole, b" <= ", program.upper)
    yield b"Generals\n"
    yield from lines(b" ", whole)
    yield b"End\n"


def mps_text(program: Program) -> Iterator[bytes]:
    from scipy import sparse

    numbers, whole = np.arange(len(program.right_side)), len(program.upper)
    row_names = np.concatenate([[b" energy"], _row_names(numbers)])
    matrix = sparse.vstack([sparse.csc_array(program.costs[None]), program.matrix], format="csc")
    yield from _comment(program, "*")
    yield b"NAME model FREE\nROWS\n N energy\n"
    yield from lines(np.where(numbers < program.equalities, b" E", b" L"), row_names[1:])
    yield b"COLUMNS\n begin 'MARKER' 'INTORG'\n"
    yield from _columns(matrix[:, :whole], program.column_names[:whole], row_names)
    yield b" end 'MARKER' 'INTEND'\n"
    yield from _columns(matrix[:, whole:], program.column_names[whole:], row_names)
    yield b"RHS\n"
    given = np.flatnonzero(program.right_side)
    yield from lines(b" rhs", row_names[1 + given], b" ", program.right_side[given])
    yield b"BOUNDS\n"
    kinds = np.where(program.upper > 0, b" UP bound ", b" FX bound ")
    yield from lines(kinds, program.column_names[:whole], b" ", program.upper)
    yield b"ENDATA\n"


def _columns(matrix: Any, names: Words, row_names: Words) -> Iterator[bytes]:
    for columns in _batches(matrix.indptr):
        part = matrix[:, columns]
        owners = np.repeat(names[columns], np.diff(part.indptr))
        yield from lines(b" ", owners, row_names[part.indices], b" ", part.data)


def _batches(starts: NDArray[Any]) -> Iterator[slice]:
    """Runs of rows or columns with about `BATCH_TERMS` terms."""
    cuts = np.unique(
        [*np.searchsorted(starts, np.arange(0, starts[-1], BATCH_TERMS)), len(starts) - 1]
    ).tolist()
    return map(slice, cuts, cuts[1:])


def _comment(program: Program, mark: str) -> Iterator[bytes]:
    return (f"{mark} {line}\n".encode() for line in program.comment.splitlines())


def _row_names(numbers: NDArray[Any]) -> Words:
    return np.strings.add(b" r", words(numbers))


def _signs(values: Floats) -> Words:
    return np.where(values < 0, b" - ", b" + ")


def _placed(texts: Words, places: NDArray[Any], length: int) -> Words:
    placed = np.zeros(length, texts.dtype)
    placed[places] = texts
    return placed
