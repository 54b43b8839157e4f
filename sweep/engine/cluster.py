"""A Dask cluster of worker processes on this machine."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from multiprocessing import resource_tracker
from unittest.mock import patch

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

CORES: int = CPU_COUNT  # Those that this process may use.

_CONFIG = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    # Dask's setting returns memory to the system so eagerly that each array is paged in anew.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.nanny.pre-spawn-environ.MALLOC_ARENA_MAX": 1,
}


@contextmanager
def local_cluster(workers: int) -> Iterator[Client]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_CONFIG))
        stack.enter_context(patch.dict(os.environ))  # Dask leaves its workers' variables in ours.
        # A spawned process runs its parent's script again, unless that claims to be `__main__`.
        # So a user's script needs no `if __name__ == "__main__"`.
        main, claim = sys.modules["__main__"], ModuleSpec("__main__", None)
        stack.enter_context(patch.object(main, "__spec__", claim, create=True))
        # A half-started cluster cannot be closed, so Ctrl-C waits for this thread.
        with ThreadPoolExecutor(1) as starter:
            client = starter.submit(_start, workers, stack).result()
        yield client


def _start(workers: int, stack: ExitStack) -> Client:
    if os.name == "posix":
        # Ctrl-C reaches every process of the terminal, but only the driver should answer it.
        # Workers inherit this thread's mask, which starting the tracker later would clear.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        # Whoever can reach a scheduler can run code as this user, so only we hold its keys.
        security=True,
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,  # Nothing can be spilled, so a limit could only stall the run.
        silence_logs=logging.CRITICAL,
    )
    stack.enter_context(cluster)
    client: Client = stack.enter_context(Client(cluster, set_as_default=False))
    return client
