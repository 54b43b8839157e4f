"""Feeding a plan's tasks to a cluster, and its results to the store."""

import logging
import math
import pickle
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from distributed import Client, Future, KilledWorker, as_completed

from sweep.engine.admission import admitted
from sweep.engine.backlog import Backlog, Task
from sweep.engine.blocks import Block
from sweep.engine.compute import failure_of
from sweep.engine.crashes import notes_key
from sweep.engine.failed import FailureLog
from sweep.engine.left_out import LeftOut
from sweep.engine.plan import Plan
from sweep.engine.stalls import Stalls
from sweep.engine.supply import ClientWithSupply
from sweep.engine.worker import BlockReport, Ticket, work
from sweep.errors import StoreError, SweepError
from sweep.store.writer import Writer

FLUSH_SECONDS = 3.0
TASKS_PER_THREAD = 3  # Submitted ahead: no worker waits, and memory does not grow with the plan.
FEWEST_TASKS = 16  # So that an adaptive cluster sees a demand.
# Dask gives up on a task after a few of its workers have died, which preemption can do by chance.
# It is then submitted again, to be done in isolation, where a crash names its cause.
RESUBMISSIONS = 2
WAITING_SECONDS = 30.0  # Between reminders that there are no workers.
SILENCE_SECONDS = 60.0  # After which the scheduler counts as lost.
log = logging.getLogger(__name__)


def drive(plan: Plan, writer: Writer, client: Client, advance: Callable[[int], None]) -> FailureLog:
    """Compute all of a plan, telling `advance` of the networks done. Return what failed."""
    try:
        with admitted(client, writer.fence) as ticket:
            return _Driver(plan, writer, client, advance).run(ticket)
    except Exception as error:
        if isinstance(error, SweepError) or (client.status == "running" and not _is_lost(error)):
            raise
    raise _lost_scheduler()


def _is_lost(error: Exception) -> bool:
    """Tell Dask's connection errors, which have no number, from those of the file system."""
    return isinstance(error, OSError) and error.errno is None


def _lost_scheduler() -> SweepError:
    return SweepError(
        "The connection to the scheduler was lost. What had finished is stored, and the same "
        "command will carry on from there"
    )


class _Driver:
    """It keeps a cluster supplied with tasks, and writes what they return."""

    def __init__(
        self, plan: Plan, writer: Writer, client: Client, advance: Callable[[int], None]
    ) -> None:
        self._writer, self._client, self._advance = writer, client, advance
        self._backlog = Backlog(plan)
        self._threads = 0  # Of all the cluster's workers.
        self._running: dict[Future[Any], Task] = {}
        self._finished = as_completed(loop=client.loop, with_results=True, raise_errors=False)
        self._kills: Counter[object] = Counter()  # How often each block's task has lost workers.
        self._remind_at = time.monotonic() + FLUSH_SECONDS / 2
        self._supply = client.supply if isinstance(client, ClientWithSupply) else None
        self._failures = FailureLog(writer)
        self._stalls = Stalls(client, plan.manifest.study)
        self._left_out = LeftOut(plan.manifest.study)

    def run(self, ticket: Ticket) -> FailureLog:
        flushed = -math.inf
        try:
            while True:
                if time.monotonic() - flushed > FLUSH_SECONDS:
                    self._writer.flush()
                    self._count_threads()
                    self._name_stalls()
                    flushed = time.monotonic()
                self._submit(ticket)
                if not self._running:
                    break
                if self._supply:
                    self._supply.provide_for(self._backlog.left + len(self._running))
                if not (batch := self._finished.next_batch(block=False)):
                    time.sleep(0.01)
                for future, result in batch:
                    self._collect(future, result)
        except BaseException:
            with suppress(StoreError):  # An interrupted run keeps what it has finished.
                self._writer.flush()
            raise
        finally:
            for future in self._running:
                future.release()
        self._writer.flush()
        self._ask_scheduler("set_metadata", keys=[notes_key(ticket[-1])], value={})
        self._left_out.report()
        self._failures.skipped = self._backlog.skipped
        return self._failures

    def _ask_scheduler(self, question: str, **arguments: Any) -> Any:
        """Ask the scheduler, but unlike the client's own methods give up if it has frozen."""
        ask = getattr(self._client.scheduler, question)
        return self._client.sync(ask, **arguments, callback_timeout=SILENCE_SECONDS)

    def _count_threads(self) -> None:
        if self._client.status != "running":
            raise _lost_scheduler()
        self._threads = sum(self._ask_scheduler("ncores").values())
        if self._threads:
            self._remind_at = time.monotonic()
        elif time.monotonic() > self._remind_at:
            self._remind_at = time.monotonic() + WAITING_SECONDS
            asked = len(getattr(self._client.cluster, "requested", ()))
            if self._supply:
                asked = self._supply.workers_requested
            scheduler: Any = self._client.scheduler
            queued = f"; it has asked for {asked}, and none has started yet" if asked else ""
            log.warning("Waiting for workers to join %s%s", scheduler.address, queued)

    def _name_stalls(self) -> None:
        if self._running:
            tasks = {future.key: task for future, task in self._running.items()}
            self._stalls.report(self._ask_scheduler("processing"), tasks)

    def _submit(self, ticket: Ticket) -> None:
        tasks: list[Task] = []
        room = max(TASKS_PER_THREAD * self._threads, FEWEST_TASKS) - len(self._running)
        while len(tasks) < room and (task := self._backlog.take(max(self._threads, 1))):
            tasks.append(task)
        if tasks:
            pickled = [pickle.dumps(task) for task in tasks]
            has_killed = [any(self._kills[_name(block)] for block in task) for task in tasks]
            futures = self._client.map(work, [ticket] * len(tasks), pickled, has_killed, pure=False)
            self._running.update(zip(futures, tasks, strict=True))
            self._finished.update(futures)

    def _collect(self, future: "Future[Any]", result: Any) -> None:
        task = self._running.pop(future)
        if not isinstance(result, list):
            error = _killed_worker(future, result)
            self._kills.update(_name(block) for block in task)
            self._backlog.put_back([b for b in task if self._kills[_name(b)] <= RESUBMISSIONS])
            task = [block for block in task if self._kills[_name(block)] > RESUBMISSIONS]
            result = [
                BlockReport([], [failure_of(job, error) for job in block.jobs], has_failed=True)
                for block in task
            ]
        future.release()
        self._stalls.finished(sum(outcome.seconds for outcome in result))
        for block, outcome in zip(task, result, strict=True):
            for piece in outcome.pieces:
                self._writer.add(piece)
                self._left_out.add(piece)
            if outcome.has_failed:
                self._backlog.failed(block)
                self._failures.add_failed_block(block, outcome.failures)
            else:
                self._backlog.succeeded(block, outcome.seconds)
                self._failures.add_failed_estimates(outcome.failures)
            self._advance(block.size)


def _name(block: Block) -> tuple[tuple[str, ...], range]:
    return block.kind, block.networks


def _killed_worker(future: "Future[Any]", result: Any) -> KilledWorker:
    """Return the error of a task that has lost its workers. Any other ends the run."""
    if future.status != "error":
        raise _lost_scheduler()
    _, error, _ = result
    if isinstance(error, KilledWorker):
        return error
    if isinstance(error, SweepError):
        raise error
    raise SweepError(
        f"A worker could not take its task ({type(error).__name__}: {error}); "
        "check that it has the driver's glv-sweep. What had finished is stored"
    )
