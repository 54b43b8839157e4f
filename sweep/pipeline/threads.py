"""BLAS gives other bits on other numbers of threads, so the pipeline always runs it on one."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)  # Finding the libraries takes milliseconds.
# The limit holds for the whole process, so only the last of a worker's threads to leave lifts it.
_lock, _limit, _inside = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    global _inside
    with _lock:
        if not _inside:
            _limit.enter_context(_pools().limit(limits=1))
        _inside += 1
    try:
        yield
    finally:
        with _lock:
            _inside -= 1
            if not _inside:
                _limit.close()
