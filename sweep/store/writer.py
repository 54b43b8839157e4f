"""The driver's side of a store: it lays the store out, and alone writes the root's arrays."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from obstore.exceptions import AlreadyExistsError

from sweep.arrays import Array
from sweep.catalog.variables import ROOT
from sweep.store.coordinates import coordinates
from sweep.store.growth import grow, signed
from sweep.store.layout import NETWORK_CHUNK, StoredArray, group, root_array, root_names
from sweep.store.lease import Lease
from sweep.store.location import Location
from sweep.store.manifest import Manifest, find_manifest, read_manifest
from sweep.study.study import Study

log = logging.getLogger(__name__)
_COORDINATE = {"source": "sweep study"}  # Tells ours from any array that a user adds.


@dataclass(frozen=True)
class Piece:
    """Root variables of one scenario, for networks that lie within one block."""

    row: int
    networks: range
    results: Mapping[str, Array]
    column: int = 0  # The estimator's, for the variables that have one.


class Writer:
    def __init__(self, location: Location, manifest: Manifest, lease: Lease) -> None:
        self.location, self.manifest, self._lease = location, manifest, lease
        self._pieces: list[Piece] = []

    def add(self, piece: Piece) -> None:
        self._pieces.append(piece)

    def flush(self) -> None:
        """Write what has been added. `status` goes last, so it never claims what is not there."""
        for name in sorted(ROOT, key=lambda name: name == "status"):
            if pieces := [piece for piece in self._pieces if name in piece.results]:
                self._lease.check()
                _patch(root_array(self.location, self.manifest.study, name), pieces)
        self._pieces.clear()


def _patch(array: StoredArray, pieces: list[Piece]) -> None:
    """Rewrite each chunk that the pieces touch, once."""
    by_chunk = defaultdict(list)
    for piece in pieces:
        chunk = piece.row // array.chunks[0], piece.networks.start // NETWORK_CHUNK, piece.column
        by_chunk[chunk].append(piece)
    for members in by_chunk.values():
        rows = [piece.row for piece in members]
        top, left = min(rows), min(piece.networks.start for piece in members)
        where: dict[str, Any] = {
            "scenario": slice(top, max(rows) + 1),
            "network": slice(left, max(piece.networks.stop for piece in members)),
            "estimator": members[0].column,
        }
        region = tuple(where.get(dim, slice(None)) for dim in array.dims)
        values = array[region]
        for piece in members:
            networks = slice(piece.networks.start - left, piece.networks.stop - left)
            values[piece.row - top, networks] = piece.results[array.path]
        array[region] = values


@contextmanager
def writing(location: Location, study: Study) -> Iterator[Writer]:
    """Hold the store, made or grown to take the study."""
    if not find_manifest(location):
        location.create()
        with suppress(AlreadyExistsError):
            first = group(grow(None, study, location).attributes())
            location.write_json("zarr.json", first, exclusive=True)
    with Lease(location) as lease:
        stored = read_manifest(location)
        manifest = signed(grow(stored, study, location))
        for before, after in zip(_labels(stored.study), _labels(manifest.study), strict=True):
            if renamed := [
                (old, new) for old, new in zip(before, after, strict=False) if old != new
            ]:
                more = f", and {len(renamed) - 1} more have new labels" if renamed[1:] else ""
                log.warning('In %s, "%s" is now called "%s"%s', location, *renamed[0], more)
        if not manifest.laid_out:
            manifest = _lay_out(location, manifest)
        yield Writer(location, manifest, lease)


def _labels(study: Study) -> tuple[list[str], list[str]]:
    return [s.label for s in study.scenarios], [method.label for method in study.estimators]


def _lay_out(location: Location, manifest: Manifest) -> Manifest:
    """Record the manifest first: if this is cut short, the next run knows what to finish."""
    labels = coordinates(manifest.study)
    auxiliary = {"coordinates": " ".join(name for name in labels if name != labels[name][0])}
    location.write_json("zarr.json", group(manifest.attributes() | auxiliary))
    for name in ("runs", "detail"):
        location.write_json(f"{name}/zarr.json", group())
    for name in root_names(manifest.study):
        root_array(location, manifest.study, name).declare()
    for name, (dim, values) in labels.items():
        kind = "string" if values.dtype == object else values.dtype.name
        array = StoredArray(location, name, (dim,), values.shape, values.shape, kind, _COORDINATE)
        array.declare()
        array.raw()[:] = values
    location.tidy(
        lambda name: (
            name not in labels
            and location.read_json(f"{name}/zarr.json").get("attributes") == _COORDINATE
        )
    )
    manifest = replace(manifest, laid_out=True)
    location.write_json("zarr.json", group(manifest.attributes() | auxiliary))
    return manifest
