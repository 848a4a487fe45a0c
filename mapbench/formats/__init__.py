"""Reading and writing model files. A format's module is loaded when it is first needed."""

import importlib
from typing import TYPE_CHECKING, Any

from mapbench.formats.dispatch import FORMATS, read, write

if TYPE_CHECKING:
    from mapbench.formats.assignments import (
        read_evidence,
        read_query,
        read_result,
        write_evidence,
        write_result,
    )

__all__ = [
    "FORMATS",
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
        return getattr(importlib.import_module("mapbench.formats.assignments"), name)
    raise AttributeError(f"module 'mapbench.formats' has no attribute {name!r}")
