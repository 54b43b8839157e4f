"""Timing things side by side."""

import os
import time
from collections.abc import Callable, Mapping


def use_one_core() -> None:
    """Threads and processes started from here on inherit it."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def best_seconds(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each job's best time. They take turns, so that a slow spell affects them all."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - start)
    return best
