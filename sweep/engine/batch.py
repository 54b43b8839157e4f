"""Keeping as many jobs in a batch system as a run needs.

Dask's adaptive scaling counts workers where it should count jobs. With several workers in a job it
cancels queued jobs again and again, and never replaces one that has ended. So dask-jobqueue only
writes and submits the jobs, and this module decides when.
"""

import asyncio
import copy
import itertools
import logging
import math
import re
import shlex
import time
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import dask
from dask.utils import parse_timedelta

from sweep.engine.queues import State, cancel, state_of
from sweep.errors import SweepError

ROUND_SECONDS = 0.5  # The time between looks at the jobs.
ASKING_SECONDS = 10.0  # The time between questions to the queue, which all of its users share.
RETRY_SECONDS = 30.0  # The wait after a submission is refused.
IDLE_SECONDS = 60.0  # A job that is not needed is kept this long, in case another study follows.
SUBMITTING_SECONDS = 30.0  # The time between notices that a submission has had no answer.
# The run ends if no worker is left, and this many jobs in a row are refused or end without one.
MOST_FAILURES = 3
log = logging.getLogger(__name__)


@dataclass
class _Job:
    handle: Any  # dask-jobqueue's object for the job.
    asked_at: float  # When it was submitted, or when the queue was last asked about it.
    seen_at: float | None = None  # When it last had a worker. It is None while the job is queued.
    busy_at: float = 0.0  # When it last had a task, or else when it started.


