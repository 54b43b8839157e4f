"""What each of a worker's threads is doing, so that a step that hangs can be named."""

import threading
import time
from typing import Any, NamedTuple


class Step(NamedTuple):
    """One step in computing a block."""

    row: int  # The scenario's.
    networks: range  # The block's.
    what: str  # Like "the simulation", or an estimator's label.
    network: int | None = None  # The one that it is at, if it takes them one by one.


_steps: dict[int, tuple[Step, float]] = {}  # By thread, with when it began.


def begin(row: int, networks: range, what: str, network: int | None = None) -> None:
    """Record that this thread is now at this step."""
    _steps[threading.get_ident()] = Step(row, networks, what, network), time.monotonic()


def end() -> None:
    """Record that this thread is at no step."""
    _steps.pop(threading.get_ident(), None)


def current_steps(dask_worker: Any) -> dict[str, tuple[Step, float]]:
    """Return the step of each task that a worker is running, and its seconds so far, by key."""
    steps, now = _steps.copy(), time.monotonic()
    found = {}
    for thread, key in dask_worker.active_threads.copy().items():
        if thread in steps:
            step, since = steps[thread]
            found[key] = step, now - since
    return found
