"""The checker's arithmetic: whole numbers of a small unit, in arrays that never round."""

import math
from typing import Any

import numpy as np

from mapbench.model.arrays import Floats, Ints

Table = Any
"""An array of whole numbers of units, or +inf for a forbidden entry."""

_ROOM = 50
"""Bits. Any eight numbers of this size sum exactly in a float64."""


class InvalidProof(Exception):
    pass


class OutOfRoom(Exception):
    """A number has outgrown `QuickUnits`."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise InvalidProof(fault)


def indices(values: Any, below: int | Ints = 1 << 62, axes: int = 1) -> Ints:
    """A field of a step, as an array of indices. With two axes it has a row for each item."""
    array = np.asarray(values)
    if array.size == 0:
        return np.zeros((0, 2)[:axes], np.int64)
    require(array.dtype.kind in "iu" and array.ndim == axes, "indices must be whole, and of the right shape")
    require(((array >= 0) & (array < below)).all(), "an index is out of range")
    return array.astype(np.int64)


def numbers(values: Any, count: int) -> Floats:
    """A field of a step, as `count` floats."""
    array = np.asarray(values, np.float64)
    require(array.shape == (count,), f"a step needs {count} numbers where it has {array.size}")
    require(np.isfinite(array).all(), "multipliers must be finite numbers")
    return array


def runs(starts: Any, length: int) -> Ints:
    """From where each run of a flat field starts, and the last one ends: the run of each item."""
    starts = indices(starts, length + 1)
    require(starts[0] == 0 and starts[-1] == length, "starts must run from 0 to the length")
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


class _Forbidden(float):
    """+inf, to which even an integer too large for a float can be added."""

    def __add__(self, _: float) -> "_Forbidden":
        return self

    __radd__ = __sub__ = __add__


FORBIDDEN: Any = _Forbidden("inf")


class Units:
    """Units of 2^-bits, in Python's integers, which have no limit."""

    def __init__(self, bits: int) -> None:
        self.bits = bits

    @staticmethod
    def holding(smallest: float) -> "Units":
        """Exact for every float of at least this size, with bits to spare for multipliers."""
        return Units(53 + 16 - min(0, math.frexp(smallest)[1]))

    def of(self, values: Floats) -> Table:
        """Rounded down to a whole unit."""
        is_forbidden = values == np.inf
        fraction, exponent = np.frexp(np.where(is_forbidden, 0.0, values))
        digits, shift = (fraction * 2.0**53).astype(np.int64).astype(object), exponent + (self.bits - 53)
        table = digits << np.maximum(shift, 0).astype(object) >> np.maximum(-shift, 0).astype(object)
        return np.where(is_forbidden, np.array(FORBIDDEN, object), table)

    def within(self, table: Table, times: int = 1) -> Table:
        """`table` in this type. `times` as much then counts as one of the eight terms of a sum."""
        return np.asarray(table, object)

    def integers(self, table: Table) -> Table:
        """In Python's integers."""
        return table

    def total(self, table: Table) -> int:
        return table.sum()

    def added(self, table: Table, places: Ints, values: Table) -> Table:
        """A copy of the flat `table`, with each of `values` added at its place."""
        table = table.copy()
        np.add.at(table, places, values)
        return table


class QuickUnits(Units):
    """The same integers held in float64, which is exact while they are small. Else it raises `OutOfRoom`."""

    @staticmethod
    def reaching(largest: float) -> "QuickUnits":
        bits = min(_ROOM - math.frexp(largest)[1], 1000)
        if bits < 0:
            raise OutOfRoom
        return QuickUnits(bits)

    def of(self, values: Floats) -> Table:
        if _sizes(values).max(initial=0) >= 2.0 ** (_ROOM - self.bits):
            raise OutOfRoom
        return np.floor(values * 2.0**self.bits)

    def within(self, table: Table, times: int = 1) -> Table:
        if _sizes(table).max(initial=0) > 2**_ROOM // times:
            raise OutOfRoom
        return np.asarray(table, np.float64)

    def integers(self, table: Table) -> Table:
        is_forbidden = table == np.inf
        finite = np.where(is_forbidden, 0, table).astype(np.int64).astype(object)
        return np.where(is_forbidden, np.array(FORBIDDEN, object), finite)

    def total(self, table: Table) -> int:
        if table.max(initial=0) == np.inf:
            return FORBIDDEN
        whole = table.astype(np.int64)
        return (int((whole >> 26).sum()) << 26) + int((whole & (1 << 26) - 1).sum())

    def added(self, table: Table, places: Ints, values: Table) -> Table:
        self.within(np.bincount(places, np.where(values < np.inf, abs(values), 0)))
        return self.within(table + np.bincount(places, values, len(table)))


def _sizes(table: Table) -> Table:
    """Of its lowest and highest finite entries, or 0."""
    highest = np.max(table, initial=0)
    if highest == math.inf:
        highest = np.where(table < math.inf, table, 0).max()
    return np.array([-np.min(table, initial=0), highest], object)
