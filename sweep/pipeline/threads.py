"""BLAS gives other bits on other numbers of threads, so the pipeline always runs it on one."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)  # Finding the libraries takes milliseconds.
# The limit holds for the whole process, so only the last of a worker's threads to leave lifts it.
_lock = threading.Lock()
_limit = ExitStack()
_inside = 0  # The number of calls that are running under the limit.


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread within a `with` block or a decorated function. These may nest."""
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
