"""A Dask cluster of worker processes on this machine."""

import logging
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from multiprocessing import resource_tracker
from typing import Any
from unittest.mock import patch

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Status

from sweep.engine.interrupts import start_uninterrupted
from sweep.engine.supply import ClientWithSupply
from sweep.errors import SweepError

CORES: int = CPU_COUNT  # The number of cores that this process may use.
# When no worker is left, the run ends if none has come back within this time,
RESTART_SECONDS = 300.0
# or once each has been started more than this many times.
MOST_STARTS = 4

_CONFIG = {
    # Dask would close a worker for good if it took over 15 s to restart, as on a busy machine.
    "distributed.deploy.lost-worker-timeout": "1000 days",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    # Dask's setting returns memory to the system so eagerly that each array is paged in anew.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.nanny.pre-spawn-environ.MALLOC_ARENA_MAX": 1,
}


class _LocalWorkers:
    """The WorkerSupply of a local cluster.

    Dask gives each worker a "nanny", which restarts it if it dies. So this class only has to notice
    when the nannies no longer succeed.
    """

    def __init__(self, cluster: Any) -> None:
        self._cluster = cluster
        self.workers_requested = len(cluster.workers)
        self._give_up_at: float | None = None  # It is set while there is no worker.
        self._restarts: set[int] = set()  # The processes that have been started in that time.

    def provide_for(self, tasks: int) -> None:
        """Raise SweepError if all the workers have died, and are not coming back."""
        if self._cluster.scheduler.workers:
            self._give_up_at = None
            return
        if self._give_up_at is None:
            self._give_up_at = time.monotonic() + RESTART_SECONDS
            self._restarts.clear()
        process_ids = self._cluster.sync(self._process_ids)
        self._restarts.update(pid for pid in process_ids if pid)
        keeps_dying = len(self._restarts) > MOST_STARTS * self.workers_requested
        if not process_ids or keeps_dying or time.monotonic() > self._give_up_at:
            raise SweepError(
                "The workers on this machine have died, and do not start again. What had finished "
                "is stored; check that there is free memory and disk space, and run again"
            )

    async def _process_ids(self) -> list[int | None]:
        """Return the id of each running nanny's worker process, or None if it has none just now.

        This is a coroutine because it must run on the nannies' own event loop.
        """
        nannies = self._cluster.workers.values()
        return [nanny.pid for nanny in nannies if nanny.status == Status.running]

    async def abandon_restarts(self) -> None:
        """Kill the workers that are still starting, since Dask would wait for them to close."""
        for nanny in list(self._cluster.workers.values()):
            if nanny.pid and nanny.process.status == Status.starting:
                nanny.close_gracefully()  # This keeps the nanny from starting another.
                await nanny.process.process.kill()


@contextmanager
def local_cluster(workers: int) -> Iterator[Client]:
    """Start this many worker processes, give their client, and shut them down afterwards."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_CONFIG))
        stack.enter_context(patch.dict(os.environ))  # Dask leaves its workers' variables in ours.
        # A spawned process runs its parent's script again, unless that claims to be `__main__`.
        # So a user's script needs no `if __name__ == "__main__"`.
        spec = ModuleSpec("__main__", None)
        stack.enter_context(patch.object(sys.modules["__main__"], "__spec__", spec, create=True))
        cluster = start_uninterrupted(stack, lambda: _start(workers))
        supply = _LocalWorkers(cluster)
        stack.callback(cluster.sync, supply.abandon_restarts)
        yield start_uninterrupted(stack, lambda: ClientWithSupply(cluster, supply))


def _start(workers: int) -> LocalCluster:
    """Start the cluster. This blocks Ctrl-C in its thread, so that must not be the main one."""
    if os.name == "posix":
        # Ctrl-C reaches every process of the terminal, but only the driver should answer it.
        # Workers inherit the signals that this thread blocks. Python's resource tracker unblocks
        # Ctrl-C when it starts, so it is started first.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    return LocalCluster(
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
