"""Paths, and writing a file so that it is complete or untouched."""

import errno
import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from mapbench.errors import FormatError, InputError, ModelError
from mapbench.formats.text import compression

FilePath = str | os.PathLike[str]
_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}


class UnwritableError(Exception):
    """A model that a format cannot hold. `errors_naming` adds the file's name."""


def as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"expected a file's path, not this {type(path).__name__}")
    return Path(path)


def unpacked_name(path: Path) -> str:
    return path.stem if path.suffix.lower() in compression.SUFFIXES else path.name


@contextmanager
def errors_naming(path: FilePath) -> Iterator[None]:
    """Turn what can go wrong with a file into one line that starts with its name."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FormatError(f"{path}: {error.strerror or error}") from None
    except (ModelError, UnwritableError) as error:
        raise FormatError(f"{path}: {error}") from None
    except MemoryError:
        raise FormatError(f"{path}: there is not enough memory for this file") from None


def check_writable(path: FilePath) -> None:
    """Raise now the error that `atomic_write` would raise later. Leaves nothing behind."""
    with errors_naming(path):
        if target := _replaceable(path):
            draft = _draft_of(target)
            draft.touch(exist_ok=False)
            draft.unlink()


@contextmanager
def atomic_write(path: FilePath) -> Iterator[IO[bytes]]:
    """A binary file, compressed as the suffix says, that takes the place of `path` if the block succeeds."""
    given = as_path(path)
    with (
        atomic_write_raw(path) as raw,
        compression.packing(raw, given.suffix.lower(), unpacked_name(given)) as file,
    ):
        yield file


@contextmanager
def atomic_write_raw(path: FilePath) -> Iterator[IO[bytes]]:
    """As `atomic_write`, but the bytes are stored as they are, whatever the suffix."""
    with errors_naming(path), _replacing(path) as file:
        yield file


def checksum(path: Path) -> str:
    with errors_naming(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_plain_file(path: Path) -> None:
    """For a name that we chose and the user did not: writing to it must not lead anywhere else."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        kind = "a link" if path.is_symlink() else "not a plain file"
        raise FormatError(f"{path}: this is {kind}, and mapbench needs the name; move it away")


@contextmanager
def _replacing(path: FilePath) -> Iterator[IO[bytes]]:
    target = _replaceable(path)
    if target is None:
        # The shell's own handle moves on with what is written, which a new one would not do.
        descriptor = _STREAMS.get(as_path(path).as_posix())
        with open(descriptor or path, "ab", closefd=not descriptor) as stream:
            yield stream
        return
    draft = _draft_of(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            # A second handle, so that the caller may close theirs, as a text wrapper does.
            with open(file.fileno(), "wb", closefd=False) as handle:
                yield handle
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _replaceable(path: FilePath) -> Path | None:
    """The file to replace, links followed. None for a device or a pipe, which is written in place."""
    given = as_path(path)
    if given.is_dir() or os.fspath(path).endswith(os.sep):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if given.exists():
        if not os.access(given, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        # Redirected to a file, these resolve to that file, which the shell still holds open.
        if not given.is_file() or given.as_posix() in _STREAMS:
            return None
    target = Path(os.path.realpath(given))
    if not target.parent.is_dir():
        raise OSError(errno.ENOENT, f"there is no folder {given.parent}")
    return target


def _draft_of(target: Path) -> Path:
    return target.with_name(f".mapbench-{os.urandom(8).hex()}.tmp")
