"""From numbers to the shortest text that reads back exactly, in bulk."""

import re
from collections.abc import Iterator
from decimal import Decimal
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mapbench.model.arrays import Floats, Ints

BLOCK_NUMBERS = 1 << 20
# From this many numbers scipy repays its import.
FAST_PRINTER_NUMBERS = 1 << 17
_EXPONENT_FORM = re.compile(rb"(?<![0-9.])[0-9.]++[eE][-+]?[0-9]+")


def rows(values: NDArray[Any], row_start: Ints) -> Iterator[bytes]:
    """A line for each `values[row_start[i] : row_start[i + 1]]`. Whole numbers have no point."""
    fast = len(values) >= FAST_PRINTER_NUMBERS
    for first in range(0, len(values), BLOCK_NUMBERS):
        block = values[first : first + BLOCK_NUMBERS]
        text = _mixed_lines(block, fast) if block.dtype.kind == "f" else _lines(block, fast)
        ends = np.flatnonzero(text == ord("\n"))
        text[ends] = ord(" ")
        low, high = np.searchsorted(row_start, [first, first + len(block)], side="right")
        text[ends[row_start[low:high] - first - 1]] = ord("\n")
        yield text.tobytes()


def equal_rows(table: NDArray[Any]) -> Iterator[bytes]:
    """A line for each row of a matrix."""
    return rows(table.ravel(), np.arange(len(table) + 1) * table.shape[1])


def counted_rows(values: NDArray[Any], row_start: Ints, *, count_apart: bool = False) -> Iterator[bytes]:
    """As `rows`, with each row's length in front of it, or on the line above it."""
    counted = np.insert(values, row_start[:-1], np.diff(row_start))
    starts = row_start + np.arange(len(row_start))
    return rows(counted, np.stack([starts, starts + 1], axis=1).ravel()[:-1] if count_apart else starts)


def without_exponents(numbers: bytes) -> bytes:
    if b"e" not in numbers and b"E" not in numbers:
        return numbers
    return _EXPONENT_FORM.sub(lambda match: format(Decimal(match[0].decode()), "f").encode(), numbers)


def words(values: NDArray[Any]) -> NDArray[np.bytes_]:
    """Each number's text. Where few are distinct, each of those is printed once."""
    if len(values) > 1024 and len(np.unique(values[:1024])) < 64:
        distinct, inverse = np.unique(values, return_inverse=True)
        return _words(distinct)[inverse]
    return _words(values)


def _words(values: NDArray[Any]) -> NDArray[np.bytes_]:
    blocks = (np.array(text.split(), np.bytes_) for text in rows(values, np.array([0, len(values)])))
    return np.concatenate([np.empty(0, "S1"), *blocks])


def lines(*fields: bytes | NDArray[Any]) -> Iterator[bytes]:
    """A line for each item of the arrays, which hold text or numbers. Plain bytes are on every line."""
    count = next(len(field) for field in fields if not isinstance(field, bytes))
    for first in range(0, count, BLOCK_NUMBERS):
        size, columns = min(BLOCK_NUMBERS, count - first), []
        for field in (*fields, b"\n"):
            part = np.full(size, field) if isinstance(field, bytes) else field[first : first + size]
            columns.append((part if part.dtype.kind == "S" else words(part)).view(np.uint8).reshape(size, -1))
        # Zeros pad each text to its array's width.
        yield np.hstack(columns).tobytes().translate(None, b"\0")


def _mixed_lines(values: Floats, fast: bool) -> NDArray[np.uint8]:
    whole = (values == np.floor(values)) & (np.abs(values) < 2.0**63)
    integers, others = _lines(values[whole].astype(np.int64), fast), _lines(values[~whole], fast)
    if len(others) == 0:
        return integers
    lengths = np.empty(len(values), np.int64)
    lengths[whole] = np.diff(np.flatnonzero(integers == ord("\n")), prepend=-1)
    lengths[~whole] = np.diff(np.flatnonzero(others == ord("\n")), prepend=-1)
    from_integers = np.repeat(whole, lengths)
    text = np.empty(len(from_integers), np.uint8)
    text[from_integers], text[~from_integers] = integers, others
    return text


def _lines(values: NDArray[Any], fast: bool) -> NDArray[np.uint8]:
    if fast and len(values):
        # Matrix Market's writer is scipy's way in to compiled shortest-digit printing, on every core.
        from scipy.io import mmwrite

        matrix = BytesIO()
        mmwrite(matrix, values.reshape(-1, 1), symmetry="general")
        text = matrix.getvalue().partition(b"\n%d 1\n" % len(values))[2]
        text = text.replace(b"Infinity", b"inf") if b"I" in text else text
    else:
        text = b"%r\n" * len(values) % tuple(values.tolist())
    return np.frombuffer(bytearray(text), np.uint8)
