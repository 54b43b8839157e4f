"""Writes that take effect only while their run still holds the store's lease.

A run can be suspended in the middle of a write, and wake after another run has taken over (see
lease.py). Checking the lease just before writing is therefore not enough: the write itself must
fail. Distributed systems call this fencing off the old writer.

In a folder, each file is first written in a staging folder that belongs to the lease, and is then
renamed into place. The next run removes that staging folder. In a bucket, each write is conditional
on the object being as it was before the lease was last checked.
"""

import errno
import shutil
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from obstore.exceptions import AlreadyExistsError, PreconditionError

from sweep.errors import StoreError
from sweep.store.disk import create_files, sync_folders
from sweep.store.location import Location

LEASES = "runs/leases"
_CONDITIONAL_TRIES = 5
_BYTES_AT_ONCE = 2**25


def lease_numbers(location: Location) -> list[int]:
    """Return the numbers of the leases in a store. Only the highest one is in force."""
    return [int(name) for name in location.names(LEASES) if name.isdigit()]


@dataclass(frozen=True)
class Fence:
    """The way in which a run and its workers write to a store, for as long as the run holds it."""

    location: Location
    store_id: int  # A store that is deleted and made again has another, and new leases from 1.
    lease: int  # The number of the run's lease.

    @property
    def _staging(self) -> Path:
        return Path(self.location.path, f"runs/staging/{self.store_id}/{self.lease}")

    def shut_out_earlier_runs(self) -> None:
        """Make sure that no write under an earlier lease can take effect from now on."""
        if not self.location.is_remote:
            self._staging.mkdir(parents=True, exist_ok=True)
            for folder in list(self._staging.parent.iterdir()):
                if folder.stem.isdigit() and int(folder.stem) < self.lease:
                    # Renaming takes the folder away in one step, which deleting does not.
                    shutil.rmtree(folder.rename(folder.with_suffix(".over")), ignore_errors=True)
        self.check()

    def check(self, *, any_lease: bool = False) -> None:
        """Raise StoreError if another run has taken over, or the store is no longer the same one.

        With `any_lease`, only the store is checked.
        """
        has_lease = any_lease or max(lease_numbers(self.location), default=0) == self.lease
        if not has_lease or self.location.store_id() != self.store_id:
            raise StoreError(f"This run no longer holds {self.location}, so it stops writing")

    def write(self, objects: Mapping[str, bytes], *, final: bool = False) -> None:
        """Write each object atomically, in any order. Afterwards they survive a power failure.

        `objects` maps keys, which are paths within the store, to their content. `final` promises
        that any run on this store would write the very same bytes. A late write is then harmless,
        which saves requests in a bucket.
        """
        if self.location.is_remote:
            self._write_to_bucket(objects, final)
        else:
            self._write_to_folder(objects)

    def write_all(self, parts: Iterable[Mapping[str, bytes]], *, final: bool = False) -> None:
        """Write many sets of objects in a few large batches, without holding them all in memory."""
        batch: dict[str, bytes] = {}
        size = 0
        for objects in parts:
            batch |= objects
            size += sum(map(len, objects.values()))
            if size > _BYTES_AT_ONCE:
                self.write(batch, final=final)
                batch, size = {}, 0
        if batch:
            self.write(batch, final=final)

    def delete(self, keys: Iterable[str]) -> None:
        """Delete these objects, after checking that the run still holds the store."""
        self.check()
        self.location.each(self.location.delete, keys)

    def _write_to_bucket(self, objects: Mapping[str, bytes], final: bool) -> None:
        keys = list(objects)
        for _ in range(_CONDITIONAL_TRIES):
            # The order matters: first note the objects' versions, and then check the lease.
            modes = {} if final else dict(self.location.each(self._if_unchanged, keys))
            self.check(any_lease=final)
            rejected = self.location.each(partial(self._put, objects, modes), keys)
            # A write is also rejected if its first try took effect but the answer was lost.
            keys = [key for key in rejected if key]
            if not keys:
                return
        raise StoreError(
            f"{self.location}/{keys[0]} keeps changing; is another program writing it?"
        )

    def _if_unchanged(self, key: str) -> tuple[str, Any]:
        """Return the key, with obstore's mode for writing only if the object stays as it is now."""
        details: Any = self.location.stamp(key)
        if details is None:
            return key, "create"
        return key, {name: details[name] for name in ("e_tag", "version") if details[name]}

    def _put(self, objects: Mapping[str, bytes], modes: Mapping[str, Any], key: str) -> str | None:
        """Write one of the objects. Return its key if the server rejected it as out of date."""
        mode = modes.get(key, "overwrite")
        try:
            self.location.request(
                lambda store: store.put(key, objects[key], mode=mode, use_multipart=False)
            )
        except (AlreadyExistsError, PreconditionError):
            return key
        return None

    def _write_to_folder(self, objects: Mapping[str, bytes]) -> None:
        """Put each file's content on the disk before its name, so that none is ever half there."""
        staged = {key: self._staging / uuid.uuid4().hex for key in objects}
        top = Path(self.location.path)
        try:
            create_files({staged[key]: content for key, content in objects.items()})
            for key, file in staged.items():
                self._rename_into_place(key, file)
            sync_folders((top / key for key in objects), top)
        except OSError as error:
            for file in staged.values():
                file.unlink(missing_ok=True)
            self.check()  # The cause may be that another run has removed the staging folder.
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise StoreError(
                    f"{self.location} cannot be written: {error.strerror}. What was stored is "
                    "safe; make room, or move the store, and run again"
                ) from None
            raise

    def _rename_into_place(self, key: str, staged: Path) -> None:
        target = Path(self.location.path, key)
        target.parent.mkdir(parents=True, exist_ok=True)
        staged.replace(target)
