"""A file being read."""

import codecs
import itertools
import os
import stat
from collections.abc import Iterator
from io import BytesIO
from typing import IO

from mapbench.errors import FormatError
from mapbench.formats import limits
from mapbench.formats.text import compression
from mapbench.formats.text.paths import FilePath, as_path, errors_naming

CHUNK_BYTES = 4 << 20
# More than this is kept from an archive only once all of it is known to be within the limit.
TRUSTED_BYTES = 128 << 20


class Source:
    """Can be read again, so that an error can go back for its line: a pipe's bytes are held for that.

    An archive is unpacked only as far as a reader asks.
    """

    def __init__(self, path: FilePath) -> None:
        self.path = path
        self._suffix = as_path(path).suffix.lower()
        self.is_packed = self._suffix in compression.SUFFIXES
        with errors_naming(path), open(path, "rb") as file:
            status = os.fstat(file.fileno())
            compression.check_size(status.st_size)
            is_file = stat.S_ISREG(status.st_mode)
            self._held = None if is_file else b"".join(compression.chunks_of(file, CHUNK_BYTES))
        self.stored_bytes = status.st_size if self._held is None else len(self._held)

    def _stored(self) -> IO[bytes]:
        return open(self.path, "rb") if self._held is None else BytesIO(self._held)

    def unpacked(self) -> Iterator[bytes]:
        with errors_naming(self.path), self._stored() as stored:
            stored.seek(0)  # on some systems, every opening of /dev/stdin shares one position
            if self.is_packed:
                yield from compression.unpacked_chunks(stored, self._suffix, CHUNK_BYTES)
            else:
                yield from compression.chunks_of(stored, CHUNK_BYTES)

    def chunks(self) -> Iterator[bytes]:
        """The unpacked text, less a byte-order mark."""
        chunks, blank = self.unpacked(), 0
        first = next(chunks, b"")
        if b"\0" in first:
            raise self.error(
                1 + count_line_ends(first[: first.index(b"\0")]),
                "this is not UTF-8 text; save it so, or give a compressed file its suffix",
            )
        for chunk in itertools.chain([first.removeprefix(codecs.BOM_UTF8)], chunks):
            blank = blank + len(chunk) if chunk.isspace() else 0
            if blank > limits.MAX_BLANK_BYTES:
                cause = f"it has more than the limit of {limits.MAX_BLANK_BYTES:,} blanks in a row"
                raise FormatError(f"{self.path}: {cause}")
            yield chunk

    def binary(self, magic: bytes) -> IO[bytes]:
        """The unpacked bytes, to seek in. An archive is left packed if it starts wrongly."""
        if not self.is_packed:
            return self._stored()
        chunks = self.unpacked()
        kept = [next(chunks, b"")]
        if not kept[0].startswith(magic):
            return BytesIO(kept[0])
        kept += itertools.islice(chunks, TRUSTED_BYTES // CHUNK_BYTES)
        return BytesIO(b"".join(self.unpacked() if sum(1 for _ in chunks) else kept))

    def most(self, a_byte: int = limits.FACTORS_A_PACKED_BYTE) -> int:
        """How many things it may hold. Only a file that repeats itself without end packs more tightly."""
        return limits.FREE_COUNT + a_byte * self.stored_bytes

    def check_count(self, count: int, what: str, a_byte: int = limits.FACTORS_A_PACKED_BYTE) -> None:
        if self.is_packed and count > (most := self.most(a_byte)):
            cause = (
                f"more than the limit of {most:,} {what} for a compressed file of its size; unpack it first"
            )
            raise FormatError(f"{self.path}: it holds {cause}")

    def error(self, line: int, cause: str) -> FormatError:
        return FormatError(f"{self.path}, line {line}: {cause}")


def count_line_ends(text: bytes) -> int:
    return text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")


def quoted(token: bytes | str) -> str:
    """A token as messages show it: short, and on one line."""
    text = token if isinstance(token, str) else token.decode(errors="replace")
    return repr(text if len(text) <= 40 else text[:40] + "...")


def unexpected(wanted: str, token: bytes | str) -> str:
    """The cause of an error at `token`, which is empty at the end of the file."""
    return f"expected {wanted}, " + (f"not {quoted(token)}" if token else "but the file ends")
