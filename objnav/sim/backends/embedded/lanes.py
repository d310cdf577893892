"""Eight numbers that a numba kernel computes with at once, as a shader does on a GPU.

numba vectorises only long, simple loops, but a triangle often covers just a few pixels. `Lanes` holds eight
float32, int32 or boolean values in one of LLVM's vectors, which LLVM compiles for any processor. Python's
operators work on each lane, and a plain number stands for eight copies of itself.

Nothing here checks an index. An array's last axis must be contiguous.
"""

from __future__ import annotations

import operator
from typing import Any, Callable, Sequence

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8

Lanes = Any  # for annotations; these values exist only inside compiled code
_Number = (types.Integer, types.Float, types.Boolean)
_INT = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


_FLOATS, _INTS, _MASK = _LanesType(types.float32), _LanesType(types.int32), _LanesType(types.boolean)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _vector(manager.lookup(kind.dtype).get_value_type()))


def _vector(element: ir.Type, count: int = LANES) -> ir.VectorType:
    return ir.VectorType(element, count)


def _shuffle(builder: ir.IRBuilder, vector: ir.Value, order: Sequence[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, _vector(_INT, len(order))(list(order)))


def _as_lanes(context: Any, builder: ir.IRBuilder, value: ir.Value, given: Any, kind: _LanesType) -> ir.Value:
    if given == kind:
        return value
    number = context.cast(builder, value, given, kind.dtype)
    first = builder.insert_element(_vector(number.type)(None), number, _INT(0))
    return _shuffle(builder, first, [0] * LANES)


def _common_kind(*given: Any) -> _LanesType | None:
    kinds = {each for each in given if not isinstance(each, _Number)}
    return kinds.pop() if len(kinds) == 1 and kinds <= {_FLOATS, _INTS, _MASK} else None


# Operators


def _define(function: Callable[..., Any], on_floats: str | None, on_ints: str | None, *test: str) -> None:
    """Define an operator by the names of llvmlite's instructions. `test` makes it a comparison."""

    def result_type(a: Any, b: Any) -> _LanesType | None:
        kind = _common_kind(a, b)
        if kind is None or (on_floats if kind == _FLOATS else on_ints) is None:
            return None
        return _MASK if test else kind

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        kind: Any = _common_kind(*signature.args)
        operands = (_as_lanes(context, builder, *each, kind) for each in zip(values, signature.args))
        return getattr(builder, str(on_floats if kind == _FLOATS else on_ints))(*test, *operands)

    type_callable(function)(lambda _context: result_type)
    for number in _Number:
        lower_builtin(function, _LanesType, number)(generate)
        lower_builtin(function, number, _LanesType)(generate)
    lower_builtin(function, _LanesType, _LanesType)(generate)


_define(operator.add, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.truediv, "fdiv", None)
_define(operator.and_, None, "and_")
_define(operator.or_, None, "or_")
_define(operator.lshift, None, "shl")
_define(operator.rshift, None, "ashr")
_define(operator.lt, "fcmp_ordered", "icmp_signed", "<")
_define(operator.le, "fcmp_ordered", "icmp_signed", "<=")
_define(operator.gt, "fcmp_ordered", "icmp_signed", ">")
_define(operator.ge, "fcmp_ordered", "icmp_signed", ">=")
_define(operator.eq, "fcmp_ordered", "icmp_signed", "==")
_define(operator.ne, "fcmp_unordered", "icmp_signed", "!=")


# Making and converting lanes. numba calls each function with its arguments' types. The function returns its
# signature, and a function that generates its code.


@intrinsic
def lane_numbers(_typing: Any) -> Any:
    """The integers from 0 to 7."""
    return _INTS(), lambda *_: _vector(_INT)(list(range(LANES)))


@intrinsic
def where(_typing: Any, mask: Any, a: Any, b: Any) -> Any:
    """Choose `a` or `b` in each lane. If both are plain numbers, the result has the kind of `a`."""
    kind = _common_kind(a, b) or (_FLOATS if isinstance(a, types.Float) else _INTS)

    def generate(context: Any, builder: ir.IRBuilder, _signature: Any, values: Any) -> ir.Value:
        choices = (_as_lanes(context, builder, *each, kind) for each in zip(values[1:], (a, b)))
        return builder.select(values[0], *choices)

    return kind(_MASK, a, b), generate


@intrinsic
def to_floats(_typing: Any, ints: Any) -> Any:
    return _FLOATS(_INTS), lambda _c, builder, _s, values: builder.sitofp(values[0], _vector(ir.FloatType()))


@intrinsic
def to_ints(_typing: Any, floats: Any) -> Any:
    """Round toward 0. Every value must fit in an int32."""
    return _INTS(_FLOATS), lambda _c, builder, _s, values: builder.fptosi(values[0], _vector(_INT))


@intrinsic
def float_bits(_typing: Any, floats: Any) -> Any:
    return _INTS(_FLOATS), lambda _c, builder, _s, values: builder.bitcast(values[0], _vector(_INT))


@intrinsic
def floor(_typing: Any, floats: Any) -> Any:
    def generate(_context: Any, builder: ir.IRBuilder, _signature: Any, values: Any) -> ir.Value:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.floor.v8f32"), values)

    return _FLOATS(_FLOATS), generate


@intrinsic
def swap(_typing: Any, lanes: Any, distance: Any) -> Any:
    """Exchange each lane with the one that is `distance` away, which is the constant 1, 2 or 4."""
    if not isinstance(distance, types.IntegerLiteral):
        return None
    order = [lane ^ distance.literal_value for lane in range(LANES)]
    return lanes(lanes, distance), lambda _c, builder, _s, values: _shuffle(builder, values[0], order)


@intrinsic
def lane(_typing: Any, lanes: Any, number: Any) -> Any:
    return lanes.dtype(lanes, number), lambda _c, builder, _s, values: builder.extract_element(*values)


@intrinsic
def bits(_typing: Any, mask: Any) -> Any:
    """A mask as a number, in which lane 0 is the lowest bit."""

    def generate(_context: Any, builder: ir.IRBuilder, _signature: Any, values: Any) -> ir.Value:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(_MASK), generate


@intrinsic
def lowest_bit(_typing: Any, number: Any) -> Any:
    """The position of a number's lowest set bit."""
    return types.int64(types.int64), lambda _c, builder, _s, values: builder.cttz(values[0], ir.IntType(1)(0))


# Memory


def _address(context: Any, builder: ir.IRBuilder, kind: Any, array: ir.Value, index: Any) -> ir.Value:
    indices = cgutils.unpack_tuple(builder, index) if kind.ndim > 1 else [index]
    return cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, array), indices
    )


