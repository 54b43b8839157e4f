"""The lease that lets only one run at a time write to a store.

Leases are small numbered files in the store, and only the one with the highest number is in force.
Creating a file is atomic, so if several runs try to create the next one, exactly one succeeds. That
run rewrites its lease every second or so. A lease that stops changing belongs to a run that has
died, and another may then take over.
"""

import logging
import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from typing import Any

from obstore.exceptions import AlreadyExistsError

from sweep.errors import InputError, StoreError
from sweep.store.bucket import CannotList
from sweep.store.fence import LEASES, Fence, lease_numbers
from sweep.store.location import Location

RENEW_SECONDS = 1.2  # Google allows one write a second to an object.
EXPIRY_SECONDS = 15.0
# Clocks may disagree, so a lease that looks expired is still watched for this long.
WATCH_SECONDS = 4.0
log = logging.getLogger(__name__)


class Lease:
    """A context in which this run holds the store. It gives the Fence through which to write.

    Entering it raises InputError if another run is writing.
    """

    def __init__(self, location: Location) -> None:
        self._location = location
        self._run_id = uuid.uuid4().hex
        self._ended = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)

    def __enter__(self) -> Fence:
        earlier = lease_numbers(self._location)
        if earlier:
            self._wait_for_end_of(max(earlier))
        number = max(earlier, default=0) + 1
        try:
            self._location.create_json(f"{LEASES}/{number}", self._renewal())
        except AlreadyExistsError:
            # The lease may be our own, if a first try took effect but its answer was lost.
            if self._read(number).get("run") != self._run_id:
                raise self._in_use("which has just started") from None
        self._fence = Fence(self._location, self._location.store_id(), number)
        self._fence.shut_out_earlier_runs()
        self._renewer.start()
        for old in earlier:
            self._location.delete(f"{LEASES}/{old}")
        return self._fence

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._renewer.join()
        # The file stays, so that numbers only ever rise and a replaced run can always tell.
        with suppress(StoreError):  # If this fails, the lease expires or has already been lost.
            self._rewrite({"released": True})

    def _renewal(self) -> dict[str, Any]:
        """Return the content of a live lease: who holds it, and when they last said so."""
        return {
            "host": socket.gethostname(),
            "process": os.getpid(),
            "renewed": time.time(),
            "run": self._run_id,
        }

    def _keep_renewing(self) -> None:
        while not self._ended.wait(RENEW_SECONDS):
            # If the lease is lost before a renewal succeeds, the run's next write says so.
            with suppress(Exception):
                self._rewrite(self._renewal())

    def _rewrite(self, content: dict[str, Any]) -> None:
        self._fence.check()
        self._location.write_json(f"{LEASES}/{self._fence.lease}", content)

    def _read(self, number: int) -> Any:
        try:
            return self._location.read_json(f"{LEASES}/{number}")
        except FileNotFoundError:  # A run that takes over deletes the earlier leases.
            raise self._in_use("which has just started") from None
        except ValueError:  # It is empty: its run has died, or has only just created it.
            return {"renewed": 0}

    def _wait_for_end_of(self, number: int) -> None:
        """Wait until this lease is released or expires. Raise InputError if it is renewed."""
        first = latest = self._read(number)
        age = max(0, time.time() - first.get("renewed", 0))
        start = time.monotonic()
        deadline = start + max(EXPIRY_SECONDS - age, WATCH_SECONDS)
        has_told_user = False
        while not latest.get("released") and (now := time.monotonic()) < deadline:
            if latest != first:
                raise self._in_use(f"process {latest['process']} on {latest['host']}")
            if now - start > WATCH_SECONDS and not has_told_user:
                log.info("The last run did not end cleanly; waiting %.0f s", deadline - now)
                has_told_user = True
            time.sleep(0.1)
            latest = self._read(number)

    def _in_use(self, which_run: str) -> InputError:
        return InputError(
            f"{self._location} is being written by another run ({which_run}); "
            "wait for it to end, or use another --store"
        )


def activity_stamp(location: Location) -> object:
    """Return a value that changes every second or so while a run writes, and once when it ends.

    A reader compares two such values to learn whether the store may have new results.
    """
    # This read comes first, since CannotList is only raised by a store that has already answered.
    store_id = location.store_id()
    try:
        number = max(lease_numbers(location), default=0)
    except CannotList:  # This reader cannot see a run, so it looks afresh every minute.
        return store_id, time.monotonic() // 60
    return store_id, number, location.read(f"{LEASES}/{number}")
