"""Checking, before any work, that a cluster can do a run."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client

from sweep.engine.worker import PROOFS, Ticket
from sweep.errors import StoreError, SweepError
from sweep.store.fence import Fence
from sweep.versions import identity


@contextmanager
def admitted(client: Client, fence: Fence) -> Iterator[Ticket]:
    """Check the scheduler and its present workers. Later ones check themselves by the ticket."""
    proof, own = uuid.uuid4().hex, identity()
    _compare_dask(client, own)
    fence.write({f"{PROOFS}/{proof}": b"{}"}, final=True)
    ticket = tuple(own.items()), fence.location.path, fence.birth, fence.lease, proof

    # Being local, these travel whole, and so run where this package is missing.
    def has_package() -> bool:
        from importlib.util import find_spec

        return bool(find_spec("sweep"))

    def check() -> None:
        from sweep.engine.worker import admit

        admit(ticket)

    try:
        if not client.run_on_scheduler(has_package):
            raise SweepError("The scheduler lacks glv-sweep; install the driver's version there")
        for address, answer in client.run(check, on_error="return").items():
            if isinstance(answer, ImportError):
                raise SweepError(f"The worker {address} lacks the driver's glv-sweep ({answer})")
            if isinstance(answer, SweepError):  # One that has just died is no obstacle.
                raise SweepError(f"{answer} (worker {address})")
        yield ticket
    finally:
        with suppress(StoreError):
            fence.delete(f"{PROOFS}/{name}" for name in fence.location.names(PROOFS))


def _compare_dask(client: Client, own: dict[str, str]) -> None:
    """Dask only warns of these, and they can crash whatever is sent next."""
    versions: Any = client.get_versions()
    for who, found in {"The scheduler": versions["scheduler"], **versions["workers"]}.items():
        theirs = found["packages"] | {
            "python": ".".join(found["packages"]["python"].split(".")[:2])
        }
        for name in ("python", "dask"):
            if theirs[name] != own[name]:
                raise SweepError(
                    f"{who} has {name} {theirs[name]}, not {own[name]}; install the driver's there"
                )
