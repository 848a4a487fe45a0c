"""32 floats, or 16 doubles, as one value inside kernels, with a uint32 as a mask of them.

Plain loops over replicas do not vectorise. LLVM lowers its own vector types on any processor.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES, DOUBLE_LANES = 32, 16


class _Lanes(types.Type):
    def __init__(self, element: Any) -> None:
        super().__init__(f"Lanes({element})")
        self.is_double = element == types.float64


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _vector(kind))


def _vector(kind: _Lanes) -> Any:
    return (
        ir.VectorType(ir.DoubleType(), DOUBLE_LANES)
        if kind.is_double
        else ir.VectorType(ir.FloatType(), LANES)
    )


_LANES, _DOUBLES = _Lanes(types.float32), _Lanes(types.float64)


def _operation(signature: Any, emit: Callable[..., Any]) -> Any:
    """Where `signature` has lanes of float32, they may all be of float64 instead."""

    def typed(*given: Any) -> Any:
        kinds = signature.return_type, *signature.args
        answer, *arguments = (_DOUBLES if kind == _LANES and _DOUBLES in given else kind for kind in kinds)
        return answer(*arguments), lambda context, builder, _, values: emit(builder, *values)

    arities = (lambda _, a: typed(a), lambda _, a, b: typed(a, b), lambda _, a, b, c: typed(a, b, c))
    return intrinsic(arities[len(signature.args) - 1])


def _spreading(element: Any) -> Any:
    vector = _vector(_Lanes(element))

    def emit(builder: Any, value: Any) -> Any:
        first = builder.insert_element(ir.Constant(vector, None), value, ir.IntType(32)(0))
        return builder.shuffle_vector(
            first, first, ir.Constant(ir.VectorType(ir.IntType(32), vector.count), None)
        )

    return _operation(_Lanes(element)(element), emit)


def _where(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    bits = builder.trunc(mask, ir.IntType(a.type.count))
    return builder.select(builder.bitcast(bits, ir.VectorType(ir.IntType(1), a.type.count)), a, b)


def _below(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(a.type.count))
    return builder.zext(bits, ir.IntType(32))


spread, spread_double = _spreading(types.float32), _spreading(types.float64)
plus = _operation(_LANES(_LANES, _LANES), lambda builder, a, b: builder.fadd(a, b))
times = _operation(_LANES(_LANES, _LANES), lambda builder, a, b: builder.fmul(a, b))
where = _operation(_LANES(types.uint32, _LANES, _LANES), _where)
below = _operation(types.uint32(_LANES, _LANES), _below)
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
    return builder.bitcast(builder.gep(data, [index]), _vector(_Lanes(kind.dtype)).as_pointer())


@intrinsic
def loaded(_: Any, array: Any, index: Any) -> Any:
    """`array[index : index + LANES]` of float32, or `DOUBLE_LANES` of float64."""
    lanes = _Lanes(array.dtype)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4, typ=_vector(lanes))

    return lanes(array, types.uint64), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)
        return context.get_dummy_value()

    return types.void(array, types.uint64, _Lanes(array.dtype)), emit
