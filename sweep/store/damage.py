"""Finding chunks that are corrupt, or missing although `status` says that they were stored."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import numpy as np

from sweep.arrays import Array, Flags
from sweep.errors import SweepError
from sweep.store.array import Index, StoredArray
from sweep.store.layout import DetailGroup, coordinate_arrays, is_stored, root_array, root_names
from sweep.store.location import Location
from sweep.store.manifest import Manifest

_AT_ONCE = 8  # Chunks in memory.
Cells = tuple[list[int] | slice, slice, slice]  # Of (scenario, network, estimator).
_NO_CELLS = (slice(0),) * 3


@dataclass(frozen=True)
class Damage:
    key: str
    problem: str
    cells: Cells  # The results that it spoils.


def find_damage(location: Location, manifest: Manifest) -> tuple[list[Damage], Array]:
    """Every damaged chunk, and `status` as far as it can be read."""
    study, found = manifest.study, []
    ledger, counts = root_array(location, study, "status"), root_array(location, study, "tp")
    status = np.zeros(ledger.shape, np.int8)
    for index in ledger.touched():
        cells = _cells(ledger, index)
        # A chunk of `status` is made before any of the results that it covers.
        results = counts.touched((*cells[:2], 0, cells[2]))
        if not (problem := _problem(ledger, index)):
            status[cells] = ledger[cells]
        elif problem != "missing" or any(location.read(counts.key(other)) for other in results):
            found.append(Damage(ledger.key(index), problem, cells))

    chunks = _chunks(location, manifest, is_stored(status))
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        while batch := list(islice(chunks, 1000)):
            faults = pool.map(lambda chunk: _problem(*chunk[:2]), batch)
            for (array, index, cells, is_owed), problem in zip(batch, faults, strict=True):
                if problem and (is_owed or problem != "missing"):
                    found.append(Damage(array.key(index), problem, cells))
    declared: dict[str, bytes] = {}
    for name in root_names(study) if manifest.laid_out else ():
        declared |= root_array(location, study, name).declaration()
    for group, rows in groups(location, manifest):
        declared |= group.declaration() if is_stored(status[rows]).any() else {}
    problems = location.each(lambda key: _metadata_problem(location, key, declared[key]), declared)
    found += [Damage(key, p, _NO_CELLS) for key, p in zip(declared, problems, strict=True) if p]
    return found, status


def groups(location: Location, manifest: Manifest) -> Iterator[tuple[DetailGroup, list[int]]]:
    """Each with the rows that share it."""
    for rows in manifest.rows.values():
        settings, block = manifest.study.scenarios[rows[0]].settings, manifest.blocks[rows[0]]
        yield DetailGroup.of(location, manifest.study, settings, block), rows


def _metadata_problem(location: Location, key: str, declared: bytes) -> str | None:
    """Only other programs read this. The shape of detail lags until a grown store's task runs."""
    free = dict.fromkeys(["attributes", *["shape"] * key.startswith("detail/")])
    try:
        is_sound = location.read_json(key) | free == json.loads(declared) | free
    except FileNotFoundError:
        return "missing"
    except (ValueError, TypeError):
        is_sound = False
    return None if is_sound else "corrupt or cut short"


def _chunks(
    location: Location, manifest: Manifest, stored: Flags
) -> Iterator[tuple[StoredArray, Index, Cells, bool]]:
    """All but those of `status`, each with its cells and whether it must exist."""
    study = manifest.study
    for array, _ in coordinate_arrays(location, study) if manifest.laid_out else ():
        yield array, (0,), _NO_CELLS, True
    for name in root_names(study):
        array = root_array(location, study, name)
        for index in array.touched() if name != "status" else ():
            yield array, index, (cells := _cells(array, index)), bool(stored[cells].any())
    for group, rows in groups(location, manifest):
        for name in group.names:
            for index in (array := group[name]).touched():
                cells = (rows, *_cells(array, index)[1:])
                # Any other is written whole before it is used.
                if stored[cells].any() and group.has(name, cells[2].start or 0):
                    yield array, index, cells, True


def _cells(array: StoredArray, index: Index) -> Cells:
    region = array.region(index)
    return region.get("scenario", slice(0)), region["network"], region.get("estimator", slice(None))


def _problem(array: StoredArray, index: Index) -> str | None:
    if (content := array.location.read(array.key(index))) is None:
        return "missing"
    try:
        array.unpacked(content)
    except SweepError:
        return "corrupt or cut short"
    return None