class Jobs:
    """The WorkerSupply of a dask-jobqueue cluster: it submits, replaces and cancels the jobs.

    A job that is still queued is kept until the run ends, so that it never loses its place.
    The coroutines run on the cluster's event loop, beside the driver's thread.
    """

    def __init__(self, cluster: Any, kind: str, min_workers: int, max_workers: int) -> None:
        self._cluster = cluster
        self._kind = kind
        self._options = dict(cluster.new_spec["options"])
        if kind != "local-jobs":  # Those start in this folder, and with no shell.
            self._options["security"] = _with_absolute_paths(self._options["security"])
        self._min_jobs = math.ceil(min_workers / self._options["processes"])
        self._max_jobs = max_workers // self._options["processes"]
        self._address = str(cluster.scheduler.contact_address or cluster.scheduler.address)

        self._jobs: dict[int, _Job] = {}  # They are numbered by us, and not by the queue.
        self._numbers = itertools.count()
        self._unfinished_tasks = 0
        self._failures_in_a_row = 0
        self._next_submission_at = 0.0
        self._next_question_at = 0.0
        self._has_warned_of_refusal = False
        self._closing = asyncio.Event()

    @property
    def workers_requested(self) -> int:
        """The number of workers in all the jobs that are queued or running."""
        return len(self._jobs) * int(self._options["processes"])

    def provide_for(self, tasks: int) -> None:
        """Note how many tasks are unfinished, and raise any error that has stopped the jobs."""
        self._unfinished_tasks = tasks
        if self._background.done():
            self._background.result()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Submit the first job, manage the jobs in the background, and cancel them all at the end.

        If the first job is refused, the batch system's error is raised at once.
        """
        loop = self._cluster.loop.asyncio_loop
        self._background = asyncio.run_coroutine_threadsafe(self._submit_first(), loop)
        try:
            self._background.result()
            self._background = asyncio.run_coroutine_threadsafe(self._manage(), loop)
            yield
        finally:
            # A submission is left to finish, since only then is there a job's id to cancel.
            loop.call_soon_threadsafe(self._closing.set)
            wait([self._background])
            self._cluster.sync(self._cancel_all)

    async def _submit_first(self) -> None:
        job_id = await self._submit()
        # A queue that denies a job so new may be the wrong one to ask, as with `sbatch --clusters`.
        if await state_of(self._kind, job_id) is State.UNKNOWN:
            self._next_question_at = math.inf
            log.warning(
                "The queue does not know job %s, which it has just taken. If no worker joins, the "
                "job has failed at once, and its log says why",
                job_id,
            )

    async def _manage(self) -> None:
        while not self._closing.is_set():
            self._note_workers()
            await self._cancel_lost_and_idle()
            await self._check_a_queued_job()
            await self._submit_missing()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), ROUND_SECONDS)

    def _jobs_wanted(self) -> int:
        """Return enough jobs for a core for each task, within the limits, and at least one."""
        needed: int = math.ceil(self._unfinished_tasks / self._options["cores"])
        return max(1, min(max(needed, self._min_jobs), self._max_jobs))

    def _note_workers(self) -> None:
        """Record which jobs have a worker now, and which of those have a task."""
        now = time.monotonic()
        for worker in self._cluster.scheduler.workers.values():
            self._failures_in_a_row = 0
            # A worker has its job's name, with a number added if the job has several workers.
            match = re.search(r"-job-(\d+)(-\d+)?$", str(worker.name))
            if match and (job := self._jobs.get(int(match[1]))):
                if worker.processing or job.seen_at is None:
                    job.busy_at = now
                job.seen_at = now

    async def _cancel_lost_and_idle(self) -> None:
        """Cancel the jobs whose workers have gone, and those that are idle and not needed."""
        # A worker that is only restarting is back within this time.
        lost_after = parse_timedelta(dask.config.get("distributed.deploy.lost-worker-timeout"))
        now = time.monotonic()
        for number, job in list(self._jobs.items()):
            if job.seen_at is not None:
                is_idle = now - job.busy_at > IDLE_SECONDS
                is_lost = now - job.seen_at > lost_after
                if is_lost or (is_idle and len(self._jobs) > self._jobs_wanted()):
                    await self._cancel(number)

    async def _check_a_queued_job(self) -> None:
        """Ask the queue about one job that has had no worker. Only it knows if that has ended."""
        queued = [number for number, job in self._jobs.items() if job.seen_at is None]
        if not queued or time.monotonic() < self._next_question_at:
            return
        number = min(queued, key=lambda number: self._jobs[number].asked_at)
        job = self._jobs[number]
        job.asked_at = time.monotonic()
        self._next_question_at = job.asked_at + ASKING_SECONDS
        if await state_of(self._kind, job.handle.job_id) is not State.LIVE:
            await self._cancel(number)
            problem = f"Job {job.handle.job_id} ended before any of its workers had joined"
            self._count_failure(
                f"{problem}. Its log says why; check that nodes have this Python, see this folder "
                f"and can reach {self._address}"
            )
            log.warning("%s, and is replaced", problem)

    async def _submit_missing(self) -> None:
        if time.monotonic() < self._next_submission_at:
            return
        try:
            while len(self._jobs) < self._jobs_wanted() and not self._closing.is_set():
                await self._submit()
        except Exception as error:
            # Many queues limit a user's jobs, and then the run makes do with those that it has.
            self._next_submission_at = time.monotonic() + RETRY_SECONDS
            if not self._jobs:
                self._count_failure(f"The batch system refuses jobs: {error}")
            if not self._has_warned_of_refusal:
                self._has_warned_of_refusal = True
                last_line = str(error).strip().split("\n")[-1]
                log.warning("A job was refused, and will be tried again: %s", last_line)

    def _count_failure(self, problem: str) -> None:
        """Count a job that gave no worker, and end the run if there have been too many."""
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= MOST_FAILURES and not self._cluster.scheduler.workers:
            raise SweepError(
                f"{self._failures_in_a_row} jobs in a row gave no worker. What had finished is "
                f"stored. {problem}"
            )

    async def _submit(self) -> str:
        """Submit a job, and return the id that the batch system gives it."""
        number = next(self._numbers)
        name = f"{self._cluster.name}-job-{number}"
        handle = self._cluster.job_cls(self._address, name=name, **self._options)
        # Ctrl-C would also reach the submitting command, and kill it before it gives the job's id.
        handle._call = partial(handle._call, start_new_session=True)
        submitting = asyncio.ensure_future(handle.start())
        await asyncio.wait([submitting], timeout=SUBMITTING_SECONDS)
        while not submitting.done():
            if self._closing.is_set():
                submitting.cancel()
                log.warning("A job may yet be queued, as the batch system never answered; check")
                raise SweepError("the batch system gave no answer")
            log.warning("Waiting for the batch system to take a job")
            await asyncio.wait([submitting], timeout=SUBMITTING_SECONDS)
        submitting.result()  # This raises if the job was refused.
        self._jobs[number] = _Job(handle, asked_at=time.monotonic())
        return str(handle.job_id)

    async def _cancel(self, number: int) -> None:
        handle = self._jobs.pop(number).handle
        if self._kind == "local-jobs":
            with suppress(OSError):  # A job that has ended has no process to kill.
                await handle.close()
        elif not await cancel(self._kind, handle.cancel_command, handle.job_id):
            remedy = f"{handle.cancel_command} {handle.job_id}"
            log.warning("Job %s could not be cancelled; try `%s`", handle.job_id, remedy)

    async def _cancel_all(self) -> None:
        await asyncio.gather(*[self._cancel(number) for number in self._jobs])


def _with_absolute_paths(security: Any) -> Any:
    """Return a copy of Dask's TLS settings whose files a job can find from any folder.

    PBS and some other systems start a job in the user's home folder.
    """
    security = copy.copy(security)
    for name in ("tls_ca_file", "tls_worker_cert", "tls_worker_key"):
        file = getattr(security, name, None)  # Without TLS, `security` is None.
        if file and not file.startswith(("~", "$")):  # The job's shell expands those.
            # dask-jobqueue puts the paths in the job's script as they are, spaces and all.
            setattr(security, name, shlex.quote(str(Path(file).absolute())))
    return security
