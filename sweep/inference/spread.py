"""One table's work over several threads. In a sweep each core has its own tables instead."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Event
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")
Report = Callable[[str, int, int], None]  # What is being done, and how many parts of how many.
_spread: ContextVar[tuple[Callable[[], ThreadPoolExecutor], Report, Event] | None] = ContextVar(
    "spread", default=None
)


@contextmanager
def spreading(threads: Callable[[], int], report: Report) -> Iterator[None]:
    """Results do not depend on the number of threads, which is asked for only if it matters."""
    pool, ended = cache(lambda: ThreadPoolExecutor(threads(), "sweep-infer")), Event()
    token = _spread.set((pool, report, ended))
    try:
        yield
    finally:
        _spread.reset(token)
        ended.set()
        if pool.cache_info().currsize:
            pool().shutdown(cancel_futures=True)


def each(function: Callable[[Item], Result], items: Sequence[Item], what: str) -> Iterator[Result]:
    if not (spread := _spread.get()):
        yield from map(function, items)
        return
    for done, result in enumerate((spread[0]().map if items[1:] else map)(function, items), 1):
        spread[1](what, done, len(items))
        yield result


def abandonment() -> Callable[[], bool]:
    """A long part asks this now and then, so that Ctrl-C need not wait for it."""
    return spread[2].is_set if (spread := _spread.get()) else bool


def sources(generator: np.random.Generator, count: int) -> list[np.random.Generator]:
    """One for each part. Parts that run in turn can share one, which is quicker."""
    if not _spread.get():
        return [generator] * count
    return list(map(np.random.default_rng, generator.integers(2**63, size=count)))
