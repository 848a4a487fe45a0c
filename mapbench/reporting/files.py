"""A report's folder, in which mapbench replaces and deletes only what it wrote itself.

folder = OutputFolder(path, names)  # before the work: refuses if any of these names is taken
folder.write(name, text_or_bytes)
folder.write_csv(name, frame)
folder.remove_stale()               # our earlier files among `names` that were not written again
"""

import hashlib
import json
import os
import platform
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from mapbench.errors import FormatError
from mapbench.formats.text.paths import (
    atomic_write_raw,
    check_writable,
    checksum,
    errors_naming,
    require_plain_file,
)
from mapbench.loops.spreadsheets import inert
from mapbench.reporting import unlisted
from mapbench.version import __version__

LEDGER = ".mapbench-files.jsonl"
"""A line for each content that we gave a name. It only grows, so two commands may share it without a lock."""


class OutputFolder:
    """`names` are all the files that may be written. A file that the user has edited counts as theirs."""

    def __init__(self, path: Path, names: Iterable[str]) -> None:
        self.path = path
        self._written = dict.fromkeys(names, False)
        with errors_naming(path):
            path.mkdir(parents=True, exist_ok=True)
            self._unlisted = unlisted.reports_in(path)
        for name in self._written:
            self._require_ours(name)
            check_writable(path / name)

    def write(self, name: str, content: str | bytes) -> None:
        """Whole or not at all."""
        if name not in self._written:
            raise ValueError(f"{name} is not among the names that the folder was opened with")
        content = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        self._release(name)
        # Listed first, so that a kill between the two steps leaves no file of ours that looks foreign.
        if (line := _entry(name, hashlib.sha256(content).hexdigest())) not in self._ledger():
            self._append(line)
        with atomic_write_raw(self.path / name) as file:
            file.write(content)
        self._written[name] = True

    def write_csv(self, name: str, frame: pd.DataFrame, float_format: str | None = None) -> None:
        self.write(name, frame.map(inert).to_csv(index=False, lineterminator="\n", float_format=float_format))

    def remove_stale(self) -> None:
        for name in (name for name, written in self._written.items() if not written):
            self._release(name)
            with errors_naming(self.path / name):
                (self.path / name).unlink(missing_ok=True)

    def _release(self, name: str) -> None:
        """Checked again, since the user may have saved a file here during the work."""
        if not self._require_ours(name):
            unlisted.set_aside(self.path / name)

    def _require_ours(self, name: str) -> bool:
        """False for a file that only looks like ours."""
        require_plain_file(path := self.path / name)
        ledger = self._ledger()
        if not path.exists() or _entry(name, checksum(path)) in ledger:
            return True
        if (listed := json.dumps(name).encode() in ledger) or name not in self._unlisted:
            cause = (
                "this file has changed since mapbench wrote it"
                if listed
                else "mapbench did not write this file"
            )
            raise FormatError(f"{path}: {cause}, so it is not replaced; move it, or use another folder")
        return False

    def _append(self, line: bytes) -> None:
        with errors_naming(path := self.path / LEDGER):
            # A snapshot made with hard links shares the file, and must not change with it.
            if path.exists() and path.stat().st_nlink > 1:
                with atomic_write_raw(path) as copy:
                    copy.write(path.read_bytes())
            with path.open("ab") as ledger:
                ledger.write(line)

    def _ledger(self) -> bytes:
        require_plain_file(path := self.path / LEDGER)
        with errors_naming(path):
            # A checkout may have changed the line ends.
            return path.read_bytes().replace(b"\r", b"") if path.exists() else b""


def _entry(name: str, digest: str) -> bytes:
    return json.dumps({"format_version": 1, "name": name, "sha256": digest}).encode() + b"\n"


def machine() -> str:
    """The hardware and versions behind a report's timings."""
    system = f"{os.cpu_count()} cores ({platform.system()} {platform.machine()})"
    return f"{system} with Python {platform.python_version()} and mapbench {__version__}"
