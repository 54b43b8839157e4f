"""A number type for compiled code that holds `WIDTH` float64 values, which are called its lanes.

Each lane belongs to one host, or to one pair of species. Arithmetic on such a value acts on all of
its lanes at once, so a kernel reads like the formula for one host and computes sixteen. Left to
itself, Numba would keep every partial sum of a loop over hosts in memory. As one value, the sums
stay in the processor's registers. Lanes never mix, so a host's results do not depend on the others.

Compiled code has `+`, `+=`, `-`, `*`, `/`, `<`, `>` and `&` on lanes, and the functions below.
An ordinary number among the operands stands for that number in every lane.

The first half of this file teaches Numba the type, by telling it which instructions of its compiler
LLVM to emit. LLVM then splits the vector into pieces of whatever size the processor has.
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

# A value of this type, and an array of such values, exist only inside compiled code.
Lanes = Any
LaneArray = Any


class Vector(types.Type):  # type: ignore[misc]
    """Numba's type for `WIDTH` numbers, or for a mask of `WIDTH` booleans."""

    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(name=f"{WIDTH} x {element}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    """This tells Numba to hold a `Vector` as one of LLVM's vectors."""

    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, WIDTH))


_NUMBERS, _MASK = Vector(types.float64), Vector(types.boolean)
_F64 = ir.VectorType(ir.DoubleType(), WIDTH)
_I64 = ir.VectorType(ir.IntType(64), WIDTH)
_I32 = ir.VectorType(ir.IntType(32), WIDTH)


def _instruction(result: Any, emit: Callable[..., Any]) -> Callable[..., Lanes]:
    """Return a function of lanes that compiled code can call.

    `result` is the Numba type that it returns. `emit` takes LLVM's builder and the operands, and
    emits the instructions.
    """

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        def to_vector(value: Any, kind: Any) -> Any:
            if isinstance(kind, Vector):
                return value
            # An ordinary number is put in the first lane, and copied from there to all of them.
            number = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(_F64(None), number, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, _I32(None))

        values = cgutils.unpack_tuple(builder, packed[0])
        return emit(builder, *map(to_vector, values, signature.args[0]))

    def typed(_: Any, *operands: Any) -> Any:
        return result(types.StarArgTuple.from_types(operands)), generate

    return cast(Callable[..., Lanes], intrinsic(typed))


