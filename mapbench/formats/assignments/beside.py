"""The evidence file that often lies beside a model, and that some other solvers load unasked."""

import logging
import os
from pathlib import Path

from mapbench.errors import FormatError
from mapbench.formats.text.numbers import Numbers
from mapbench.formats.text.paths import FilePath, as_path, unpacked_name
from mapbench.formats.text.source import Source


def mention_unused_evidence(path: FilePath) -> Path | None:
    """Warn the `mapbench` logger of an evidence file that is named after this model and is not empty.

    For `net.uai.gz` that is `net.uai.gz.evid`, `net.uai.evid` or `net.evid`, itself plain or compressed,
    with its suffixes in any case. Returns the file.
    """
    model = as_path(path)
    stem = Path(unpacked_name(model)).stem
    wanted = {f"{name}.evid".lower() for name in (model.name, unpacked_name(model), stem)}
    try:
        names = sorted(name for name in os.listdir(model.parent) if name.startswith(stem))
    except OSError:
        return None
    for beside in map(model.parent.joinpath, names):
        if unpacked_name(beside).lower() in wanted and os.path.isfile(beside) and not _is_empty(beside):
            logging.getLogger("mapbench").warning("%s is not used; pass it with --evidence.", beside)
            return beside
    return None


def _is_empty(path: Path) -> bool:
    """No tokens, a count of 0, or one sample with a count of 0."""
    try:
        first, second, third = Numbers(Source(path)).opening(3)
    except FormatError:
        return False
    if first in (b"", b"0"):
        return not second.startswith(b"=")
    return (first, second, third) == (b"1", b"0", b"")
