"""Reading and writing model files. A format's module is loaded when it is first needed."""

import importlib
from typing import TYPE_CHECKING, Any

from mapbench.formats.dispatch import FORMATS, read, write

if TYPE_CHECKING:
    from mapbench.formats.assignments.beside import mention_unused_evidence
    from mapbench.formats.assignments.numeric_files import (
        read_evidence,
        read_query,
        read_result,
        write_evidence,
        write_result,
    )

__all__ = [
    "FORMATS",
    "mention_unused_evidence",
    "read",
    "read_evidence",
    "read_query",
    "read_result",
    "write",
    "write_evidence",
    "write_result",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        home = "beside" if name == "mention_unused_evidence" else "numeric_files"
        return getattr(importlib.import_module(f"mapbench.formats.assignments.{home}"), name)
    raise AttributeError(f"module 'mapbench.formats' has no attribute {name!r}")