def _overload(operators: list[Any], result: Any, emit: Callable[..., Any]) -> None:
    """Make these Python operators emit an instruction, whenever an operand is a `Vector`."""
    instruction = _instruction(result, emit)

    def choose(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: instruction(left, right)
        return None

    for symbol in operators:
        overload(symbol)(choose)


# In what follows, `b` is LLVM's builder of instructions, and x and y are the operands.
_FUSE = ["contract"]  # A multiplication and an addition may become one, but nothing is reordered.
_overload([operator.add, operator.iadd], _NUMBERS, lambda b, x, y: b.fadd(x, y, flags=_FUSE))
_overload([operator.sub], _NUMBERS, lambda b, x, y: b.fsub(x, y, flags=_FUSE))
_overload([operator.mul], _NUMBERS, lambda b, x, y: b.fmul(x, y, flags=_FUSE))
_overload([operator.truediv], _NUMBERS, lambda b, x, y: b.fdiv(x, y))
_overload([operator.lt], _MASK, lambda b, x, y: b.fcmp_ordered("<", x, y))
_overload([operator.gt], _MASK, lambda b, x, y: b.fcmp_ordered(">", x, y))
_overload([operator.and_], _MASK, lambda b, x, y: b.and_(x, y))

# fill(number) has that number in every lane.
fill = _instruction(_NUMBERS, lambda b, x: x)
# where(mask, x, y) has x in the lanes in which the mask is true, and y in the others.
where = _instruction(_NUMBERS, lambda b, mask, x, y: b.select(mask, x, y))
# larger(x, y) and smaller(x, y) choose lane by lane. Both give y where either is NaN.
larger = _instruction(_NUMBERS, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
smaller = _instruction(_NUMBERS, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
# magnitude(x) is the absolute value, from clearing the sign bit.
magnitude = _instruction(
    _NUMBERS, lambda b, x: b.bitcast(b.and_(b.bitcast(x, _I64), _I64(2**63 - 1)), _F64)
)
# any_lane(mask) is one boolean, which says whether the mask is true in any lane.
any_lane = _instruction(
    types.boolean,
    lambda b, mask: b.icmp_unsigned("!=", b.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0)),
)
# A float64 has a sign bit, 11 bits for its exponent plus 1023, and 52 for its fraction. This moves
# the lowest bits of x into the exponent's place, which makes a power of 2.
_low_bits_as_exponent = _instruction(
    _NUMBERS, lambda b, x: b.bitcast(b.shl(b.bitcast(x, _I64), _I64(52)), _F64)
)
# This reads the top 32 bits of x as a whole number, which is about 2²⁰ (log₂ x + 1023).
_high_word = _instruction(
    _NUMBERS, lambda b, x: b.sitofp(b.trunc(b.lshr(b.bitcast(x, _I64), _I64(32)), _I32), _F64)
)


def _view(context: Any, builder: Any, signature: Any, array: Any, shape: list[Any]) -> Any:
    """Emit a C-ordered view of the array's memory, with this shape and the signature's type."""
    kind = signature.return_type
    view = context.make_array(kind)(context, builder)
    item_bytes = 8 * WIDTH if kind.dtype == _NUMBERS else 8
    strides = [context.get_constant(types.intp, item_bytes)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.bitcast(array.data, view.data.type)
    populate_array(view, data, shape, strides, strides[-1], array.meminfo)
    context.nrt.incref(builder, kind, view._getvalue())  # The view keeps the memory alive.
    return view._getvalue()


@intrinsic  # type: ignore[untyped-decorator]
def as_lanes(_typing_context: Any, array: Any) -> Any:
    """Return a view of a contiguous (..., WIDTH) array of float64, as a (...) array of lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        shape = cgutils.unpack_tuple(builder, source.shape)[:-1]
        return _view(context, builder, signature, source, shape)

    return types.Array(_NUMBERS, array.ndim - 1, "C", aligned=False)(array), generate


@intrinsic  # type: ignore[untyped-decorator]
def _reshape(_typing_context: Any, array: Any, shape: Any) -> Any:
    """Return a view with this shape. Unlike Numba's own, it shows constant lengths to LLVM."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        lengths = cgutils.unpack_tuple(builder, arguments[1])
        return _view(context, builder, signature, source, lengths)

    return array.copy(ndim=len(shape))(array, shape), generate


_LN2 = math.log(2)
# A sum with this is so large that it is rounded to a whole number, which its lowest bits then hold.
_ROUNDER = 1.5 * 2.0**52 + 1023
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(11, -1, -1))


@inlined
def exp(x: Lanes) -> Lanes:
    """Return e to the power x, to 13 digits.

    The result is 0 for x below -600, because arithmetic on the tiniest (subnormal) numbers is slow.
    """
    # With x = k ln 2 + remainder, the result is 2**k times a Taylor series in the small remainder.
    shifted = smaller(700.0, x) * (1 / _LN2) + _ROUNDER
    remainder = x - (shifted - _ROUNDER) * _LN2
    total = fill(0.0)
    for coefficient in _EXP_SERIES:
        total = total * remainder + coefficient
    return where(x < -600.0, 0.0, total * _low_bits_as_exponent(shifted))


@inlined
def rough_log(x: Lanes) -> Lanes:
    """Return ln x to within 0.03, by reading it off the bits of x. Zero gives about -709."""
    return _high_word(x) * (_LN2 / 2**20) - (1023 * _LN2 - 0.03)


@inlined
def scratch(groups: int, rows: int) -> Any:
    """Return an empty (groups, rows, WIDTH) array, aligned so that its lanes are quick to read."""
    memory = np.empty(groups * rows * WIDTH + 8)
    # The processor reads lines of 64 bytes, or 8 numbers. So many lie before the next line's start.
    skip = -np.intp(memory.ctypes.data) // 8 % 8
    return _reshape(memory[skip:], (groups, rows, WIDTH))


@inlined
def gather(table: Any, first: int, into: Any) -> None:
    """Copy `WIDTH` rows of `table`, from row `first` on, to the columns of `into`.

    If the table ends before that, its last row fills the spare lanes.
    """
    for lane in range(WIDTH):
        row = np.uintp(min(first + lane, len(table) - 1))
        for column in range(len(into)):
            into[column, lane] = table[row, column]
