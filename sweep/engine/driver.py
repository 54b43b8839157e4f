"""Feeding a plan's tasks to a cluster, and its results to the store."""

import math
import time
from collections.abc import Callable
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from distributed import Client, Future

from sweep.catalog.variables import Status
from sweep.engine.plan import Plan
from sweep.engine.task import Task, perform
from sweep.store.failures import Failure
from sweep.store.writer import Piece, Writer

FLUSH_SECONDS = 3.0
TASKS_PER_THREAD = 3  # Submitted ahead: workers never wait, and memory does not grow with the plan.


def drive(plan: Plan, writer: Writer, client: Client, advance: Callable[[int], None]) -> list[str]:
    """Run every task, and return the messages of those that failed."""
    tasks = iter(plan)
    errors: list[str] = []
    running: dict[Future[Any], Task] = {}
    finished: SimpleQueue[Future[Any]] = SimpleQueue()
    declared: set[str] = set()
    window, flushed = 0, -math.inf
    try:
        while True:
            if time.monotonic() - flushed > FLUSH_SECONDS:
                writer.flush()
                flushed = time.monotonic()
                window = TASKS_PER_THREAD * max(1, sum(client.nthreads().values()))
            for task in islice(tasks, max(0, window - len(running))):
                for job in task.jobs:
                    if job.detail.key not in declared:
                        job.detail.declare()
                        declared.add(job.detail.key)
                future = client.submit(perform, task, pure=False)
                running[future] = task
                future.add_done_callback(finished.put)
            if not running:
                return errors
            try:
                future = finished.get(timeout=1)
            except Empty:
                continue
            task = running.pop(future)
            if future.status == "error":
                error = future.exception()
                errors.append(f"{type(error).__name__}: {error}")
                _record_failure(plan, writer, task, errors[-1])
            else:
                for piece in future.result():
                    writer.add(piece)
            future.release()
            advance(task.size)
    finally:
        writer.flush()  # An interrupted run keeps what it has finished.
        client.cancel(list(running))


def _record_failure(plan: Plan, writer: Writer, task: Task, message: str) -> None:
    start, stop = task.networks.start, task.networks.stop
    for job in task.jobs:
        Failure(job.detail.key, start, stop, message).save(writer.location, job.detail.block)
        for row in job.rows:
            for column in job.methods:
                before = plan.status[row, start:stop, column]
                status = np.where(before == Status.NOT_RUN, Status.ERROR.value, before)
                writer.add(Piece(row, task.networks, {"status": status}, column))
