"""32 floats as one value inside kernels, with a uint32 as a mask of them.

Plain loops over replicas do not vectorise. LLVM lowers its own vector types on any processor.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 32
_VECTOR, _MASK = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(1), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _Lanes()


def _operation(signature: Any, emit: Callable[..., Any]) -> Any:
    def typed(_: Any, *arguments: Any) -> Any:
        return signature, lambda context, builder, _, values: emit(builder, *values)

    arities = (lambda _, a: typed(_), lambda _, a, b: typed(_), lambda _, a, b, c: typed(_))
    return intrinsic(arities[len(signature.args) - 1])


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))


spread = _operation(_LANES(types.float32), _spread)
plus = _operation(_LANES(_LANES, _LANES), lambda builder, a, b: builder.fadd(a, b))
times = _operation(_LANES(_LANES, _LANES), lambda builder, a, b: builder.fmul(a, b))
where = _operation(
    _LANES(types.uint32, _LANES, _LANES),
    lambda builder, mask, a, b: builder.select(builder.bitcast(mask, _MASK), a, b),
)
below = _operation(
    types.uint32(_LANES, _LANES),
    lambda builder, a, b: builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(32)),
)
plus_product = _operation(
    _LANES(_LANES, _LANES, _LANES),
    lambda builder, a, b, c: builder.fadd(a, builder.fmul(b, c, flags=["contract"]), flags=["contract"]),
)


def _dot(builder: Any, a: Any, b: Any) -> Any:
    terms, half = builder.fmul(a, b), LANES // 2
    while half:
        places = ir.VectorType(ir.IntType(32), half)
        halves = (ir.Constant(places, list(range(first, first + half))) for first in (0, half))
        terms, half = (
            builder.fadd(*(builder.shuffle_vector(terms, terms, part) for part in halves)),
            half // 2,
        )
    return builder.extract_element(terms, ir.IntType(32)(0))


dot = _operation(types.float32(_LANES, _LANES), _dot)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


@intrinsic
def loaded(_: Any, array: Any, index: Any) -> Any:
    """`array[index : index + LANES]`, of float32."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4, typ=_VECTOR)

    return _LANES(array, types.uint64), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)
        return context.get_dummy_value()

    return types.void(array, types.uint64, _LANES), emit
