"""Checking that text holds only numbers, 64 characters at a time.

Each class of character is a stream of one bit a character. A shift steps to the next character, and
an addition's carry runs through a row of digits, as in the Parabix parsers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
Characters = NDArray[np.uint8]
_LINE_END = np.uint8(ord("\n"))


class Plain(NamedTuple):
    numbers: int
    in_range: bool
    """True if no exponent has three digits, so that every number is within float64's normal range."""


def one_a_line(text: bytes) -> Characters:
    """`text` with every blank as a line end, and more of those at both ends to fill whole words of bits."""
    given = np.frombuffer(text, np.uint8)
    characters = np.zeros((len(given) // 64 + 2) * 64, np.uint8)
    solid = given - np.uint8(ord("\t")) > 4
    solid &= given != ord(" ")
    # Exclusive or turns the zeros into line ends, and the rest back into what they were.
    np.multiply(given ^ _LINE_END, solid.view(np.uint8), out=characters[1 : len(given) + 1])
    characters ^= _LINE_END
    return characters


def plain_numbers(characters: Characters) -> Plain | None:
    """None unless each line of `one_a_line` is blank or a number with no plus sign in front.

    It may also be None for a row of 64 digits or more.
    """
    blank, point = _bits(characters == _LINE_END), _bits(characters == ord("."))
    digit = _bits(characters - np.uint8(ord("0")) < 10)
    if not (~digit).all():
        return None
    after_blank, after_digit, after_point = _next(blank), _next(digit), _next(point)
    faults = after_point & ~(digit | _next(point & after_digit))
    faults |= _past(after_point, digit) & point
    others, in_range = ~(blank | point | digit), True
    if others.any():
        minus, power = _bits(characters == ord("-")), _bits(characters | np.uint8(32) == ord("e"))
        sign, after_power = minus | _bits(characters == ord("+")), _next(power)
        exponent = after_power & ~sign | _next(after_power & sign)
        faults |= others & ~(sign | power) | power & ~(after_digit | after_point)
        faults |= sign & ~(after_power | minus & after_blank) | _next(sign) & ~(digit | point)
        faults |= exponent & ~digit | _past(exponent, digit) & ~blank
        in_range = not (_next(_next(exponent) & digit) & digit).any()
    return None if faults.any() else Plain(int(np.bitwise_count(after_blank & ~blank).sum()), in_range)


def _bits(mask: NDArray[np.bool_]) -> Bits:
    return np.packbits(mask, bitorder="little").view("<u8")


def _next(marks: Bits) -> Bits:
    moved = marks << np.uint64(1)
    moved[1:] |= marks[:-1] >> np.uint64(63)
    return moved


def _past(marks: Bits, digit: Bits) -> Bits:
    """Each mark moved past the digits that it stands on. No word is all digits, so no carry crosses one."""
    total = (marks & digit) + digit
    total[1:] += total[:-1] < digit[:-1]
    return (total | marks) & ~digit
