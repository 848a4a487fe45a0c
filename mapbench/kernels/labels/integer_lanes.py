"""One cache line of integers as a value inside kernels, with an integer as a mask of its lanes.

It holds 16 of int32 or 8 of int64, as the array that it came from does. LLVM lowers it on any processor.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from mapbench.model.arrays import Ints

LINE_BYTES = 64
_WORD = ir.IntType(64)


def aligned(length: int, kind: Any) -> Ints:
    """Zeros that start at a cache line."""
    size = np.dtype(kind).itemsize
    spare = np.zeros(length + LINE_BYTES // size, kind)
    return spare[-spare.ctypes.data % LINE_BYTES // size :][:length]


class _Line(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 8 * LINE_BYTES // dtype.bitwidth
        self.vector = ir.VectorType(ir.IntType(dtype.bitwidth), self.count)
        super().__init__(f"Line({dtype})")


@register_model(_Line)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.vector)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), values)


def _suffix(line: _Line) -> str:
    return f"v{line.count}i{line.dtype.bitwidth}"


def _as_line(context: Any, builder: Any, line: _Line, kind: Any, value: Any) -> Any:
    """A number stands for itself in every lane."""
    if isinstance(kind, _Line):
        return value
    first = builder.insert_element(
        line.vector(None), context.cast(builder, value, kind, line.dtype), _WORD(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), line.count)(None))


def _binary(emit: Callable[..., Any], result: Any = None) -> Any:
    def typed(_: Any, line: Any, other: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return emit(builder, line, values[0], _as_line(context, builder, line, other, values[1]))

        return (result or line)(line, other), generate

    return intrinsic(typed)


def _reduction(name: str) -> Any:
    def typed(_: Any, line: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            found = _call(builder, f"vector.reduce.{name}.{_suffix(line)}", line.vector.element, *values)
            return context.cast(builder, found, line.dtype, types.int64)

        return types.int64(line), generate

    return intrinsic(typed)


def _mask_below(builder: Any, line: _Line, a: Any, b: Any) -> Any:
    return builder.zext(builder.bitcast(builder.icmp_signed("<", a, b), ir.IntType(line.count)), _WORD)


plus = _binary(lambda builder, _, a, b: builder.add(a, b))
minus = _binary(lambda builder, _, a, b: builder.sub(a, b))
least = _binary(lambda builder, line, a, b: _call(builder, f"smin.{_suffix(line)}", a.type, a, b))
most = _binary(lambda builder, line, a, b: _call(builder, f"smax.{_suffix(line)}", a.type, a, b))
below = _binary(_mask_below, types.int64)
smallest, largest = _reduction("smin"), _reduction("smax")


@intrinsic
def where(_: Any, mask: Any, line: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        bits = builder.trunc(values[0], ir.IntType(line.count))
        chosen = builder.bitcast(bits, ir.VectorType(ir.IntType(1), line.count))
        return builder.select(chosen, values[1], _as_line(context, builder, line, other, values[2]))

    return line(types.int64, line, other), generate


@intrinsic
def spread(_: Any, array: Any, number: Any) -> Any:
    """`number` in every lane of a line like the array's."""
    line = _Line(array.dtype)
    return line(array, number), lambda context, builder, _, values: _as_line(
        context, builder, line, number, values[1]
    )


@intrinsic
def lanes_of(_: Any, array: Any) -> Any:
    return types.int64(array), lambda *_: _WORD(_Line(array.dtype).count)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _Line(kind.dtype).vector.as_pointer())


@intrinsic
def loaded(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(
            _address(context, builder, array, *values), align=4, typ=_Line(array.dtype).vector
        )

    return _Line(array.dtype)(array, types.int64), generate


@intrinsic
def store(_: Any, array: Any, index: Any, line: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)
        return context.get_dummy_value()

    return types.void(array, types.int64, _Line(array.dtype)), generate


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(*values, cgutils.true_bit)


@intrinsic
def bit_count(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(*values)