def _index_type(array: Any) -> Any:
    return types.UniTuple(types.intp, array.ndim) if array.ndim > 1 else types.intp


def _read(builder: ir.IRBuilder, address: ir.Value, kind: ir.Type) -> ir.Value:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=4)


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """Read the value at `index` and the seven that follow it."""
    kind = _LanesType(array.dtype)

    def generate(context: Any, builder: ir.IRBuilder, _signature: Any, values: Any) -> ir.Value:
        return _read(builder, _address(context, builder, array, *values), context.get_value_type(kind))

    return kind(array, _index_type(array)), generate


@intrinsic
def store(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write the value at `index` and the seven that follow it."""

    def generate(context: Any, builder: ir.IRBuilder, _signature: Any, values: Any) -> None:
        address = _address(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=4)

    return types.none(array, _index_type(array), _LanesType(array.dtype)), generate


def _gather(context: Any, builder: ir.IRBuilder, array: Any, values: Any, element: ir.Type) -> ir.Value:
    found = _vector(element)(None)
    for number in map(_INT, range(LANES)):
        index = builder.zext(builder.extract_element(values[1], number), ir.IntType(64))
        value = _read(builder, _address(context, builder, array, values[0], index), element)
        found = builder.insert_element(found, value, number)
    return found


@intrinsic
def gather(_typing: Any, array: Any, indices: Any) -> Any:
    """`array[indices]`, for an array of 32-bit integers."""
    return _INTS(array, _INTS), lambda context, builder, _s, values: _gather(
        context, builder, array, values, _INT
    )


@intrinsic
def gather_pairs(_typing: Any, array: Any, indices: Any) -> Any:
    """`array[indices]` and `array[indices + 1]`, in about the time of one `gather`."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        pairs = _gather(context, builder, array, values, ir.IntType(64))
        both = builder.bitcast(pairs, _vector(_INT, 2 * LANES))
        halves = [_shuffle(builder, both, range(first, 2 * LANES, 2)) for first in (0, 1)]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(_INTS, 2)(array, _INTS), generate
