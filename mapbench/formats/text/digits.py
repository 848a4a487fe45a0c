"""Finding the numbers of a file whose meaning float64 would change."""

import math
from collections.abc import Callable, Iterable
from decimal import Decimal, InvalidOperation
from fractions import Fraction

import numpy as np

from mapbench.errors import ModelError
from mapbench.formats.text.source import quoted
from mapbench.model.arrays import Floats

SLACK = 1e-4
"""A cost may be rounded by this much, which no result's tolerance exceeds."""


def check_digits(
    tokens: Callable[[], Iterable[bytes]],
    values: Floats,
    slack: float = SLACK,
    is_spared: Callable[[Decimal], bool] = lambda number: False,
) -> None:
    """Refuses a token that is one of `values` or its negative, and has lost a digit worth more than `slack`.

    The tokens are only asked for if some value is large enough.
    """
    least = slack * 2**52
    if values.max(initial=0) < least and values.min(initial=0) > -least:
        return
    sizes = np.abs(values)
    for token, number in spellings(tokens, sizes[(sizes >= least) & (sizes < np.inf)]):
        if loses_digits(number, slack) and not is_spared(number):
            raise too_many_digits(token.decode())


def spellings(tokens: Callable[[], Iterable[bytes]], sizes: Floats) -> Iterable[tuple[bytes, Decimal]]:
    """The tokens whose size rounds to one of `sizes`, with their exact values."""
    wanted = set(np.unique(sizes).tolist())
    for token in tokens() if wanted else ():
        try:
            if abs(float(token)) in wanted:
                yield token, Decimal(token.decode())
        except (ValueError, InvalidOperation):
            continue


def loses_digits(number: Decimal, slack: float) -> bool:
    """A float that was printed to fewer digits than it has, as 1e23 is, loses none."""
    if not math.isfinite(rounded := float(number)):
        return False
    _, digits, power = number.as_tuple()
    zeros = len(digits) - len(bytes(digits).rstrip(b"\0"))
    error = abs(Fraction(rounded) - Fraction(number))
    return error > slack and error >= Fraction(10) ** (int(power) + zeros)


def too_many_digits(token: str) -> ModelError:
    return ModelError(
        f"{quoted(token)} has more digits than float64 holds; scale the costs down, or round them"
    )
