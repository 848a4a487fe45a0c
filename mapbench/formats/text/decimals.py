"""From decimal text to float64, in bulk and correctly rounded."""

import decimal
import functools
import math
import re
import sys
from io import BytesIO
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mapbench.formats.text.syntax import Characters, one_a_line, plain_numbers
from mapbench.model.arrays import Floats

# From this size the array checks repay their fixed cost, and from the next scipy repays its import.
ARRAY_CHECK_BYTES = 1 << 12
FAST_PARSER_BYTES = 4_000_000

_ONE_A_LINE = bytes.maketrans(b" \t\r\v\fEINFTY", b"\n\n\n\n\neinfty")
_NOT_A_NUMBER = re.compile(rb"\n(?![-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)\n)[^\n]")
_NEWLINE = ord("\n")


class Decimals(NamedTuple):
    values: Floats
    extremes: dict[int, float]
    """ln|x| by index, for each x that is too large or too small for float64's normal range."""
    complete: bool
    """False if the values stop before a token that is not a number."""


def parse_decimals(text: bytes) -> Decimals:
    """The numbers between white space. `inf` is one, and `nan` is not."""
    if len(text) >= ARRAY_CHECK_BYTES:
        if len(text) >= FAST_PARSER_BYTES:
            _keep_freed_memory()
        characters = one_a_line(text)
        if plain := plain_numbers(
            _without_infinities(characters) if b"f" in text or b"F" in text else characters
        ):
            values = _parse_checked(characters, plain.numbers)
            return Decimals(
                values, {} if plain.in_range else _extremes(characters.tobytes().lower(), values), True
            )
    lines = b"\n%b\n" % text.translate(_ONE_A_LINE)
    if fault := _NOT_A_NUMBER.search(lines):
        lines = lines[: fault.start() + 1]
    values = np.empty(0) if lines.isspace() else np.fromstring(lines, sep=" ")
    return Decimals(values, _extremes(lines, values), fault is None)


@functools.cache
def _keep_freed_memory() -> None:
    """glibc keeps up to twice the largest block ever freed. With less, every block faults in new pages."""
    np.empty(31 << 20, np.uint8)


def _without_infinities(characters: Characters) -> Characters:
    # The stand-in is a number only when it stands alone.
    return one_a_line(characters.tobytes().lower().replace(b"-inf\n", b"inf\n").replace(b"inf\n", b"-0.e0\n"))


def _parse_checked(lines: Characters, count: int) -> Floats:
    """Matrix Market's reader is scipy's way in to fast_float, on every core.

    It ignores whatever follows a number on its line, so the text must have been checked.
    """
    if count == 0:
        return np.empty(0)
    if len(lines) < FAST_PARSER_BYTES // (32 if "scipy.io" in sys.modules else 1):
        return np.fromstring(lines.tobytes(), sep=" ")
    from scipy.io import mmread

    return mmread(BytesIO(b"%%%%MatrixMarket matrix array real general\n%d 1" % count + lines.data)).ravel()


def _extremes(lines: bytes, values: Floats) -> dict[int, float]:
    if b"e" not in lines and len(lines) < 300:
        return {}
    sizes = np.abs(values)
    suspect = sizes == np.inf
    if b"e" in lines or b"0" * 300 in lines:
        suspect |= sizes < sys.float_info.min
    if not suspect.any():
        return {}
    # A true 0 or inf has no digit from 1 to 9, which leaves few tokens to look at one by one.
    characters = np.frombuffer(lines, np.uint8)
    blank = characters == _NEWLINE
    starts = np.flatnonzero(blank[:-1] > blank[1:]) + 1
    suspect &= np.logical_or.reduceat(characters - np.uint8(ord("1")) < 9, starts)
    logs = {}
    for index in np.flatnonzero(suspect).tolist():
        mantissa, _, power = lines[starts[index] : lines.index(b"\n", starts[index])].partition(b"e")
        if number := decimal.Decimal(mantissa.decode()):
            leading = float(f"{number:e}".partition("e")[0])
            log = math.log(abs(leading)) + (number.adjusted() + float(power or 0)) * math.log(10)
            # Kept finite, so that the model refuses it as too large and does not take it as forbidden.
            logs[index] = max(log, -sys.float_info.max)
    return logs


def invalid_potentials(values: Floats, extremes: dict[int, float]) -> NDArray[np.bool_]:
    """Which values are negative or infinite as written."""
    invalid = (values < 0) | (values == np.inf)
    if extremes:
        invalid[list(extremes)] = np.signbit(values[list(extremes)])
    return invalid


def to_costs(potentials: Floats, extremes: dict[int, float]) -> None:
    """Replace each potential by -ln of it."""
    with np.errstate(divide="ignore"):
        np.log(potentials, out=potentials)
    if extremes:
        potentials[list(extremes)] = list(extremes.values())
    np.subtract(0.0, potentials, out=potentials)
