"""Taking hold of a store, and making it ready for a study's results."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from sweep.arrays import Array
from sweep.catalog.variables import Status
from sweep.errors import StoreError
from sweep.store.corrections import reopen_corrected
from sweep.store.damage import find_damage
from sweep.store.fence import Fence
from sweep.store.gaps import STALE
from sweep.store.growth import grow
from sweep.store.layout import COORDINATE, auxiliary, group_declaration, root_declaration
from sweep.store.lease import Lease
from sweep.store.location import Location
from sweep.store.store import Store
from sweep.store.strays import erase_strays
from sweep.store.writer import Writer
from sweep.study.study import Study
from sweep.versions import FORMAT_VERSION, software

log = logging.getLogger(__name__)


@contextmanager
def writing(
    location: Location, study: Study, *, repair: bool = False, expected: Study | None = None
) -> Iterator[Writer]:
    """Hold the store, made or grown to take the study.

    With `repair`, all results that damage has spoiled are marked as failed. If a study is
    `expected`, the store must still have just that one.
    """
    location.require_writable()
    if not Store.find(location):
        location.create()
    with Lease(location) as fence:
        before = Store.find(location)
        if expected and (not before or before.study != expected):
            raise StoreError(f"A run has just changed {location}; try again")
        manifest = replace(grow(before, study, location), format_version=FORMAT_VERSION)
        if software() not in manifest.software:
            manifest = replace(manifest, software=[*manifest.software, software()])
        store = Store(location, manifest)
        was_damaged = False
        if before:
            _tell_of_changes(before, store)
            reopen_corrected(fence, before, store.study)
            erase_strays(fence, before, store)
            was_damaged = repair and _reopen_damaged(fence, before)
        status = store.read("status")
        if was_damaged or not before:
            store = _lay_out(fence, store, status)
        elif not manifest.laid_out or manifest.attributes() != before.manifest.attributes():
            store = _lay_out(fence, store, status, before)
        yield Writer(store, fence, status)


def record_filled(writer: Writer, columns: Collection[int]) -> None:
    """Record that all results of these estimators now have all of the store's variables."""
    manifest = writer.store.manifest
    unfilled = {c: names for c, names in manifest.contents.unfilled.items() if c not in columns}
    manifest = replace(manifest, contents=replace(manifest.contents, unfilled=unfilled))
    _write_manifest(writer.fence, Store(writer.store.location, manifest), laid_out=True)


def _tell_of_changes(before: Store, after: Store) -> None:
    location, old, new = after.location, before.study, after.study
    scenarios = zip(old.scenarios, new.scenarios, strict=False)
    estimators = zip(old.estimators, new.estimators, strict=False)
    for pairs in (scenarios, estimators):
        if renamed := [(was.label, now.label) for was, now in pairs if was.label != now.label]:
            more = f", and {len(renamed) - 1} more have new labels" if len(renamed) > 1 else ""
            log.warning('In %s, "%s" is now called "%s"%s', location, *renamed[0], more)
    if dropped := set(new.dropped) - set(old.dropped):
        log.warning(
            '%s keeps %d scenario(s) that this study does not have, such as "%s". They no longer '
            "count in pooled results or an analysis of variance.",
            location,
            len(dropped),
            min(dropped),
        )
    if gained := [name for name in after.variables if name not in before.variables]:
        log.warning(
            "%s gains %s. A run computes that for the networks already stored, too.",
            location,
            ", ".join(gained),
        )


def _reopen_damaged(fence: Fence, store: Store) -> bool:
    """Mark as failed all that damage has spoiled, then remove it. Say if there was any."""
    findings = find_damage(store)
    array, status = store.stored_array("status"), findings.status.copy()
    for file in findings.damage:
        log.warning("%s/%s is %s", store.location, file.key, file.problem)
        before = status[file.places]
        was_begun = (before != Status.NOT_RUN.value) | file.key.startswith("status/")
        status[file.places] = np.where(file.lost & was_begun, Status.ERROR.value, before)
    for region in map(array.region_of, array.chunks_in({})):
        places = tuple(region.values())
        if (status[places] != findings.status[places]).any():
            fence.write(array.encode(region, status[places]))
    # A chunk that is only old stays, since what it does hold is right.
    unreadable = (file.key for file in findings.damage if file.problem != STALE)
    fence.delete(key for key in unreadable if not key.startswith("status/"))
    return bool(findings.damage)


def _lay_out(fence: Fence, store: Store, status: Array, before: Store | None = None) -> Store:
    """Write the metadata and coordinates by which other programs read the store.

    The manifest goes first, so that if this is cut short, the next run knows to finish it. The
    group of a scenario that has no results yet is declared with its first block. Groups that are
    as they were `before` are left alone.
    """
    _write_manifest(fence, store, laid_out=False)
    root = root_declaration(store.location, store.manifest)
    fence.write(root)
    _tidy(fence, current={key.partition("/")[0] for key in root})

    groups = [rows[0] for rows in store.manifest.rows_by_key.values() if status[rows].any()]
    if before and before.manifest.laid_out and before.manifest.format_version == FORMAT_VERSION:
        known = len(before.study.scenarios)
        groups = [row for row in groups if row >= known or before.detail(row) != store.detail(row)]
    fence.write_all(store.detail(row).declaration() for row in groups)
    return _write_manifest(fence, store, laid_out=True)


def _write_manifest(fence: Fence, store: Store, *, laid_out: bool) -> Store:
    manifest = replace(store.manifest, laid_out=laid_out)
    fence.write(group_declaration("", **manifest.attributes(), **auxiliary(store.coordinates)))
    return Store(store.location, manifest)


def _tidy(fence: Fence, current: set[str]) -> None:
    """Remove what would trouble xarray: stale coordinates, and half-written files at the root."""
    location = fence.location
    for name in set(location.names("", of_folders=True)) - current:
        with suppress(FileNotFoundError, ValueError):
            if location.read_json(f"{name}/zarr.json").get("attributes") == COORDINATE:
                fence.delete([f"{name}/c.0"])
                fence.delete([f"{name}/zarr.json"])
                with suppress(OSError):
                    Path(location.path, name).rmdir()
    if not location.is_remote:
        for file in Path(location.path).glob("zarr.json#*"):
            file.unlink()
