"""A file as one stream of numbers, parsed a block at a time."""

import itertools
import re
from collections import deque
from collections.abc import Iterator

import numpy as np

from mapbench.errors import FormatError
from mapbench.formats.text.decimals import Decimals, parse_decimals
from mapbench.formats.text.source import Source, count_line_ends, quoted, unexpected
from mapbench.model.arrays import Floats, Ints, first_true

_SPACED_COMMENT = re.compile(rb"#(?<!\S#)[^\r\n]*")
_TOKEN = re.compile(rb"\S+")
_LONGEST_TOKEN = 1 << 16


class Numbers:
    """A position counts tokens from the start of the file. Lines are only counted for an error."""

    def __init__(self, source: Source, comment: re.Pattern[bytes] = _SPACED_COMMENT) -> None:
        self.source, self._comment = source, comment
        self.position = 0
        self.extremes: dict[int, float] = {}
        """ln|x| by position, for each x in the latest numbers that float64 cannot hold."""
        self._blocks = self.blocks()
        self._buffer = np.empty(0)
        self._stuck = False

    def parse(self, block: bytes) -> Decimals:
        """Called once for each block, in order. A format with keywords turns them into numbers here."""
        return parse_decimals(block)

    def first_word(self) -> bytes:
        """The keyword or name that opens the file."""
        for block in self._blocks:
            if not block.isspace() and (word := _TOKEN.search(block)):
                self._blocks = itertools.chain([block[word.end() :]], self._blocks)
                self.position = 1
                return word[0]
        return b""

    def pass_last(self, marker: re.Pattern[bytes]) -> None:
        """Move on past the last token that matches, if there is one."""
        passed, found = 0, None
        for index, block in enumerate(self.blocks()):
            if last := deque(marker.finditer(block), maxlen=1):
                found = index, last[0].end(), passed + len(token_starts(block[: last[0].end()]))
            passed += len(token_starts(block))
        if found:
            index, end, self.position = found
            blocks = itertools.islice(self.blocks(), index, None)
            self._blocks = itertools.chain([next(blocks)[end:]], blocks)

    def tokens(self) -> Iterator[bytes]:
        """Each token as written, with few repeats and in no order."""
        return (token for block in self.blocks() for token in set(block.split()))

    def written(self, positions: Ints) -> list[bytes]:
        """The tokens at these rising positions."""
        found: list[bytes] = []
        passed, blocks = 0, self.blocks()
        while len(found) < len(positions):
            tokens = next(blocks).split()
            end = np.searchsorted(positions, passed + len(tokens))
            found += map(tokens.__getitem__, (positions[len(found) : end] - passed).tolist())
            passed += len(tokens)
        return found

    def underflow(self, values: Floats, first: int) -> int | None:
        """The position of a number that is too small to tell from 0, among the latest, from `first`."""
        return next(
            (at for at in self.extremes if 0 <= at - first < len(values) and not values[at - first]), None
        )

    def opening(self, count: int) -> list[bytes]:
        """The file's first tokens, as written. Those past its end are empty."""
        tokens = (token[0] for block in self.blocks() for token in _TOKEN.finditer(block))
        return [next(tokens, b"") for _ in range(count)]

    def ahead(self, count: int) -> Floats:
        """At least the next `count` numbers, or all that there are. Does not move on."""
        parts, held = [self._buffer], len(self._buffer)
        while held < count and not self._stuck and (block := next(self._blocks, None)) is not None:
            values, extremes, complete = self.parse(block)
            if held == 0:
                self.extremes.clear()
            self.extremes |= {self.position + held + index: log for index, log in extremes.items()}
            self._stuck = not complete
            parts.append(values)
            held += len(values)
        if len(parts) > 1:
            self._buffer = parts[-1] if len(parts[-1]) == held else np.concatenate(parts)
        return self._buffer

    def take(self, count: int, what: str) -> Floats:
        values = self.ahead(count)
        if len(values) < count:
            raise self.expected(self.position + len(values), what)
        self._buffer = values[count:]
        self.position += count
        return values[:count]

    def rest(self, most: int, what: str) -> Floats:
        """All the numbers left, which are within a limit of `most`."""
        if (count := len(self.ahead(most + 1))) > most:
            raise self.error(
                self.position + most, f"this is past the limit of {most:,} numbers for this file"
            )
        return self.take(count + self._stuck, what)

    def integers(self, count: int, what: str, low: int, high: int) -> Ints:
        values = self.take(count, what)
        self.check_integers(values, range(self.position - count, self.position), what, low, high)
        return values.astype(np.int64)

    def integer(self, what: str, low: int, high: int) -> int:
        return int(self.integers(1, what, low, high)[0])

    def check_integers(
        self, values: Floats, positions: Ints | range, what: str, low: int, high: Ints | int
    ) -> None:
        if (i := first_true((values < low) | (values > high) | (values != np.floor(values)))) is not None:
            highest = np.broadcast_to(high, values.shape)[i]
            raise self.expected(positions[i], f"{what} from {low} to {highest:,}")

    def finish(self, after: str) -> None:
        if len(self.ahead(1)) or self._stuck:
            raise self.expected(self.position, f"the end of the file after {after}")

    def expected(self, position: int, what: str) -> FormatError:
        line, token = self.locate(position)
        if re.fullmatch(rb"[-+]?\d+,\d+([eE][-+]?\d+)?", token):
            return self.source.error(line, f"{quoted(token)} has a comma; write decimals with a point")
        return self.source.error(line, unexpected(what, token))

    def error(self, position: int, cause: str) -> FormatError:
        return self.source.error(self.locate(position)[0], cause)

    def locate(self, position: int) -> tuple[int, bytes]:
        """A token's line and text. Past the end: the last line that has a token, and no text."""
        line = last_line = 1
        for block in self.blocks():
            starts = token_starts(block)
            if position < len(starts):
                start = starts[position]
                return line + count_line_ends(block[:start]), block[start:].split(None, 1)[0]
            if len(starts):
                last_line = line + count_line_ends(block[: starts[-1]])
            position -= len(starts)
            line += count_line_ends(block)
        return last_line, b""

    def blocks(self) -> Iterator[bytes]:
        """The text without comments, cut between tokens."""
        rest = b""
        for chunk in self.source.chunks():
            text, rest = rest + chunk, b""
            if b"#" in text:
                last_line = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
                rest = b"#" if self._comment.search(text, last_line) else b""
                text = self._comment.sub(b" ", text)
            if text.endswith(b"\r"):  # perhaps half of a line end
                text, rest = text[:-1], b"\r"
            elif text and not text[-1:].isspace():
                rest = text[-_LONGEST_TOKEN:].rsplit(None, 1)[-1]
                if len(rest) == _LONGEST_TOKEN:
                    raise FormatError(f"{self.source.path}: {quoted(rest)} is too long to be a number")
                text = text[: -len(rest)]
            yield text
        yield b"" if rest == b"#" else rest


def token_starts(block: bytes) -> Ints:
    characters = np.frombuffer(b" " + block, np.uint8)
    blank = (characters == ord(" ")) | (characters - np.uint8(ord("\t")) < 5)
    return np.flatnonzero(blank[:-1] > blank[1:])


def line_ends(block: bytes) -> Ints:
    characters = np.frombuffer(block, np.uint8)
    return np.flatnonzero((characters == ord("\n")) | (characters == ord("\r")))
