"""Timing things side by side, as rows of one table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from functools import partial

Job = Callable[[], object]
INTERFACES = ("in_a_run", "python", "command")
_slow: dict[Job, float] = {}  # Timed once, for all interfaces.
SEED = 2027  # Nothing was developed on the inputs that it gives.


def use_one_core() -> None:
    """Threads and processes started from here on inherit it."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def best_seconds(jobs: Mapping[str, Job], rounds: int) -> dict[str, float]:
    """Each job's best time. They take turns, so that a slow spell affects them all."""
    times = [[*map(seconds, jobs.values())] for _ in range(rounds)]
    return dict(zip(jobs, map(min, zip(*times, strict=True)), strict=True))


@dataclass(frozen=True)
class Sample:
    """A part of a slow peer's work, whose time is scaled up."""

    job: Job
    parts: float  # That make the whole.
    start: Job | None = None  # What the whole does only once.


def seconds(job: Job | Sample) -> float:
    if isinstance(job, Sample):
        if (part := _slow.get(job.job) or seconds(job.job)) > 2:
            _slow[job.job] = part
        return part * job.parts + (seconds(job.start) if job.start else 0)
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def race(*jobs: Job | Sample) -> list[float]:
    """Each one's best time, taking turns: twice at least if that is brief, and for 0.3 s."""
    start, best = time.perf_counter(), [*map(seconds, jobs)]
    if time.perf_counter() - start < 5:
        while True:
            best = [*map(min, best, map(seconds, jobs))]
            if time.perf_counter() - start > 0.3:
                break
    return best


def row(feature: str, sizes: str, peer: str, **contests: Iterable[Sequence[Job | Sample]]) -> None:
    """For each interface, a contest at each size: our job, and then peers. The best peer counts."""
    times = {}
    for interface, each in contests.items():
        for n, (ours, *peers) in enumerate(each):
            if not n:
                seconds(ours)  # It may compile.
            own, *others = race(ours, *peers)
            times.setdefault(interface, []).append((own, min(others)))
    print_row(feature, sizes, peer, times)


def print_row(feature, sizes, peer, times: Mapping[str, Sequence[tuple[float, float]]]) -> None:
    """Print a line for each size. `sizes` has their labels, with semicolons between them."""
    for n, (ours, _) in enumerate(next(iter(times.values()))):
        cells = [feature, sizes.split("; ")[n], peer, duration(ours)]
        for interface in INTERFACES:
            measured = times.get(interface, ())
            cells.append(ratio(measured[n][1] / measured[n][0]) if n < len(measured) else "")
        print(f"| {' | '.join(cells)} |", flush=True)


def duration(seconds: float) -> str:
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{float(f'{seconds * scale:.2g}'):g} {unit}"


def ratio(value: float) -> str:
    return f"{value:.1f}×" if value < 9.95 else f"{float(f'{value:.2g}'):,.0f}×"


def python(code: str, *arguments: object) -> Job:
    """A script, from a new process."""
    return partial(_execute, "-c", code, *arguments)


def command(*arguments: object) -> Job:
    return partial(_execute, "-m", "sweep", *arguments)


def _execute(*line: object) -> None:
    done = subprocess.run([sys.executable, *map(str, line)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@contextmanager
def scratch_folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield
