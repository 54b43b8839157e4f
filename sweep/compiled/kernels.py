"""Decorators that compile functions with Numba, and two small functions for compiled code.

A kernel is a compiled function that Python calls. In all compiled code, dividing by zero gives
infinity or NaN as in NumPy. Inner loops often index with unsigned integers (`np.uintp`), because
Numba checks every signed index for being negative.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk.

    Other threads can run while it does.
    """
    # Numba's cache does not notice changes to other files that a function calls. It files the code
    # under this name, so a digest of those files in the name makes it compile anew.
    subpackage = function.__module__.split(".")[1]
    function.__qualname__ += f"_{_source_digest(subpackage)}"
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # On a cluster's nodes, there may be no folder to write it to.
        compiled.enable_caching()
    return cast(Function, compiled)


@cache
def _source_digest(subpackage: str) -> str:
    """Return a hash of every file that a kernel in this subpackage of `sweep` could call."""
    here = Path(__file__).parent
    sources = [file.read_bytes() for file in sorted((here.parent / subpackage).rglob("*.py"))]
    compiled = [source for source in sources if b"sweep.compiled" in source]
    tools = [file.read_bytes() for file in sorted(here.glob("*.py"))]
    return hashlib.blake2b(b"".join(compiled + tools), digest_size=5).hexdigest()


def subroutine(function: Function, inline: bool = False) -> Function:
    """Compile a function that only other compiled code calls, which is quicker to compile."""
    options = {"forceinline": inline, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def inlined(function: Function) -> Function:
    """Compile a function that only other compiled code calls, and copy it into each caller."""
    return subroutine(function, inline=True)


@intrinsic  # type: ignore[untyped-decorator]
def count_bits(_typing_context: Any, word: Any) -> Any:
    """Return the number of bits that are set in a 64-bit word, by one processor instruction."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), generate


@numba.njit(fastmath={"reassoc", "contract"})  # type: ignore[untyped-decorator]
def dot(one: Any, other: Any) -> float:
    """Return the dot product of two vectors.

    The compiler may reorder the sum to add several terms at once. On any one kind of processor it
    always does so in the same way.
    """
    total = 0.0
    for n in range(len(one)):
        total += one[n] * other[n]
    return total
