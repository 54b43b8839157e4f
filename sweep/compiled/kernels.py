"""Numba's options for this package, and an instruction that it lacks."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def shared(function: Function, inline: bool = False) -> Function:
    """Compile a function that only other compiled code calls."""
    options = {"forceinline": inline, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def inlined(function: Function) -> Function:
    """The same, copied into each caller."""
    return shared(function, inline=True)


def _typed_count_bits(_: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _, builder, __, words: builder.ctpop(words[0])


count_bits: Callable[[Any], int] = intrinsic(_typed_count_bits)


def _dot(one: Any, other: Any) -> Any:
    total = 0.0
    for n in range(len(one)):
        total += one[n] * other[n]
    return total


# The sum may be reordered into vector lanes, which one processor always does alike.
dot: Callable[[Any, Any], float] = numba.njit(fastmath={"reassoc", "contract"})(_dot)
