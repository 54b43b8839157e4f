"""Comparing stores, and watching runs."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import xarray as xr

import sweep
from sweep.store.location import Location

NETWORKS = 10_000  # Enough for a run to be caught half done.
LONG = f"networks = {NETWORKS}\ntimes = [175]\ndetail = 3000"


def chunks(store):
    """The bytes of every chunk."""
    location = Location.of(store)
    listing = location.request(lambda objects: objects.list().collect())
    keys = [entry["path"] for entry in listing if Path(entry["path"]).name.startswith("c.")]
    return dict(zip(keys, location.each(location.read, keys), strict=True))


def stamps(store):
    return {file: file.stat().st_mtime_ns for file in Path(store).rglob("*") if file.is_file()}


def assert_same_bits(one, other):
    ours, theirs = chunks(one), chunks(other)
    assert ours
    assert ours.keys() == theirs.keys()
    assert [name for name in ours if ours[name] != theirs[name]] == []
    xr.testing.assert_identical(
        *(sweep.open(store)[["f1", "status"]].load() for store in (one, other))
    )
    assert sweep.open(one).attrs == sweep.open(other).attrs


def done(store):
    with suppress(sweep.InputError):
        return int((sweep.open(store).status == 1).sum())
    return 0


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextmanager
def started(module, *arguments, **options):
    """A Python program, whose standard error is `log()`. It and its children end with the block."""
    file = Path(f"{module}-{time.monotonic_ns()}.log").resolve()
    line = [sys.executable, "-m", module, *map(str, arguments)]
    with file.open("w") as log:
        process = psutil.Popen(
            line, stdout=subprocess.DEVNULL, stderr=log, start_new_session=True, **options
        )
    process.log = file.read_text
    try:
        yield process
    finally:
        kill(process)


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
