"""Results that the manifest does not describe, because it is older than they are.

A backup that was taken while a store grew can have them. Nothing says which scenarios and
estimators they were for, so they must go before the store grows over them and labels them anew.
"""

from contextlib import suppress

from sweep.catalog.variables import Home
from sweep.store.array import DamageError
from sweep.store.fence import Fence
from sweep.store.store import Store


def erase_strays(fence: Fence, before: Store, grown: Store) -> None:
    """Blank the cells that the store is about to gain, if `status` shows results in any."""
    if not _has_strays(before, grown):
        return
    new_estimators = {"estimator": slice(len(before.study.estimators), None)}
    for rows in grown.manifest.rows_by_key.values():
        detail = grown.detail(rows[0])
        for array in map(detail.array, detail.names):
            if "estimator" in array.dims:
                fence.delete(map(array.key, array.chunks_in(new_estimators)))
    # With `status` last, a run that is stopped here leaves the next to find the strays again.
    for name in sorted(before.manifest.contents.names_in(Home.ROOT), key=lambda n: n == "status"):
        old, new = before.stored_array(name), grown.stored_array(name)
        for region in map(new.region_of, new.chunks_in({})):
            if files := new.fetch(region):
                # In its old shape the array has only the part of the chunk that is to stay.
                with suppress(DamageError):  # That is for `--verify` to mend.
                    values, staying = new.decode(region, {}), old.decode(region, files)
                    values[tuple(map(slice, staying.shape))] = staying
                    fence.write(new.encode(region, values))


def _has_strays(before: Store, grown: Store) -> bool:
    shape = before.stored_array("status").shape
    if shape == grown.stored_array("status").shape:
        return False
    try:
        status = grown.read("status")
    except DamageError:
        return False  # No run gets past that but one that repairs it, which recomputes its cells.
    status[tuple(map(slice, shape))] = 0
    return bool(status.any())
