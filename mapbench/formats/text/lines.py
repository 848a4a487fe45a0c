"""Numbers in files that go by lines, as DIMACS's do: `c` comments, a `p` line, and perhaps a `%` to end."""

import re
from collections.abc import Iterator

from mapbench.errors import FormatError
from mapbench.formats import limits
from mapbench.formats.text.numbers import Numbers
from mapbench.formats.text.source import Source, count_line_ends, quoted, unexpected

_COMMENT = re.compile(rb"[cC#](?<!\S.)[^\r\n]*")
_OPENING = re.compile(rb"(?:\s++|[cC#][^\r\n]*+)*+([pP][ \t][^\r\n#]*+)?")
_END = re.compile(rb"%(?<!\S%)[ \t]*+(?![^\r\n])")


class Lines(Numbers):
    """Positions leave the `p` line out."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.header: list[bytes] = []
        """The words of the `p` line, in lower case."""
        self.header_line = 1
        for block in self._whole_lines():
            opening = _OPENING.match(block)
            assert opening
            self.header_line += count_line_ends(block[: opening.end()])
            if opening[1] or opening.end() < len(block):
                self.header = (opening[1] or b"").lower().split()
                break

    def bad_header(self, wanted: str) -> FormatError:
        line, found = (self.header_line, b" ".join(self.header)) if self.header else self.locate(0)
        return self.source.error(line, unexpected(wanted, found))

    def header_count(self, index: int, what: str, most: int) -> int:
        word = self.header[index]
        if not (word.isdigit() and len(word) < 20 and int(word) <= most):
            raise self.source.error(self.header_line, unexpected(f"{what} from 0 to {most:,}", word))
        return int(word)

    def blocks(self) -> Iterator[bytes]:
        is_opening = True
        for block in self._whole_lines():
            if is_opening and (opening := _OPENING.match(block)):
                is_opening = not opening[1] and opening.end() == len(block)
                end = opening.end()
                block = b"\n" * count_line_ends(block[:end]) + block[end:]
            if any(mark in block for mark in b"cC#"):
                block = _COMMENT.sub(b" ", block)
            if b"%" in block and (last := _END.search(block)):
                yield block[: last.start()]
                return
            yield block

    def _whole_lines(self) -> Iterator[bytes]:
        rest = b""
        for chunk in self.source.chunks():
            text = rest + chunk
            # A last \r may be half of a line end.
            end = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
            if len(rest := text[end:]) > limits.MAX_LINE_BYTES:
                cause = f"runs on for more than the limit of {limits.MAX_LINE_BYTES:,} bytes"
                raise FormatError(f"{self.source.path}: the line {quoted(rest[:41])} {cause}")
            yield text[:end]
        yield rest
