"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from mapbench.kernels.support.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and cache it on disk. It runs without the GIL.

    A kernel can neither allocate nor return an array. In exchange it counts no references, which
    would otherwise cost two atomic operations for every array of every tuple passed in a hot loop.
    """
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A small helper that only kernels call, and that is compiled into them."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def view(function: Function) -> Function:
    """A helper whose source is pasted into its caller and never compiled alone.

    Only so can it return a slice of an array. For a helper with one caller, it also saves compile time.
    """
    return cast(Function, numba.njit(inline="always")(function))
