"""What a plan will cost, from a short trial of some of its blocks."""

import pickle
import time
import tracemalloc
from contextlib import closing
from typing import NamedTuple

import numpy as np
import psutil
from numcodecs import Blosc

from sweep.engine.blocks import Block
from sweep.engine.compute import perform, trial_of
from sweep.engine.isolation import Crash, Isolation
from sweep.engine.plan import Plan
from sweep.errors import SweepError

MAX_TRIALS = 8
TRIAL_SECONDS = 0.02


class ExpectedCost(NamedTuple):
    """What a plan is expected to cost."""

    cpu_seconds: float
    worker_bytes: float
    store_bytes: float


class _Trial(NamedTuple):
    block_seconds: float  # What a block costs before its first network.
    process_bytes: float  # The memory of a process that has loaded what a worker does.
    seconds: float  # This and the rest are for each network.
    memory_bytes: float
    detail_bytes: float
    root_bytes: float


def estimate(plan: Plan) -> ExpectedCost:
    """Try a few of a plan's blocks, and scale each of the others from the nearest in size."""
    by_size = sorted(plan.blocks.similar, key=lambda blocks: _cells_per_network(blocks.example))
    seconds = memory = size = 0.0
    process = psutil.Process().memory_info().rss
    for places in np.array_split(np.arange(len(by_size)), min(len(by_size), MAX_TRIALS)):
        tried = by_size[places[len(places) // 2]].example
        trial = _guarded_trial(tried, plan)
        process = max(process, trial.process_bytes)
        for blocks in (by_size[place] for place in places):
            ratio = _cells_per_network(blocks.example) / _cells_per_network(tried)
            seconds += len(blocks.starts) * trial.block_seconds
            seconds += blocks.networks() * trial.seconds * ratio
            size += blocks.networks(below=plan.manifest.study.detailed) * trial.detail_bytes * ratio
            size += (
                blocks.networks() * trial.root_bytes * len(blocks.example.jobs) / len(tried.jobs)
            )
            largest = int((blocks.stops - blocks.starts).max())
            memory = max(memory, trial.memory_bytes * ratio * largest)
    return ExpectedCost(seconds, memory + process, size)


def _cells_per_network(block: Block) -> float:
    return block.cells / len(block.networks)


def _guarded_trial(block: Block, plan: Plan) -> _Trial:
    """Try a block, in another process if it has users' functions, since those may crash."""
    if not block.plugins:
        return _trial(block)
    with closing(Isolation(pickle.dumps([block]))) as isolation:
        try:
            trial: _Trial = isolation.call(_trial, block)
        except Crash as crash:
            scenario = plan.manifest.study.scenarios[block.jobs[0].rows[0]].label
            suspects = " or ".join(sorted(map(str, block.plugins)))
            raise SweepError(
                f"The cost is not known, since the pilot of {scenario} crashed, probably in "
                f"{suspects}: {crash}. A run goes on after a crash, and names the network"
            ) from None
    return trial


def _trial(block: Block) -> _Trial:
    """Compute more and more of the block's first networks, until that takes long enough to time."""
    _compute_first(block, 1)  # This loads, or compiles, the solver.
    detail = block.jobs[0].destination.detail
    most = min(detail.block, detail.lengths["network"])
    count, times = 1, []
    while True:
        start = time.process_time()
        detail_bytes, root_bytes = _compute_first(block, count)
        times.append(time.process_time() - start)
        if times[-1] > TRIAL_SECONDS or count >= most:
            break
        count = min(4 * count, most)
    seconds = max(times[-1] - times[0], 0) / (count - 1) if count > 1 else times[0]

    traced = min(count, 16)  # Tracing is slow.
    tracemalloc.start()
    _compute_first(block, traced)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return _Trial(
        block_seconds=max(times[0] - seconds, 0),
        process_bytes=psutil.Process().memory_info().rss,
        seconds=seconds,
        memory_bytes=peak_bytes / traced,
        detail_bytes=detail_bytes / count,
        root_bytes=root_bytes / count,
    )


def _compute_first(block: Block, networks: int) -> tuple[int, int]:
    """Compute so many networks, and return the bytes that their detail and their scores take."""
    detail_bytes = root_bytes = 0
    for part in perform(trial_of(block, range(networks), block.jobs)):
        detail_bytes += sum(map(len, part.encoded.files.values()))
        for piece in part.encoded.pieces:
            root_bytes += sum(len(Blosc().encode(values)) for values in piece.results.values())
    return detail_bytes, root_bytes
