"""What a solver's answers depend on beside mapbench: packages, and the user's own files."""

import functools
import hashlib
import sys
from pathlib import Path
from types import CodeType

from mapbench.errors import MissingPackageError
from mapbench.formats.text.paths import checksum

_DIGITS = 16


def is_installed(package: str) -> bool:
    return _version(package) is not None


def package_version(package: str, solver: str) -> str:
    if (version := _version(package)) is None:
        raise MissingPackageError(f"{solver} needs {package}; install it with: pip install {package}")
    return version


def file_digest(path: Path) -> str:
    status = path.stat()
    return _digest_as_of(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def source_digest(defined: type) -> str:
    """Of the file that defines a class or, where there is none, as in a notebook, of its own body."""
    file = getattr(sys.modules.get(defined.__module__), "__file__", None)
    if file and Path(file).is_file():
        return file_digest(Path(file))
    body = [(key, _stable(getattr(value, "__code__", value))) for key, value in vars(defined).items()]
    return hashlib.sha256(repr(body).encode()).hexdigest()[:_DIGITS]


def _version(package: str) -> str | None:
    from importlib import metadata

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


@functools.lru_cache(256)
def _digest_as_of(path: Path, *_: int) -> str:
    return checksum(path)[:_DIGITS]


def _stable(value: object) -> object:
    """What of a value has the same text in every process."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _stable(value.co_consts)
    if isinstance(value, tuple):
        return [_stable(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    return value if isinstance(value, str | bytes | int | float | None) else type(value).__name__
