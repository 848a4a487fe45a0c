"""Writing a report's files, each of them whole or not at all."""

import os
import platform
from pathlib import Path

import pandas as pd

from mapbench import __version__
from mapbench.formats.files import atomic_write, check_writable, errors_naming


def prepare_folder(folder: Path, *names: str) -> None:
    """Create `folder`, and fail now rather than after the work if these files cannot be written in it."""
    with errors_naming(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        check_writable(folder / name)


def write_text(text: str, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def write_csv(frame: pd.DataFrame, path: Path, float_format: str | None = None) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    text = frame.map(inert).to_csv(index=False, lineterminator="\n", float_format=float_format)
    write_text(text, path)


def machine() -> str:
    """The hardware and versions behind a report's timings."""
    system = f"{os.cpu_count()} cores ({platform.system()} {platform.machine()})"
    return f"{system} with Python {platform.python_version()} and mapbench {__version__}"
