"""Finding files that are corrupt, or that lack what `status` says was stored in them."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sweep.arrays import Array, Flags
from sweep.catalog.variables import Home
from sweep.store.array import CHECKSUM, ChunkIndex, DamageError, StoredArray, one
from sweep.store.gaps import STALE, TIME_AXIS, empty_cells, is_stored, must_have_chunk, unexplained
from sweep.store.layout import root_declaration
from sweep.store.location import Files

if TYPE_CHECKING:
    from sweep.store.store import Store

Places = tuple[list[int] | slice, slice, slice]  # An index into `status`.
_MISSING, _CORRUPT = "missing", "corrupt or cut short"
_CHUNKS_AT_ONCE = 8


@dataclass(frozen=True)
class Damage:
    """One damaged file of a store."""

    key: str
    problem: str
    places: Places = (slice(0), slice(0), slice(0))  # The results that belong in the file.
    lost: Flags | bool = True  # Which of those it lacks.


class Findings(NamedTuple):
    """The damage in a store, and its `status` as far as that can be read."""

    damage: list[Damage]
    status: Array


@dataclass(frozen=True)
class _Chunk:
    array: StoredArray
    index: ChunkIndex
    rows: list[int] | None = None  # If it is not the root's, the scenarios that share it.

    @property
    def places(self) -> Places:
        region = self.array.region_of(self.index)
        rows = self.rows or region["scenario"]
        return rows, region["network"], region.get("estimator", slice(None))


def find_damage(store: "Store") -> Findings:
    """Examine every file of a store."""
    damage, status = _examine_status(store)
    store = replace(store, known_status=status)
    chunks = _chunks_of_results(store, is_stored(status))
    with ThreadPoolExecutor(_CHUNKS_AT_ONCE) as pool:
        while batch := list(islice(chunks, 1000)):
            damage += filter(None, pool.map(lambda chunk: _examine(store, chunk), batch))

    declared = _declarations(store, is_stored(status))
    contents = store.location.each(store.location.read, declared)
    for key, content in zip(declared, contents, strict=True):
        if content is None:
            damage.append(Damage(key, _MISSING))
        elif not _is_sound(key, content, declared[key]):
            damage.append(Damage(key, _CORRUPT))
    return Findings(damage, status)


def _examine_status(store: "Store") -> Findings:
    array = store.stored_array("status")
    damage, status = [], np.zeros(array.shape, np.int8)
    for index in array.chunks_in({}):
        region, places = array.region_of(index), _Chunk(array, index).places
        try:
            files = array.fetch(region)
            status[places] = array.decode(region, files)
        except DamageError:
            damage.append(Damage(array.key(index), _CORRUPT, places))
            continue
        # A chunk of `status` is made before any of the results that it covers.
        if not files and store.stored_array("tp").fetch({**region, "time": one(0)}):
            damage.append(Damage(array.key(index), _MISSING, places))
    return Findings(damage, status)


def _chunks_of_results(store: "Store", stored: Flags) -> Iterator[_Chunk]:
    for name in store.manifest.contents.names_in(Home.ROOT):
        if name != "status":
            array = store.stored_array(name)
            yield from (_Chunk(array, index) for index in array.chunks_in({}))
    for rows in store.manifest.rows_by_key.values():
        detail = store.detail(rows[0])
        for array in map(detail.array, detail.names):
            for index in array.chunks_in({}):
                chunk = _Chunk(array, index, rows)
                if stored[chunk.places].any():  # Any other is written whole before it is used.
                    yield chunk


def _examine(store: "Store", chunk: _Chunk) -> Damage | None:
    array, key = chunk.array, chunk.array.key(chunk.index)
    region = array.region_of(chunk.index)
    regions = [region | {"scenario": one(row)} for row in chunk.rows] if chunk.rows else [region]
    if not (files := array.fetch(region)):
        is_lost = any(must_have_chunk(store, array.name, each) for each in regions)
        return Damage(key, _MISSING, chunk.places) if is_lost else None
    try:
        empty = empty_cells(array.with_nan(array.decode(region, files)), array.dims)
    except DamageError:
        return Damage(key, _CORRUPT, chunk.places)
    try:
        wrong = np.concatenate([unexplained(store, array.name, each, empty) for each in regions])
    except DamageError:
        return None  # That is another chunk of the same results, and it is reported in its turn.
    if not wrong.any():
        return None
    # In a chunk that is known to be old, no gap can be trusted.
    lost = np.asarray(wrong.any(axis=TIME_AXIS) | empty.all(axis=TIME_AXIS))
    return Damage(key, STALE, chunk.places, lost)


def _declarations(store: "Store", stored: Flags) -> Files:
    """Return the metadata and coordinates that the store should have, for other programs."""
    if not store.manifest.laid_out:
        return {}  # The next run writes all of them.
    files = root_declaration(store.location, store.manifest)
    for rows in store.manifest.rows_by_key.values():
        if stored[rows, 0].any():  # A group is declared with its first block.
            with_coordinates = store.manifest.format_version > 1
            files |= store.detail(rows[0]).declaration(with_coordinates=with_coordinates)
    return files


def _is_sound(key: str, content: bytes, declared: bytes) -> bool:
    """Say whether a file of metadata is as declared, or a coordinate passes its checksum."""
    # Users may add attributes, and in format 1 the shape of detail lags behind a grown study.
    may_differ = ["attributes", "shape"] if key.startswith("detail/") else ["attributes"]
    try:
        if key.endswith("zarr.json"):
            ignored = dict.fromkeys(may_differ)
            return bool(json.loads(content) | ignored == json.loads(declared) | ignored)
        CHECKSUM.decode(content)
    except (ValueError, TypeError, RuntimeError):
        return False
    return True
