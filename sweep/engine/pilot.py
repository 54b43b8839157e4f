"""What a plan will cost, from a short trial of some of its tasks."""

import tempfile
import time
import tracemalloc
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numcodecs import Blosc

from sweep.engine.plan import Plan
from sweep.engine.task import Task, perform
from sweep.store.location import Location

MAX_TRIALS = 8
TRIAL_SECONDS = 0.06


@dataclass(frozen=True)
class Estimate:
    cpu_seconds: float
    worker_bytes: float
    store_bytes: float


def estimate(plan: Plan) -> Estimate:
    """Each kind of task is scaled from the trial that is nearest to it in size."""
    first: dict[tuple[str, ...], Task] = {}
    networks: dict[tuple[str, ...], list[range]] = defaultdict(list)
    for task in plan:
        kind = tuple(job.detail.key for job in task.jobs)
        first.setdefault(kind, task)
        networks[kind].append(task.networks)

    kinds = sorted(first, key=lambda kind: _weight(first[kind]))
    seconds = memory = size = 0.0
    detailed = plan.manifest.study.detailed
    for similar in np.array_split(np.arange(len(kinds)), max(1, min(len(kinds), MAX_TRIALS))):
        if similar.size:
            tried = first[kinds[similar[len(similar) // 2]]]
            overhead, each_seconds, each_memory, each_detail, each_root = _trial(tried)
            for kind in (kinds[n] for n in similar):
                ratio = _weight(first[kind]) / _weight(tried)
                count = sum(map(len, networks[kind]))
                kept = sum(
                    len(range(span.start, min(span.stop, detailed))) for span in networks[kind]
                )
                seconds += len(networks[kind]) * overhead + count * each_seconds * ratio
                size += kept * each_detail * ratio + count * each_root * len(kind) / len(tried.jobs)
                memory = max(memory, each_memory * ratio * max(map(len, networks[kind])))
    # This process has by now loaded what a worker does.
    return Estimate(seconds, memory + psutil.Process().memory_info().rss, size)


def _weight(task: Task) -> int:
    settings = task.jobs[0].settings
    return settings.hosts.count * settings.community.species * len(task.jobs)


def _trial(task: Task) -> tuple[float, float, float, float, float]:
    """Seconds a task; then for each network, seconds and bytes of memory, detail and scores."""
    with tempfile.TemporaryDirectory() as folder:

        def first(count: int) -> Task:
            small: dict[str, Any] = {
                "location": Location(folder),
                "block": count,
                "detailed": count,
            }
            jobs = tuple(replace(job, detail=replace(job.detail, **small)) for job in task.jobs)
            return replace(task, networks=range(count), jobs=jobs)

        perform(first(1))  # Loads, or compiles, the solver.
        count, times = 1, []
        while True:
            start = time.process_time()
            pieces = perform(first(count))
            times.append(time.process_time() - start)
            if times[-1] > TRIAL_SECONDS or count >= task.jobs[0].detail.block:
                break
            count = min(4 * count, task.jobs[0].detail.block)
        each = max(times[-1] - times[0], 0) / (count - 1) if count > 1 else times[0]
        tracemalloc.start()
        perform(first(count))
        memory = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        detail = sum(file.stat().st_size for file in Path(folder).rglob("c.*"))
    root = sum(len(Blosc().encode(v)) for piece in pieces for v in piece.results.values())
    return max(times[0] - each, 0), each, memory / count, detail / count, root / count
