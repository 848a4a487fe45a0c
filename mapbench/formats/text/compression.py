"""Compressed files, told by their suffix. Each codec is imported when it is needed."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from mapbench.formats import limits

_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zip": "zipfile"}
SUFFIXES = tuple(_MODULES)


def _codec(suffix: str) -> Any:
    return importlib.import_module(_MODULES[suffix])


def check_size(size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise OSError(f"it holds more than the limit of {limits.MAX_FILE_BYTES:,} bytes")


def chunks_of(stream: IO[bytes], size: int) -> Iterator[bytes]:
    total = 0
    while chunk := stream.read(size):
        total += len(chunk)
        check_size(total)
        yield chunk


def unpacked_chunks(raw: IO[bytes], suffix: str, size: int) -> Iterator[bytes]:
    """The contents, `size` bytes at a time. Any fault of the archive is an OSError."""
    import lzma
    import zipfile
    import zlib

    try:
        with _only_member(zipfile.ZipFile(raw)) if suffix == ".zip" else _codec(suffix).open(raw) as stream:
            yield from chunks_of(stream, size)
    # zipfile raises RuntimeError for a password or an unknown method, and ValueError for a bad offset.
    except (OSError, EOFError, RuntimeError, ValueError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as e:
        raise OSError(f"cannot unpack it as {suffix}: {e}") from None


def _only_member(archive: Any) -> IO[bytes]:
    # macOS's Finder adds a folder of metadata to every archive.
    members = [
        member
        for member in archive.infolist()
        if not member.filename.endswith("/") and not member.filename.startswith("__MACOSX/")
    ]
    if len(members) != 1:
        raise OSError(f"it must hold one file, not {len(members)}")
    check_member(members[0])
    return archive.open(members[0].filename)


def check_member(member: Any) -> None:
    """Refuses a zip file's member if its sizes promise too much, or could not be held to their word."""
    check_size(member.file_size)
    # zipfile unpacks other methods without a bound on the memory. Deflate packs at most 1032 to 1.
    ratio = {0: 1, 8: 1032}.get(member.compress_type)
    if ratio is None:
        raise OSError(f"{member.filename!r} is neither stored nor deflated; pack it again with plain zip")
    if member.file_size > ratio * member.compress_size:
        raise OSError(f"{member.filename!r} promises {member.file_size:,} bytes, more than it can hold")


@contextmanager
def packing(raw: IO[bytes], suffix: str, member: str) -> Iterator[IO[bytes]]:
    """Compress into `raw`, with no time stamp, so that equal contents give equal files."""
    if suffix not in SUFFIXES:
        yield raw
    elif suffix == ".zip":
        zipfile = _codec(suffix)
        entry = zipfile.ZipInfo(member)
        entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
        with zipfile.ZipFile(raw, "w") as archive, archive.open(entry, "w", force_zip64=True) as file:
            yield file
    elif suffix == ".gz":
        with _codec(suffix).GzipFile("", "wb", compresslevel=6, fileobj=raw, mtime=0) as file:
            yield file
    else:
        with _codec(suffix).open(raw, "wb") as file:
            yield file
