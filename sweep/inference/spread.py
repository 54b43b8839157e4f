"""Spreading the work on one table over several threads, as `sweep infer` does.

Estimators always call `map_parts`, which uses threads only inside `using_threads`. A sweep does not
use them, because there each core has tables of its own.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Event
from typing import NamedTuple, TypeVar

import numpy as np

Part = TypeVar("Part")
Result = TypeVar("Result")
# It is told what is being done, how many parts are finished, and how many there are.
Report = Callable[[str, int, int], None]


class _Threads(NamedTuple):
    pool: Callable[[], ThreadPoolExecutor]  # The first call starts the pool.
    report: Report
    ended: Event


_threads: ContextVar[_Threads | None] = ContextVar("threads", default=None)


@contextmanager
def using_threads(count: Callable[[], int], report: Report) -> Iterator[None]:
    """Let `map_parts` use threads meanwhile. Results do not depend on how many there are.

    `count` gives their number. That can be slow to find out, so it is called only if it matters.
    """
    pool = cache(lambda: ThreadPoolExecutor(count(), "sweep-infer"))
    ended = Event()
    token = _threads.set(_Threads(pool, report, ended))
    try:
        yield
    finally:
        _threads.reset(token)
        ended.set()
        if pool.cache_info().currsize:
            pool().shutdown(cancel_futures=True)


def map_parts(
    function: Callable[[Part], Result], parts: Sequence[Part], what: str
) -> Iterator[Result]:
    """Yield the function's result for each part, in order, and report progress under `what`."""
    threads = _threads.get()
    if not threads:
        yield from map(function, parts)
        return
    apply = threads.pool().map if len(parts) > 1 else map
    for done, result in enumerate(apply(function, parts), 1):
        threads.report(what, done, len(parts))
        yield result


def cancellation_check() -> Callable[[], bool]:
    """Return a function that says whether the work has been given up, as it is after Ctrl-C.

    A long part calls it now and then, so that the user need not wait for that part to end.
    """
    threads = _threads.get()
    return threads.ended.is_set if threads else lambda: False


def generators_for_parts(generator: np.random.Generator, count: int) -> list[np.random.Generator]:
    """Return a generator for each part. Parts that run in turn share one, which is quicker."""
    if not _threads.get():
        return [generator] * count
    return [np.random.default_rng(seed) for seed in generator.integers(2**63, size=count)]
