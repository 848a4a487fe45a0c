"""The names and costs that a CFN file's functions are made of."""

import math
import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from mapbench.formats.text.decimals import Decimals, parse_decimals
from mapbench.formats.text.scanner import Scanner
from mapbench.formats.text.source import quoted
from mapbench.model.arrays import first_true

OPEN, CLOSE = "{[", "}]"
A_COST = "a cost within float64's range, or inf to forbid"
_INDEX = re.compile(r"([xv]?)([0-9]{1,10})")


class Names(NamedTuple):
    """Variables, or one variable's states: each has an index, and may have a name."""

    size: int
    index_of: dict[str, int]

    def listed(self) -> Sequence[Hashable]:
        name_of = {index: name for name, index in self.index_of.items()}
        return [name_of.get(index, index) for index in range(self.size)] if name_of else range(self.size)

    def take(self, scanner: Scanner, what: str) -> int:
        if (found := self.find(word := scanner.word)) < 0:
            if word not in self.index_of:
                raise scanner.expected(f"the name or index of {what}")
            raise scanner.error(f"{quoted(word)} is both a name and another index; start names with a letter")
        scanner.advance()
        return found

    def find(self, word: str) -> int:
        """-1 for a word that is neither a name nor an index, or is both with two meanings."""
        named, match = self.index_of.get(word, -1), _INDEX.fullmatch(word)
        if not match or (index := int(match[2])) >= self.size:
            return named
        if match[1]:  # toulbar2 calls what has no name x0, x1, ... or v0, v1, ...
            is_made_up = named < 0 and len(self.index_of) < self.size and index not in self.index_of.values()
            return index if is_made_up else named
        return index if named in (-1, index) else -1


def take_cost(scanner: Scanner, sign: int = 1) -> float:
    parsed = parse_decimals(scanner.word.encode())
    if not parsed.complete or len(parsed.values) != 1 or first_invalid(parsed, sign) is not None:
        raise scanner.expected(A_COST)
    scanner.advance()
    cost = float(parsed.values[0])
    return math.inf if math.isinf(cost) else sign * cost + 0.0


def first_invalid(parsed: Decimals, sign: int) -> int | None:
    """`inf` forbids in either sense, and so does `-inf` in a maximisation."""
    lost = next((i for i, log in parsed.extremes.items() if log > 0 or not parsed.values[i]), None)
    return first_true(parsed.values == -np.inf) if lost is None and sign > 0 else lost
