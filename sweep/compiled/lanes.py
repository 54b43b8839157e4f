"""A Numba number type that holds one float64 for each of WIDTH hosts, or pairs of species.

Left to itself, Numba vectorises a loop over hosts with every partial sum in memory. As one
value the sums stay in registers, and a kernel reads like the scalar formula. LLVM splits the
vector into whatever the processor has. Lanes never mix, so a host's bits do not depend on its
neighbours.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numba.np.arrayobj import populate_array

from sweep.compiled.kernels import inlined

WIDTH = 16

Lanes = Any  # These exist only inside compiled code.
LaneArray = Any


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(name=f"{WIDTH} x {element}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, WIDTH))


_NUMBERS, _MASK = Vector(types.float64), Vector(types.boolean)
_F64 = ir.VectorType(ir.DoubleType(), WIDTH)
_I64 = ir.VectorType(ir.IntType(64), WIDTH)
_I32 = ir.VectorType(ir.IntType(32), WIDTH)


def _instruction(result: Any, emit: Callable[..., Any]) -> Callable[..., Lanes]:
    """A compiled function of lanes, given the LLVM to emit. Scalars fill every lane."""

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        def widen(value: Any, kind: Any) -> Any:
            if isinstance(kind, Vector):
                return value
            number = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(_F64(None), number, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, _I32(None))

        values = cgutils.unpack_tuple(builder, packed[0])
        return emit(builder, *map(widen, values, signature.args[0]))

    def typed(_: Any, *operands: Any) -> Any:
        return result(types.StarArgTuple.from_types(operands)), generate

    return cast(Callable[..., Lanes], intrinsic(typed))


def _overload(operators: list[Any], result: Any, emit: Callable[..., Any]) -> None:
    instruction = _instruction(result, emit)

    def choose(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: instruction(left, right)
        return None

    for symbol in operators:
        overload(symbol)(choose)


_FUSE = ["contract"]  # Multiply-adds may fuse; nothing is reordered.
_overload([operator.add, operator.iadd], _NUMBERS, lambda b, x, y: b.fadd(x, y, flags=_FUSE))
_overload([operator.sub], _NUMBERS, lambda b, x, y: b.fsub(x, y, flags=_FUSE))
_overload([operator.mul], _NUMBERS, lambda b, x, y: b.fmul(x, y, flags=_FUSE))
_overload([operator.truediv], _NUMBERS, lambda b, x, y: b.fdiv(x, y))
_overload([operator.lt], _MASK, lambda b, x, y: b.fcmp_ordered("<", x, y))
_overload([operator.gt], _MASK, lambda b, x, y: b.fcmp_ordered(">", x, y))
_overload([operator.and_], _MASK, lambda b, x, y: b.and_(x, y))

fill = _instruction(_NUMBERS, lambda b, x: x)
where = _instruction(_NUMBERS, lambda b, mask, x, y: b.select(mask, x, y))
# Both give their second operand if either is NaN.
larger = _instruction(_NUMBERS, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
smaller = _instruction(_NUMBERS, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
magnitude = _instruction(
    _NUMBERS, lambda b, x: b.bitcast(b.and_(b.bitcast(x, _I64), _I64(2**63 - 1)), _F64)
)
any_lane = _instruction(
    types.boolean,
    lambda b, mask: b.icmp_unsigned("!=", b.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0)),
)
_low_bits_as_exponent = _instruction(
    _NUMBERS, lambda b, x: b.bitcast(b.shl(b.bitcast(x, _I64), _I64(52)), _F64)
)
_high_word = _instruction(
    _NUMBERS, lambda b, x: b.sitofp(b.trunc(b.lshr(b.bitcast(x, _I64), _I64(32)), _I32), _F64)
)


def _view(context: Any, builder: Any, kind: Any, source: Any, data: Any, shape: list[Any]) -> Any:
    """A C-ordered array at `data`, which keeps the array `source` alive."""
    view = context.make_array(kind)(context, builder)
    strides = [context.get_constant(types.intp, 8 * (WIDTH if kind.dtype == _NUMBERS else 1))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.bitcast(data, view.data.type)
    populate_array(view, data, shape, strides, strides[-1], source.meminfo)
    context.nrt.incref(builder, kind, view._getvalue())
    return view._getvalue()


def _typed_as_lanes(_: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        shape = cgutils.unpack_tuple(builder, source.shape)[:-1]
        return _view(context, builder, signature.return_type, source, source.data, shape)

    return types.Array(_NUMBERS, array.ndim - 1, "C", aligned=False)(array), generate


def _typed_reshape(_: Any, array: Any, shape: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        lengths = cgutils.unpack_tuple(builder, arguments[1])
        return _view(context, builder, signature.return_type, source, source.data, lengths)

    return array.copy(ndim=len(shape))(array, shape), generate


# The memory of a contiguous float64 array shaped (..., WIDTH), as an array of lanes.
as_lanes: Callable[[Any], LaneArray] = intrinsic(_typed_as_lanes)
# Unlike Numba's own, this lets the compiler see a constant length.
_reshape: Callable[[Any, tuple[int, ...]], Any] = intrinsic(_typed_reshape)

_LN2 = math.log(2)
_ROUNDER = 1.5 * 2.0**52 + 1023  # Adding this leaves a rounded, biased exponent in the low bits.
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(11, -1, -1))


@inlined
def exp(x: Lanes) -> Lanes:
    """e**x to 13 digits. It is 0 below e**-600, which keeps slow subnormal numbers away."""
    shifted = smaller(700.0, x) * (1 / _LN2) + _ROUNDER
    rest = x - (shifted - _ROUNDER) * _LN2
    total = fill(0.0)
    for coefficient in _EXP_SERIES:
        total = total * rest + coefficient
    return where(x < -600.0, 0.0, total * _low_bits_as_exponent(shifted))


@inlined
def rough_log(x: Lanes) -> Lanes:
    """ln x to within 0.03, read off the bits. Zero gives about -709."""
    return _high_word(x) * (_LN2 / 2**20) - (1023 * _LN2 - 0.03)


@inlined
def scratch(groups: int, rows: int) -> Any:
    """An empty (groups, rows, WIDTH) array that starts on a cache line."""
    size = groups * rows * WIDTH
    memory = np.empty(size + 8)
    skip = -np.intp(memory.ctypes.data) // 8 % 8
    return _reshape(memory[skip:], (groups, rows, WIDTH))


@inlined
def gather(table: Any, first: int, into: Any) -> None:
    """Copy WIDTH rows of `table` to the columns of `into`, repeating the last row if need be."""
    for lane in range(WIDTH):
        row = np.uintp(min(first + lane, len(table) - 1))
        for column in range(len(into)):
            into[column, lane] = table[row, column]
