"""The last complete solution in a UAI result file that a program may still be writing."""

import re
from collections.abc import Iterator

import numpy as np

from mapbench.errors import FormatError
from mapbench.formats.text.source import quoted
from mapbench.model.arrays import Ints

_MARKER = re.compile(rb"^[ \t]*(?:MPE|MAP|-BEGIN-)(?!\S)", re.MULTILINE | re.IGNORECASE)
_NUMBER_LINES = re.compile(rb"(?:[-0-9 \t\r]*+(?:\n|\Z))*+")
_FIRST_WINDOW = 1 << 16


def has_header(text: bytes) -> bool:
    return _MARKER.search(text) is not None


def last_solution(text: bytes, variables: int, finished: bool) -> Ints | None:
    """Each solution is `n` and n labels. It follows `MPE`, `MAP`, `-BEGIN-` or another solution.

    Unless the program has `finished`, the end of the text may be cut short anywhere.
    """
    if not finished:
        text = text[: max(map(text.rfind, (b" ", b"\t", b"\n", b"\r"))) + 1]
    for block in _blocks_from_last(text):
        lines = _NUMBER_LINES.match(block)
        numbers = _integers(lines[0] if lines else b"")
        # The older form has the number of evidence samples in front.
        if numbers[:2].tolist() == [1, variables] and (variables != 1 or len(numbers) % 2):
            numbers = numbers[1:]
        complete, rest = divmod(len(numbers), variables + 1)
        if (wrong := numbers[:: variables + 1] != variables).any():
            count = numbers[:: variables + 1][wrong][0]
            raise FormatError(f"a solution must start with the number of variables, {variables}, not {count}")
        if finished and rest:
            raise FormatError(f"a solution needs {variables} labels, not {rest - 1}")
        if complete:
            return numbers[: len(numbers) - rest].reshape(complete, -1)[-1, 1:]
        if finished and (line := block.strip().partition(b"\n")[0])[:1].isdigit():
            raise FormatError(f"expected whole numbers, not {quoted(line)}")
    return None


def _blocks_from_last(text: bytes) -> Iterator[bytes]:
    """What follows each marker. The search starts at the end, since an anytime file only grows."""
    end, window = len(text), _FIRST_WINDOW
    while True:
        start = max(0, end - window)
        for marker in reversed(list(_MARKER.finditer(text, start, end))):
            yield text[marker.end() : end]
            end = marker.start()
        if start == 0:
            return
        window *= 4


def _integers(text: bytes) -> Ints:
    try:
        return np.array(text.split(), np.int64)
    except (ValueError, OverflowError):
        raise FormatError(f"expected whole numbers, not {quoted(text.strip())}") from None
