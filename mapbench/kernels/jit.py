"""How kernels are compiled and cached."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_KERNEL_IMPORT = re.compile(rb"^from mapbench\.kernels\.([\w.]+) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and cache it on disk. It runs without the GIL.

    A kernel can neither allocate nor return an array. In exchange it counts no references, which
    would otherwise cost two atomic operations for every array of every tuple passed in a hot loop.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy", _nrt=False)(function)
    # Where no folder is writable numba raises, and each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher.enable_caching()
        # numba's own stamp covers one file, so it would miss a changed callee or tuple in another.
        module = function.__module__.removeprefix("mapbench.kernels.")
        dispatcher._cache._cache_file._source_stamp = source_digest(module)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A small helper that only kernels call, and that is compiled into them."""
    options = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(forceinline=True, _nrt=False, **options)(function))


def view(function: Function) -> Function:
    """A helper that returns a slice of an array, which numba allows only if it inlines the source."""
    return cast(Function, numba.njit(inline="always")(function))


@functools.cache
def source_digest(module: str) -> str:
    """A hash of a kernel module's source and of every kernel module that it imports."""
    source = (Path(__file__).parent / f"{module.replace('.', '/')}.py").read_bytes()
    imported = [source_digest(name.decode()) for name in _KERNEL_IMPORT.findall(source)]
    return hashlib.sha256(source + "".join(imported).encode()).hexdigest()
