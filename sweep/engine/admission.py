"""Checking, before any work, that a cluster has the driver's software and can use its store."""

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
    """Check the scheduler and its present workers, and give the run's ticket.

    The ticket goes with every task, so that a worker that joins later can check itself. It has the
    driver's versions, the store and lease to write under, and a random id for the run. An empty
    file named by that id is in the store while the run lasts. A worker that can read it has proved
    that it sees this very store, and not a folder of the same name on another machine.
    """
    _require_same_dask(client)
    run_id = uuid.uuid4().hex
    fence.write({f"{PROOFS}/{run_id}": b"{}"}, final=True)
    ticket = tuple(identity().items()), fence.location.path, fence.store_id, fence.lease, run_id

    # Dask sends the code of nested functions, so these run even where this package is missing.
    def has_package() -> bool:
        from importlib.util import find_spec

        return bool(find_spec("sweep"))

    def check_worker() -> None:
        from sweep.engine.worker import admit

        admit(ticket)

    try:
        if not client.run_on_scheduler(has_package):
            raise SweepError("The scheduler lacks glv-sweep; install the driver's version there")
        # Other errors are ignored, since a worker that has just died is no reason to stop.
        for address, answer in client.run(check_worker, on_error="return").items():
            if isinstance(answer, ImportError):
                raise SweepError(f"The worker {address} lacks the driver's glv-sweep ({answer})")
            if isinstance(answer, SweepError):
                raise SweepError(f"{answer} (worker {address})")
        yield ticket
    finally:
        with suppress(StoreError):
            fence.delete(f"{PROOFS}/{name}" for name in fence.location.names(PROOFS))


def _require_same_dask(client: Client) -> None:
    """Refuse other versions of Python or Dask. Dask only warns, though they can crash a worker."""
    versions: Any = client.get_versions()
    for who, report in {"The scheduler": versions["scheduler"], **versions["workers"]}.items():
        packages = report["packages"]
        python = ".".join(packages["python"].split(".")[:2])  # 3.11.9 counts as 3.11.
        for name, theirs in {"python": python, "dask": packages["dask"]}.items():
            if theirs != identity()[name]:
                raise SweepError(
                    f"{who} has {name} {theirs}, not {identity()[name]}; install the driver's there"
                )
