"""Numba's options for this package, and an instruction that it lacks."""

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
    """Compile a function that Python calls, and keep it on disk."""
    # Numba keeps it under this name, and would notice no change in another file that it calls.
    function.__qualname__ += f"_{_digest(function.__module__.split('.')[1])}"
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # On a cluster's nodes, no folder for it may be writable.
        compiled.enable_caching()
    return cast(Function, compiled)


@cache
def _digest(layer: str) -> str:
    """Of all the compiled code that a kernel of this layer can reach."""
    here = Path(__file__).parent
    own = (file.read_bytes() for file in sorted((here.parent / layer).rglob("*.py")))
    sources = [source for source in own if b"sweep.compiled" in source]
    sources += [file.read_bytes() for file in sorted(here.glob("*.py"))]
    return hashlib.blake2b(b"".join(sources), digest_size=5).hexdigest()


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
