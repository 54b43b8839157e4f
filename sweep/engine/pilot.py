"""What a plan will cost, from a short trial of some of its tasks."""

import time
import tracemalloc
from dataclasses import dataclass, replace

import numpy as np
import psutil
from numcodecs import Blosc

from sweep.engine.plan import Plan
from sweep.engine.task import Task, perform
from sweep.store.writer import Piece

MAX_TRIALS = 8
TRIAL_SECONDS = 0.02


@dataclass(frozen=True)
class Estimate:
    cpu_seconds: float
    worker_bytes: float
    store_bytes: float


def estimate(plan: Plan) -> Estimate:
    """Each batch of tasks is scaled from the trial that is nearest to it in size."""
    batches = sorted(plan.batches, key=lambda batch: _weight(batch.first))
    seconds = memory = size = 0.0
    for similar in np.array_split(np.arange(len(batches)), max(1, min(len(batches), MAX_TRIALS))):
        if similar.size:
            tried = batches[similar[len(similar) // 2]].first
            overhead, each_seconds, each_memory, each_detail, each_root = _trial(tried)
            for batch in (batches[n] for n in similar):
                ratio, count = _weight(batch.first) / _weight(tried), batch.networks()
                seconds += len(batch.starts) * overhead + count * each_seconds * ratio
                size += batch.networks(below=plan.manifest.study.detailed) * each_detail * ratio
                size += count * each_root * len(batch.first.jobs) / len(tried.jobs)
                memory = max(memory, each_memory * ratio * int((batch.stops - batch.starts).max()))
    # This process has by now loaded what a worker does.
    return Estimate(seconds, memory + psutil.Process().memory_info().rss, size)


def _weight(task: Task) -> int:
    settings = task.jobs[0].settings
    return settings.hosts.count * settings.community.species * len(task.jobs)


def _trial(task: Task) -> tuple[float, float, float, float, float]:
    """Seconds a task; then for each network, seconds and bytes of memory, detail and scores."""

    def first(count: int) -> tuple[int, list[Piece]]:
        """The bytes of detail, and the scores."""
        jobs = (
            replace(j, finished=None, detail=replace(j.detail, block=count, detailed=count))
            for j in task.jobs
        )
        size, pieces = 0, []
        for chunks, small, _ in perform(replace(task, networks=range(count), jobs=tuple(jobs))):
            size += sum(map(len, chunks.values()))
            pieces += small
        return size, pieces

    first(1)  # Loads, or compiles, the solver.
    count, times, most = 1, [], min(task.jobs[0].detail.block, task.jobs[0].detail.sizes["network"])
    while True:
        start = time.process_time()
        detail, pieces = first(count)
        times.append(time.process_time() - start)
        if times[-1] > TRIAL_SECONDS or count >= most:
            break
        count = min(4 * count, most)
    each = max(times[-1] - times[0], 0) / (count - 1) if count > 1 else times[0]
    tracemalloc.start()
    first(traced := min(count, 16))  # Tracing is slow.
    memory = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    root = sum(len(Blosc().encode(v)) for piece in pieces for v in piece.results.values())
    return max(times[0] - each, 0), each, memory / traced, detail / count, root / count
