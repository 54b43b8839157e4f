"""The shapes, chunks and Zarr metadata of a store's arrays.

All of it follows from the manifest, so arrays are used without reading their own metadata. That
saves a request for each, and lets a store open while it is half grown.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sweep.catalog.estimators import estimator_record
from sweep.catalog.variables import Home, Status, Variable, sizes
from sweep.store.array import MISSING, StoredArray
from sweep.store.contents import LONGEST_BLOCK, Contents
from sweep.store.coordinates import Coordinates, coordinates, shared_coordinates
from sweep.store.location import Files, Location, as_json
from sweep.store.manifest import Manifest
from sweep.study.settings import Settings

COORDINATE = {"source": "sweep study"}  # These attributes tell ours from arrays that a user adds.
_MOST_TIMES_IN_A_CHUNK = 64


def block_length_in(manifest: Manifest, settings: Settings) -> int:
    """Return how many networks make a block of a scenario that is to join this store."""
    if rows := manifest.rows_by_key.get(settings.key):
        return manifest.blocks[rows[0]]  # It shares their arrays, and so their chunks.
    return _block_length(settings, manifest.study.times)


def _block_length(settings: Settings, times: Sequence[float]) -> int:
    """Choose how many networks make a block: a power of two that keeps it small and brief."""
    hosts, species = settings.hosts.count, settings.community.species
    by_size = 2**23 / (len(times) * species * (hosts + 4 * species))
    by_work = 2**23 / (hosts * (settings.community.arcs + 8 * species))
    by_pairs = 2**25 / (hosts * species**2)  # For permutation tests.
    if settings.community.matrix:
        by_work /= 8  # It may replace its hosts many times over.
    if noise := settings.dynamics.process_noise:
        # The solver stops after each unit of time, and strong noise takes long to forget its start.
        by_work /= 1 + max(t if t < math.inf else 200 + 2000 * noise**2 for t in times) / 50
    return 1 << int(math.log2(max(1, min(by_size, by_work, by_pairs, LONGEST_BLOCK))))


def root_array(location: Location, manifest: Manifest, name: str) -> StoredArray:
    """Return one of the arrays that hold a small variable for all scenarios."""
    variable = manifest.contents.variables[name]
    scenarios, networks = manifest.contents.root_chunk
    times = min(len(manifest.study.times), _MOST_TIMES_IN_A_CHUNK) if "time" in variable.dims else 1
    # With many times a chunk spans fewer scenarios, and so keeps its size.
    chunk = {"scenario": max(1, scenarios // times), "network": networks, "time": times}
    lengths = {"scenario": len(manifest.study.scenarios)} | _lengths(manifest, species=0)
    return _array(location, name, variable, lengths, chunk)


def root_declaration(location: Location, manifest: Manifest) -> Files:
    """Return the metadata and coordinates by which other programs read the root's arrays."""
    files = _coordinate_files(location, "", coordinates(manifest))
    for name in manifest.contents.names_in(Home.ROOT):
        files |= root_array(location, manifest, name).declaration()
    return files | group_declaration("runs/") | group_declaration("detail/")


def group_declaration(folder: str, **attributes: Any) -> Files:
    """Return the file that makes a folder, whose path ends in a slash, a Zarr group."""
    metadata = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    return {f"{folder}zarr.json": as_json(metadata)}


