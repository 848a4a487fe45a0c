"""The on-disk cache of compiled kernels: numba's, with three changes. These use its private parts."""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

_KERNEL_IMPORT = re.compile(rb"^from mapbench\.kernels\.([\w.]+) import", re.MULTILINE)


class KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @functools.cached_property
    def _on_disk(self) -> Any:
        """Made on first use, since a run calls few of the kernels that it imports."""
        try:
            cache = FunctionCache(self._function)
        except RuntimeError:
            # No folder is writable, so each process compiles for itself.
            return None
        # numba's own stamp covers one file, so it would miss a changed callee or tuple in another.
        cache._cache_file._source_stamp = source_digest(
            self._function.__module__.removeprefix("mapbench.kernels.")
        )
        return cache

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self._on_disk is None:
            return None
        # numba's public method first imports all that compiling could need, which takes half a second.
        rtsys.initialize(context)
        return self._on_disk._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._on_disk is not None:
            self._on_disk.save_overload(signature, compiled)


@functools.cache
def source_digest(module: str) -> str:
    """A hash of a kernel module's source and of every kernel module that it imports."""
    source = (Path(__file__).parent / f"{module.replace('.', '/')}.py").read_bytes()
    imported = [source_digest(name.decode()) for name in _KERNEL_IMPORT.findall(source)]
    return hashlib.sha256(source + "".join(imported).encode()).hexdigest()
