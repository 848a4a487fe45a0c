"""Public files, known by their checksums: from a local folder, the cache, or their address."""

import functools
import hashlib
import http.client
import logging
import tarfile
import tempfile
import urllib.parse
import urllib.request
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

import platformdirs

from mapbench.errors import FormatError, InputError
from mapbench.formats.text.compression import chunks_of
from mapbench.formats.text.paths import atomic_write_raw, checksum, errors_naming, require_plain_file

_CHUNK_BYTES = 1 << 20
_SILENCE_SECONDS = 30


@dataclass(frozen=True)
class PublicFile:
    url: str
    sha256: str
    """Of the file itself, also when it is a member."""
    member: str | None = None
    """Its path in the zip or tar archive at `url`."""

    @property
    def download_name(self) -> str:
        return PurePosixPath(urllib.parse.unquote(urllib.parse.urlsplit(self.url).path)).name

    @property
    def name(self) -> str:
        return PurePosixPath(self.member).name if self.member else self.download_name


class Library(ExitStack):
    """Downloaded archives last until it is closed, since instances often share one."""

    def __init__(self, folder: Path | None, show: Callable[[str], None]) -> None:
        super().__init__()
        if folder and not folder.is_dir():
            raise InputError(f"{folder}: there is no such folder")
        self._folder, self._show = folder, show
        self._archives: dict[str, Path] = {}
        self._checksum = functools.cache(checksum)

    def path_of(self, file: PublicFile) -> Path:
        suffix = PurePosixPath(file.name).suffix
        # Named by the checksum alone, so that no suite can steer a write; the suffixes tell the format.
        suffixes = "".join(s for s in PurePosixPath(file.name).suffixes[-2:] if s[1:].isalnum())
        cached = platformdirs.user_cache_path("mapbench") / "instances" / f"{file.sha256}{suffixes}"
        named_alike = [path for path in self._local_files if path.name == file.name]
        renamed = [path for path in self._local_files if path.suffix == suffix]
        for path in (*named_alike, cached, *renamed):
            if path.is_file() and self._checksum(path) == file.sha256:
                return path
        for path in named_alike:
            logging.getLogger("mapbench").warning(f"{path} is not used: it has another checksum.")
        with errors_naming(cached.parent):
            cached.parent.mkdir(parents=True, exist_ok=True)
        self._fetch(file, cached)
        return cached

    @functools.cached_property
    def _local_files(self) -> list[Path]:
        return sorted(path for path in self._folder.rglob("*") if path.is_file()) if self._folder else []

    def _fetch(self, file: PublicFile, target: Path) -> None:
        digest = hashlib.sha256()
        require_plain_file(target)
        with atomic_write_raw(target) as copy:
            for chunk in self._member_chunks(file) if file.member else self._download(file):
                digest.update(chunk)
                copy.write(chunk)
            if digest.hexdigest() != file.sha256:
                raise FormatError(
                    f"{file.url}: {file.name} has the SHA-256 {digest.hexdigest()}, not {file.sha256}"
                )

    def _download(self, file: PublicFile) -> Iterator[bytes]:
        self._show(f"downloading {file.download_name}")
        try:
            with urllib.request.urlopen(file.url, timeout=_SILENCE_SECONDS) as response:
                yield from chunks_of(response, _CHUNK_BYTES)
        except (OSError, ValueError, http.client.HTTPException) as error:
            advice = f"put {file.name} in a folder, and name that with --data"
            raise FormatError(f"{file.url}: {error}; without a network, {advice}") from None

    def _member_chunks(self, file: PublicFile) -> Iterator[bytes]:
        archive = self._archive(file)
        try:
            with _opened_member(archive, str(file.member)) as member:
                yield from chunks_of(member, _CHUNK_BYTES)
        except KeyError:
            raise FormatError(f"{file.url}: the archive holds no file {file.member!r}") from None
        except (OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
            cause = str(error).partition("\n")[0]
            raise FormatError(f"{file.url}: cannot unpack it as zip or tar: {cause}") from None

    def _archive(self, file: PublicFile) -> Path:
        if local := [path for path in self._local_files if path.name == file.download_name]:
            return local[0]
        if file.url not in self._archives:
            path = Path(self.enter_context(tempfile.TemporaryDirectory()), "archive")
            with path.open("wb") as copy:
                copy.writelines(self._download(file))
            self._archives[file.url] = path
        return self._archives[file.url]


@contextmanager
def _opened_member(archive: Path, name: str) -> Iterator[IO[bytes]]:
    # A plain tar that ends with a zip file would pass for one, so tar is asked first.
    if not tarfile.is_tarfile(archive):
        with zipfile.ZipFile(archive) as zipped, zipped.open(name) as member:
            yield member
        return
    with tarfile.open(archive) as tarred:
        found = (entry for entry in tarred if PurePosixPath(entry.name) == PurePosixPath(name))
        if not (entry := next(found, None)) or not (stream := tarred.extractfile(entry)):
            raise KeyError(name)
        yield stream
