"""The shapes, chunks and Zarr metadata of a store's arrays.

All of it follows from the manifest, so arrays are used without reading their metadata. That saves
a request for each, and lets a store open while it is half grown.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import zarr
from zarr.storage import ObjectStore, StorePath

from sweep.arrays import Array
from sweep.catalog.variables import VARIABLES, Home, Status, sizes, variables
from sweep.errors import SweepError
from sweep.store.location import Location
from sweep.study.settings import Settings
from sweep.study.study import Study

SCENARIO_CHUNK, NETWORK_CHUNK = 16, 4096
_MISSING = {
    "float32": "NaN",
    "float64": "NaN",
    "int8": -128,
    "int32": -1,
    "int64": -1,
    "string": "",
}


def block_length(settings: Settings, times: Sequence[float]) -> int:
    """Networks to a task: a power of two that keeps its arrays small and its work brief."""
    hosts, species = settings.hosts.count, settings.community.species
    by_size = 2**23 / (len(times) * species * (hosts + 4 * species))
    by_work = 2**23 / (hosts * (settings.community.arcs + 8 * species))
    by_pairs = 2**25 / (hosts * species**2)  # For permutation tests.
    if settings.community.matrix:
        by_work /= 8  # It may replace its hosts many times over.
    if noise := settings.dynamics.process_noise:
        # The solver stops after each unit of time, and strong noise takes long to forget its start.
        by_work /= 1 + max(t if t < math.inf else 200 + 2000 * noise**2 for t in times) / 50
    return 1 << int(math.log2(max(1, min(by_size, by_work, by_pairs, 1024))))


def group(attributes: Mapping[str, Any] | None = None) -> dict[str, Any]:
    return {"zarr_format": 3, "node_type": "group", "attributes": attributes or {}}


@dataclass(frozen=True)
class StoredArray:
    """One array. It is read and written as floats with NaN for missing, except for `status`."""

    location: Location
    path: str
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    chunks: tuple[int, ...]
    stored_as: str
    attributes: Mapping[str, Any]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        masked = "_FillValue" in self.attributes
        return np.promote_types(self.stored_as, "float32") if masked else np.dtype(self.stored_as)

    def metadata(self) -> dict[str, Any]:
        is_text = self.stored_as == "string"
        encoding = ("vlen-utf8", {}) if is_text else ("bytes", {"endian": "little"})
        compression = {"cname": "lz4", "clevel": 5, "shuffle": "shuffle", "blocksize": 0}
        compression["typesize"] = 1 if is_text else np.dtype(self.stored_as).itemsize
        codecs: tuple[tuple[str, Any], ...] = (encoding, ("blosc", compression), ("crc32c", {}))
        return {
            "zarr_format": 3,
            "node_type": "array",
            "shape": self.shape,
            "data_type": self.stored_as,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": self.chunks}},
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
            "fill_value": 0 if "flag_values" in self.attributes else _MISSING[self.stored_as],
            "codecs": [{"name": name, "configuration": options} for name, options in codecs],
            "dimension_names": self.dims,
            "attributes": dict(self.attributes),
        }

    def declare(self) -> None:
        self.location.write_json(f"{self.path}/zarr.json", self.metadata())

    def raw(self) -> Any:
        """The Zarr array. Every chunk is written, even an empty one, so a lost one shows."""
        path = StorePath(ObjectStore(self.location.connect()), self.path)
        metadata: Any = self.metadata()
        return zarr.Array(zarr.AsyncArray(metadata, path, {"write_empty_chunks": True}))

    def __setitem__(self, where: Any, values: Array) -> None:
        if "_FillValue" in self.attributes:
            values = np.where(np.isnan(values), self.attributes["_FillValue"], values)
        self.raw()[where] = values.astype(self.stored_as, copy=False)

    def __getitem__(self, where: Any) -> Array:
        try:
            values = np.asarray(self.raw()[where])
        except ValueError as error:
            raise SweepError(
                f"{self.location}/{self.path} has a damaged chunk ({error}); "
                "restore it, or run the study into a new store"
            ) from error
        if "_FillValue" in self.attributes:
            return np.where(values == self.attributes["_FillValue"], self.dtype.type("nan"), values)
        return values


def _variable(
    location: Location,
    path: str,
    dims: tuple[str, ...],
    lengths: Mapping[str, int],
    chunks: Mapping[str, int],
) -> StoredArray:
    name = path.rpartition("/")[2]
    variable = VARIABLES[name]
    attributes: dict[str, Any] = {"long_name": variable.about}
    if name == "status":
        attributes["flag_values"] = [flag.value for flag in Status]
        attributes["flag_meanings"] = " ".join(flag.name.lower() for flag in Status)
    elif variable.dtype.startswith("int"):
        attributes["_FillValue"] = _MISSING[variable.dtype]
    dims += variable.dims
    # An estimator has chunks of its own, so adding one rewrites nothing.
    chunks = {**lengths, **chunks, "estimator": 1}
    shape, chunk_shape = (tuple(each[dim] for dim in dims) for each in (lengths, chunks))
    return StoredArray(location, path, dims, shape, chunk_shape, variable.dtype, attributes)


def _lengths(study: Study, species: int) -> dict[str, int]:
    shared = {"network": study.networks, "time": len(study.times)}
    return shared | {"estimator": len(study.estimators)} | sizes(species)


def root_names(study: Study) -> list[str]:
    return [name for name, v in variables(study.analyses).items() if v.home is Home.ROOT]


def root_array(location: Location, study: Study, name: str) -> StoredArray:
    lengths = {"scenario": len(study.scenarios)} | _lengths(study, species=0)
    # With many times a chunk spans fewer scenarios, and so keeps its size.
    times = min(len(study.times), 64) if "time" in VARIABLES[name].dims else 1
    chunks = {"scenario": max(1, SCENARIO_CHUNK // times), "network": NETWORK_CHUNK, "time": times}
    return _variable(location, name, ("scenario", "network"), lengths, chunks)


@dataclass(frozen=True)
class DetailGroup:
    """One scenario's arrays that have its own size."""

    location: Location
    key: str
    sizes: Mapping[str, int]
    block: int
    detailed: int  # Networks that keep their large arrays.
    analyses: tuple[str, ...]

    @classmethod
    def of(cls, location: Location, study: Study, settings: Settings, block: int) -> "DetailGroup":
        lengths = _lengths(study, settings.community.species) | {"host": settings.hosts.count}
        return cls(location, settings.key, lengths, block, study.detailed, study.analyses)

    @property
    def names(self) -> list[str]:
        return [name for name, v in variables(self.analyses).items() if v.home is not Home.ROOT]

    def __getitem__(self, name: str) -> StoredArray:
        path, lengths = f"detail/{self.key}/nodes/{name}", self.sizes
        if VARIABLES[name].home is Home.DETAIL:
            path, lengths = f"detail/{self.key}/{name}", {**lengths, "network": self.detailed}
        return _variable(self.location, path, ("network",), lengths, {"network": self.block})

    def declare(self) -> None:
        arrays = [array for name in self.names if (array := self[name]).shape[0]]
        folders = {array.path.rpartition("/")[0] for array in arrays}
        for folder in sorted(folders and folders | {f"detail/{self.key}"}):
            self.location.write_json(f"{folder}/zarr.json", group())
        for array in arrays:
            array.declare()

    def write(self, networks: range, results: Mapping[str, Array], column: int = 0) -> None:
        """Store those of the results that belong here. `column` is their estimator's."""
        for name in (name for name in self.names if name in results):
            array = self[name]
            if kept := range(networks.start, min(networks.stop, array.shape[0])):
                values, where = (
                    results[name][: len(kept)],
                    {"network": slice(kept.start, kept.stop)},
                )
                if "estimator" in array.dims:
                    values = np.expand_dims(values, array.dims.index("estimator"))
                    where["estimator"] = slice(column, column + 1)
                array[tuple(where.get(dim, slice(None)) for dim in array.dims)] = values
