"""Dask's own programs, on loopback."""

import json
from contextlib import contextmanager, suppress
from pathlib import Path

from stores import started, wait_for

_QUIET = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextmanager
def scheduler(*options, **process_options):
    """Run a scheduler, and give its process and its address."""
    file = Path("scheduler.json")
    file.unlink(missing_ok=True)

    def address():
        with suppress(OSError, ValueError):
            return json.loads(file.read_text())["address"]

    with started(
        "dask",
        "scheduler",
        *_QUIET,
        "--port",
        0,
        "--scheduler-file",
        file,
        *options,
        **process_options,
    ) as process:
        yield process, wait_for(address)


def worker(address, *options, **process):
    """Return a context that runs a worker of one thread, which is not restarted if it dies."""
    return started(
        "dask", "worker", address, *_QUIET, "--no-nanny", "--nthreads", 1, *options, **process
    )
