"""BLAS gives other bits on other numbers of threads, so the pipeline always runs it on one."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)  # Finding the libraries takes milliseconds.


def one_blas_thread() -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = _pools().limit(limits=1)
    return limit