@dataclass(frozen=True)
class DetailGroup:
    """The arrays that one scenario has to itself, at its own numbers of hosts and species.

    Workers are sent this, and not the whole manifest, which may describe thousands of scenarios.
    """

    location: Location
    contents: Contents
    key: str  # The hash of the scenario's settings.
    label: str  # The first of the scenarios that have these settings.
    species_names: Sequence[str] | None
    times: Sequence[float]
    estimators: Sequence[str]
    gives_stability: Sequence[bool]  # For each estimator. The others have no chunks of it.
    lengths: Mapping[str, int]  # By dimension.
    block: int  # How many networks a chunk holds.
    detailed: int  # How many networks keep their large arrays.

    @classmethod
    def of(cls, location: Location, manifest: Manifest, row: int) -> "DetailGroup":
        """Return the group of the scenario in this row."""
        study = manifest.study
        settings = study.scenarios[row].settings
        return cls(
            location,
            manifest.contents,
            key=settings.key,
            label=study.scenarios[manifest.rows_by_key[settings.key][0]].label,
            species_names=settings.community.names,
            times=study.times,
            estimators=[method.label for method in study.estimators],
            gives_stability=[
                estimator_record(m.estimator).gives_stability for m in study.estimators
            ],
            lengths=_lengths(manifest, settings.community.species) | {"host": settings.hosts.count},
            block=manifest.blocks[row],
            detailed=study.detailed,
        )

    @property
    def names(self) -> list[str]:
        """The names of its variables."""
        return self.contents.names_in(Home.DETAIL, Home.NODES)

    def array(self, name: str) -> StoredArray:
        """Return the array of one of its variables."""
        variable = self.contents.variables[name]
        if variable.home is Home.DETAIL:
            path, lengths = f"detail/{self.key}/{name}", {**self.lengths, "network": self.detailed}
        else:
            path, lengths = f"detail/{self.key}/nodes/{name}", dict(self.lengths)
        return _array(self.location, path, variable, lengths, {"network": self.block})

    def has_chunks(self, name: str, column: int) -> bool:
        """Say whether the estimator in this column stores any chunks of a variable."""
        return name != "stability" or self.gives_stability[column]

    def declaration(self, *, with_coordinates: bool = True) -> Files:
        """Return the metadata and coordinates by which other programs read its arrays."""
        files: Files = {}
        lengths_by_folder: dict[str, dict[str, int]] = {}
        for array in map(self.array, self.names):
            if array.shape[0]:  # With `detail = 0` the large arrays have no networks.
                files |= array.declaration() | group_declaration(f"detail/{self.key}/")
                lengths = lengths_by_folder.setdefault(array.path.removesuffix(array.name), {})
                lengths.update(zip(array.dims, array.shape, strict=True))
        for folder, lengths in lengths_by_folder.items():
            labels = self._coordinates(lengths) if with_coordinates else {}
            files |= _coordinate_files(self.location, folder, labels)
            files |= group_declaration(folder, scenario=self.label, **auxiliary(labels))
        return files

    def _coordinates(self, lengths: Mapping[str, int]) -> Coordinates:
        shared = shared_coordinates(self.times, self.estimators, self.contents.labels)
        labels = {dim: shared.get(dim, (dim, np.arange(n))) for dim, n in lengths.items()}
        if self.species_names:
            labels["species_name"] = "species", np.array(self.species_names, object)
        return labels


def auxiliary(labels: Coordinates) -> dict[str, Any]:
    """Return the attribute that shows xarray the coordinates that are not named as dimensions."""
    names = [name for name, (dim, _) in labels.items() if name != dim]
    return {"coordinates": " ".join(names)} if names else {}


def _lengths(manifest: Manifest, species: int) -> dict[str, int]:
    study = manifest.study
    lengths = {"network": study.networks, "time": len(study.times)}
    return lengths | {"estimator": len(study.estimators)} | sizes(species, manifest.contents.labels)


def _array(
    location: Location,
    path: str,
    variable: Variable,
    lengths: Mapping[str, int],
    chunk: Mapping[str, int],
) -> StoredArray:
    """Return a variable's array, whose chunks are whole along the dimensions that `chunk` omits."""
    attributes: dict[str, Any] = {"long_name": variable.about}
    if path == "status":
        attributes["flag_values"] = [flag.value for flag in Status]
        attributes["flag_meanings"] = " ".join(flag.name.lower() for flag in Status)
    elif variable.dtype.startswith("int"):
        attributes["_FillValue"] = MISSING[variable.dtype]
    leading = ("scenario", "network") if variable.home is Home.ROOT else ("network",)
    dims = (*leading, *variable.dims)
    # An estimator has chunks of its own, so adding one rewrites nothing.
    chunk = {**lengths, **chunk, "estimator": 1}
    shape, chunks = tuple(lengths[dim] for dim in dims), tuple(chunk[dim] for dim in dims)
    return StoredArray(location, path, dims, shape, chunks, variable.dtype, attributes)


def _coordinate_files(location: Location, folder: str, labels: Coordinates) -> Files:
    files: Files = {}
    for name, (dim, values) in labels.items():
        dtype = "string" if values.dtype == object else values.dtype.name
        shape = values.shape
        array = StoredArray(location, folder + name, (dim,), shape, shape, dtype, COORDINATE)
        files |= array.declaration() | array.encode({}, values)
    return files
