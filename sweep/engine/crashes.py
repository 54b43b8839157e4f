"""Deciding when users' functions must run in a separate process (see isolation.py).

That is slower, so they run inside the worker until one of them has crashed. When a worker dies,
Dask hands its task to another, which the task would kill too. So workers leave two kinds of note in
the scheduler's metadata: that a task has been begun, and that a function has crashed.
"""

from typing import Any

from distributed import get_worker
from distributed.utils import sync

_CRASHED = "crashed"


def notes_key(run_id: str) -> str:
    """Return the key of a run's notes in the scheduler's metadata."""
    return f"sweep-{run_id}"


def may_crash(run_id: str) -> bool:
    """Say whether the run has had a crash, or another worker began this task and never ended it.

    If neither is so, note that the task has now been begun.
    """
    task = str(get_worker().get_current_task())
    for note in (_CRASHED, task):
        if _ask_scheduler("get_metadata", keys=[notes_key(run_id), note], default=False):
            return True
    _ask_scheduler("set_metadata", keys=[notes_key(run_id), task], value=True)
    return False


def note_crash(run_id: str) -> None:
    """Make `may_crash` true for the rest of the run, so that no more workers die."""
    _ask_scheduler("set_metadata", keys=[notes_key(run_id), _CRASHED], value=True)


def _ask_scheduler(method: str, **arguments: Any) -> Any:
    """Call one of the scheduler's methods from within a task, and wait for its answer."""
    worker: Any = get_worker()
    return sync(worker.loop, getattr(worker.scheduler, method), **arguments)
