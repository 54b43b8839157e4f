"""What a cluster is sent. A worker checks that it is fit for the run before it does any of it."""

import pickle
import socket
import time
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache, partial
from typing import NamedTuple

from sweep.engine import activity
from sweep.engine.blocks import Block
from sweep.engine.compute import diagnose, perform
from sweep.engine.crashes import may_crash, note_crash
from sweep.engine.isolation import Isolation
from sweep.errors import InputError, StoreError, SweepError
from sweep.store.failures import Failure
from sweep.store.fence import Fence
from sweep.store.location import Files, Location
from sweep.store.results import Piece
from sweep.versions import identity

# The driver's versions, the store's path and id, and the run's lease and id.
# Its types are Python's own, so that a worker of any version can read it.
Ticket = tuple[tuple[tuple[str, str], ...], str, int, int, str]
PROOFS = "runs/proofs"
_ATTEMPTS = 2
_SHARING_SECONDS = 5.0  # A shared file system may take a moment to show a new file.


class BlockReport(NamedTuple):
    """What became of one block, whose large arrays the worker has written itself."""

    pieces: list[Piece]  # The small arrays, for the driver to write.
    failures: list[Failure]
    seconds: float = 0
    has_failed: bool = False  # If so, nothing was stored, and there is a failure for each job.


def work(ticket: Ticket, pickled_task: bytes, has_killed: bool) -> list[BlockReport]:
    """Do a task, and say what became of each of its blocks. Doing it twice does no harm.

    If its blocks have killed workers before, even our own code is run in isolation.
    """
    fence, run_id = admit(ticket), ticket[-1]
    blocks: list[Block] = pickle.loads(pickled_task)
    isolation = None
    if has_killed or (any(block.plugins for block in blocks) and may_crash(run_id)):
        isolation = Isolation(
            pickled_task, partial(note_crash, run_id), isolates_our_code=has_killed
        )
    try:
        return [_attempt(block, fence, isolation) for block in blocks]
    finally:
        activity.end()
        if isolation:
            isolation.close()


def _attempt(block: Block, fence: Fence, isolation: Isolation | None) -> BlockReport:
    for _ in range(_ATTEMPTS):
        try:
            return _compute_and_write(block, fence, isolation)
        except (StoreError, InputError):
            raise  # These would stop any other block too.
        except Exception as error:
            # Its traceback would keep the block's arrays in memory.
            latest = error.with_traceback(None)
    return BlockReport([], diagnose(block, latest, isolation), has_failed=True)


def _compute_and_write(block: Block, fence: Fence, isolation: Isolation | None) -> BlockReport:
    started = time.perf_counter()
    pieces: list[Piece] = []
    failures: list[Failure] = []
    is_first = block.networks.start == 0
    undeclared = [job for job in block.jobs if is_first and not job.is_measured]

    def files() -> Iterator[Files]:
        for job in undeclared:
            yield job.destination.detail.declaration()
        for part in parts:
            pieces.extend(part.encoded.pieces)
            failures.extend(part.failures)
            yield part.encoded.files

    # Any run would write these very bytes, unless the block is to be filled up later, or declares
    # its arrays' sizes, or has a function that may fail in one run and work in the next.
    is_full = len(block.networks) == block.jobs[0].destination.detail.block
    keeps_results = any(job.destination.keep for job in block.jobs)
    is_final = is_full and not (undeclared or keeps_results or isolation)
    with closing(perform(block, isolation)) as parts:
        fence.write_all(files(), final=is_final)
    return BlockReport(pieces, failures, time.perf_counter() - started)


@lru_cache(16)
def admit(ticket: Ticket) -> Fence:
    """Raise unless this process has the driver's versions, and can read and write its store."""
    expected, path, store_id, lease, run_id = ticket
    who, here = f"A worker on {socket.gethostname()}", identity()
    differing = [(name, version) for name, version in expected if here.get(name) != version]
    if differing:
        listed = "; ".join(f"{name} {here.get(name)}, not {version}" for name, version in differing)
        raise SweepError(f"{who} has other versions ({listed}); install the driver's there")

    fence = Fence(Location(path), store_id, lease)
    deadline = time.monotonic() + _SHARING_SECONDS
    try:
        fence.location.require_writable()
        while fence.location.read(f"{PROOFS}/{run_id}") is None:
            if time.monotonic() > deadline:
                raise StoreError(
                    f"it does not see this run's store at {path}; use a bucket, or a path that "
                    "all machines share, with the same endpoint everywhere"
                )
            time.sleep(0.2)
        fence.write({f"{PROOFS}/{run_id}-written": b"{}"}, final=True)
    except (SweepError, OSError) as error:
        raise StoreError(f"{who} cannot use the store: {error}") from None
    return fence
