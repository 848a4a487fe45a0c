"""A file being read."""

import codecs
import os
from collections.abc import Iterator
from io import BytesIO

from mapbench.errors import FormatError
from mapbench.formats import compression
from mapbench.formats.files import FilePath, as_path, errors_naming

CHUNK_BYTES = 8 << 20


class Source:
    """Holds the bytes as stored, so that an error can go back for its line even in a pipe.

    An archive is unpacked only as far as a reader asks.
    """

    def __init__(self, path: FilePath) -> None:
        self.path = path
        self._suffix = as_path(path).suffix.lower()
        with errors_naming(path), open(path, "rb") as file:
            compression.check_size(os.fstat(file.fileno()).st_size)
            self._stored = list(compression.chunks_of(file, CHUNK_BYTES))

    def chunks(self) -> Iterator[bytes]:
        """The unpacked bytes, less a byte-order mark."""
        chunks = iter(self._stored)
        if self._suffix in compression.SUFFIXES:
            chunks = compression.unpacked_chunks(BytesIO(b"".join(chunks)), self._suffix, CHUNK_BYTES)
        with errors_naming(self.path):
            first = next(chunks, b"")
            if b"\0" in first:
                raise self.error(
                    1 + count_line_ends(first[: first.index(b"\0")]),
                    "this is not UTF-8 text; save it so, or give a compressed file its suffix",
                )
            yield first.removeprefix(codecs.BOM_UTF8)
            yield from chunks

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
