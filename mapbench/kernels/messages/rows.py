"""Arithmetic on short rows of floats, in vector instructions.

A row holds one entry per label, so it is too short to pay for the overlap checks of a loop that LLVM
vectorises, and LLVM does not vectorise a minimum without fastmath. Each operation here is written
once, as a formula, and is called from kernels as

    smallest = operation(count, (target, start), *operands)

An operand is a number or an `(array, start)` row. The target may be None, or one of the operands.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

HUGE = 1e295
"""Stands in for infinity in messages: above any cost, yet safe to add and subtract."""

_WIDEST = 8


class Lanes(NamedTuple):
    """A vector of floats in the code being generated."""

    builder: Any
    value: Any

    def plus(self, other: "Lanes") -> "Lanes":
        return Lanes(self.builder, self.builder.fadd(self.value, other.value))

    def minus(self, other: "Lanes") -> "Lanes":
        return Lanes(self.builder, self.builder.fsub(self.value, other.value))

    def times(self, other: "Lanes") -> "Lanes":
        return Lanes(self.builder, self.builder.fmul(self.value, other.value))

    def over(self, other: "Lanes") -> "Lanes":
        return Lanes(self.builder, self.builder.fdiv(self.value, other.value))

    def negated(self) -> "Lanes":
        return Lanes(self.builder, self.builder.fneg(self.value))

    def at_most(self, other: "Lanes") -> "Lanes":
        return self._chosen("<", other)

    def at_least(self, other: "Lanes") -> "Lanes":
        return self._chosen(">", other)

    def _chosen(self, relation: str, other: "Lanes") -> "Lanes":
        holds = self.builder.fcmp_ordered(relation, self.value, other.value)
        return Lanes(self.builder, self.builder.select(holds, self.value, other.value))

    def picked(self, lanes: list[int]) -> "Lanes":
        mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
        return Lanes(self.builder, self.builder.shuffle_vector(self.value, self.value, mask))


def _vector(width: int) -> Any:
    return ir.VectorType(ir.DoubleType(), width)


def _generate(formula: Callable[..., Lanes], context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Eight entries at a time, then four, two and one, halving the running minimum at each step."""
    count = context.cast(builder, values[0], kinds[0], types.intp)

    def address(kind: Any, row: Any, index: Any, width: int) -> Any:
        array, start = cgutils.unpack_tuple(builder, row)
        data = context.make_array(kind[0])(context, builder, array).data
        start = context.cast(builder, start, kind[1], types.intp)
        return builder.bitcast(builder.gep(builder.gep(data, [start]), [index]), _vector(width).as_pointer())

    def operand(kind: Any, value: Any, index: Any, width: int) -> Lanes:
        if isinstance(kind, types.BaseTuple):
            return Lanes(builder, builder.load(address(kind, value, index, width), align=8))
        number = context.cast(builder, value, kind, types.float64)
        single = builder.insert_element(_vector(1)(None), number, count.type(0))
        return Lanes(builder, single).picked([0] * width)

    def step(index: Any, width: int, smallest: Any) -> None:
        result = formula(*(operand(*pair, index, width) for pair in zip(kinds[2:], values[2:], strict=True)))
        if not isinstance(kinds[1], types.NoneType):
            builder.store(result.value, address(kinds[1], values[1], index, width), align=8)
        builder.store(result.at_most(Lanes(builder, builder.load(smallest))).value, smallest)

    width = _WIDEST
    smallest = cgutils.alloca_once_value(builder, _vector(width)([float("inf")] * width))
    whole = builder.and_(count, count.type(-width))
    with cgutils.for_range_slice(builder, count.type(0), whole, count.type(width)) as (index, _):
        step(index, width, smallest)
    while width := width // 2:
        wide = Lanes(builder, builder.load(smallest))
        halved = wide.picked([*range(width)]).at_most(wide.picked([*range(width, 2 * width)]))
        smallest = cgutils.alloca_once_value(builder, halved.value)
        with builder.if_then(cgutils.is_true(builder, builder.and_(count, count.type(width)))):
            step(builder.and_(count, count.type(-2 * width)), width, smallest)
    return builder.extract_element(builder.load(smallest), count.type(0))


def rowwise(formula: Callable[..., Lanes]) -> Callable[..., float]:
    def typed(_: Any, *kinds: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            return _generate(formula, context, builder, kinds, cgutils.unpack_tuple(builder, packed[0]))

        return types.float64(types.StarArgTuple.from_types(kinds)), generate

    typed.__name__ = formula.__name__
    return intrinsic(typed)


@rowwise
def scaled(scale: Lanes, row: Lanes) -> Lanes:
    return scale.times(row)


@rowwise
def added(base: Lanes, scale: Lanes, row: Lanes) -> Lanes:
    return base.plus(scale.times(row))


@rowwise
def relaxed(limit: Lanes, base: Lanes, scale: Lanes, row: Lanes) -> Lanes:
    return base.plus(scale.times(row)).at_most(limit)


@rowwise
def relaxed_from_both_sides(
    limit: Lanes,
    penalty: Lanes,
    scale: Lanes,
    left: Lanes,
    left_fence: Lanes,
    right: Lanes,
    right_fence: Lanes,
) -> Lanes:
    nearest = scale.times(left).plus(left_fence).at_most(scale.times(right).plus(right_fence))
    return nearest.plus(penalty).at_most(limit)


@rowwise
def drained(message: Lanes, share: Lanes, belief: Lanes, lowest: Lanes, floor: Lanes) -> Lanes:
    """message - share · (belief - lowest), which stops falling at `floor` and never rises."""
    return message.minus(share.times(belief.minus(lowest))).at_least(message.at_most(floor))


@rowwise
def added_rounding_down(base: Lanes, slack: Lanes, row: Lanes) -> Lanes:
    return base.plus(row.minus(slack.times(row.at_least(row.negated()))))


@rowwise
def mixed(damping: Lanes, old: Lanes, new: Lanes) -> Lanes:
    return new.plus(damping.times(old.minus(new)))


@rowwise
def negated_change(old: Lanes, new: Lanes, scale: Lanes) -> Lanes:
    """-|new - old| / (scale + new), so that the smallest is the largest change."""
    return new.minus(old).at_most(old.minus(new)).over(scale.plus(new))
