"""Entries of an int64 vector through which kernels on several threads take turns."""

from collections.abc import Callable
from typing import Any, cast

from numba.core import cgutils, types
from numba.extending import intrinsic

from mapbench.model.arrays import Ints


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = context.make_array(signature.args[0])(context, builder, arguments[0])
    return cgutils.get_item_pointer(context, builder, signature.args[0], vector, [arguments[1]])


def _load(_: Any, vector: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, arguments), "acquire", 8)

    return types.int64(vector, types.intp), emit


def _store(_: Any, vector: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store_atomic(arguments[2], _address(context, builder, signature, arguments), "release", 8)
        return context.get_dummy_value()

    return types.void(vector, types.intp, types.int64), emit


def _exchange(_: Any, vector: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.atomic_rmw("xchg", address, arguments[2], "acq_rel")

    return types.int64(vector, types.intp, types.int64), emit


atomic_load = cast(Callable[[Ints, int], int], intrinsic(_load))
"""Whoever loads a value also sees all that was written before it was stored."""
atomic_store = cast(Callable[[Ints, int, int], None], intrinsic(_store))
atomic_exchange = cast(Callable[[Ints, int, int], int], intrinsic(_exchange))
"""Stores a value and returns the one before, as one step."""
