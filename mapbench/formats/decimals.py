"""From decimal text to float64, in bulk and correctly rounded."""

import decimal
import math
import re
import sys
from io import BytesIO
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mapbench.model.arrays import Floats

# From this size the array checks repay their fixed cost, and from the next scipy repays its import.
ARRAY_CHECK_BYTES = 1 << 11
FAST_PARSER_BYTES = 1 << 22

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
    lines = b"\n%b\n" % text.translate(_ONE_A_LINE)
    plain = len(lines) >= ARRAY_CHECK_BYTES and _all_plain(lines)
    fault = None if plain else _NOT_A_NUMBER.search(lines)
    if fault:
        lines = lines[: fault.start() + 1]
    if lines.isspace():
        values = np.empty(0)
    elif plain and len(lines) >= FAST_PARSER_BYTES:
        values = _parse_as_matrix(lines)
    else:
        values = np.fromstring(lines, sep=" ")
    return Decimals(values, _extremes(lines, values), fault is None)


def _all_plain(lines: bytes) -> bool:
    """Whether every line is blank or a number with no plus sign in front. A quick `_NOT_A_NUMBER`."""
    if b"i" in lines:
        # The stand-in is a number only when it stands alone.
        lines = lines.replace(b"-inf\n", b"-0.e0\n").replace(b"inf\n", b"-0.e0\n")
    skeleton = np.frombuffer(lines.translate(None, b"0123456789+-"), np.uint8)
    points, powers = skeleton == ord("."), skeleton == ord("e")
    if not (points | powers | (skeleton == _NEWLINE)).all():
        return False
    if (points[:-1] & points[1:]).any() or (powers[:-1] & (points[1:] | powers[1:])).any():
        return False

    characters = np.frombuffer(lines, np.uint8)
    before, here, after = slice(None, -2), slice(1, -1), slice(2, None)
    digit, point = characters - np.uint8(ord("0")) < 10, characters == ord(".")
    if (point[here] & ~(digit[before] | digit[after])).any():
        return False
    if not (powers.any() or b"-" in lines or b"+" in lines):
        return True
    power, minus = characters == ord("e"), characters == ord("-")
    sign, mantissa = minus | (characters == ord("+")), digit | point
    leading_minus = minus[here] & (characters[before] == _NEWLINE)
    bad_sign = sign[here] & ~((power[before] | leading_minus) & mantissa[after])
    bad_power = power[here] & ~(mantissa[before] & (digit[after] | sign[after]))
    return not (bad_sign.any() or bad_power.any())


def _parse_as_matrix(lines: bytes) -> Floats:
    """Matrix Market's reader is scipy's way in to fast_float, on every core.

    It ignores whatever follows a number on its line, so the text must have been checked.
    """
    from scipy.io import mmread

    blank = np.frombuffer(lines, np.uint8) == _NEWLINE
    count = np.count_nonzero(blank[:-1] > blank[1:])
    return mmread(BytesIO(b"%%%%MatrixMarket matrix array real general\n%d 1%b" % (count, lines))).ravel()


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
