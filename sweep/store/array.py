"""One Zarr array of a store. Zarr encodes and decodes chunks in memory, and we move them."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import zarr
from zarr.core.buffer.cpu import Buffer
from zarr.storage import MemoryStore, StorePath

from sweep.arrays import Array
from sweep.errors import SweepError
from sweep.store.location import Location, as_json

Index = tuple[int, ...]  # A chunk's place in the grid.
Chunks = dict[str, bytes]  # By key.
MISSING = {"float32": "NaN", "float64": "NaN", "int8": -128, "int32": -1, "int64": -1, "string": ""}


@dataclass(frozen=True)
class StoredArray:
    """It is read and written as floats with NaN for missing, except for `status`."""

    location: Location
    path: str
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    chunks: tuple[int, ...]
    stored_as: str
    attributes: Mapping[str, Any]
    # Whether `status` says that something in this region, by dimension, has been stored.
    is_owed: Callable[[Mapping[str, slice]], bool] = lambda _: False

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
            "fill_value": 0 if "flag_values" in self.attributes else MISSING[self.stored_as],
            "codecs": [{"name": name, "configuration": options} for name, options in codecs],
            "dimension_names": self.dims,
            "attributes": dict(self.attributes),
        }

    def declaration(self) -> Chunks:
        return {f"{self.path}/zarr.json": as_json(self.metadata())}

    def key(self, index: Index) -> str:
        return f"{self.path}/c.{'.'.join(map(str, index))}"

    def region(self, index: Index) -> dict[str, slice]:
        parts = zip(self.dims, index, self.chunks, self.shape, strict=True)
        return {dim: slice(n * size, min((n + 1) * size, end)) for dim, n, size, end in parts}

    def touched(self, where: Any = ()) -> Iterable[Index]:
        """The chunks that these integers and ascending slices select from."""
        parts = itertools.chain(
            where if isinstance(where, tuple) else [where], [slice(None)] * self.ndim
        )
        along = (
            np.unique(np.array(range(end)[part], int) // size).tolist()
            for part, size, end in zip(parts, self.chunks, self.shape, strict=False)
        )
        return itertools.product(*along)

    def fetch(self, indices: Iterable[Index]) -> Chunks:
        """Those of the chunks that exist. One that should and does not is an error."""
        keys = {self.key(index): index for index in indices}
        found = dict(zip(keys, self.location.each(self.location.read, keys), strict=True))
        for key in (key for key in keys if found[key] is None):
            if self.is_owed(self.region(keys[key])):
                # A run may have stored it, and then its status, since the first look.
                found[key] = self.location.read(key)
                if found[key] is None:
                    raise self._damaged(f"{key} is missing")
        return {key: content for key, content in found.items() if content is not None}

    def decode(self, where: Any, chunks: Chunks) -> Array:
        try:
            return np.asarray(self._over(_buffers(chunks))[where])
        except (ValueError, RuntimeError) as error:
            raise self._damaged(str(error)) from error

    def encode(self, where: Any, values: Array) -> Chunks:
        """The chunks that hold these values, and nothing else."""
        written: dict[str, Any] = {}
        self._over(written)[where] = values
        return {key: buffer.to_bytes() for key, buffer in written.items()}

    def as_stored(self, values: Array) -> Array:
        if "_FillValue" in self.attributes:
            values = np.where(np.isnan(values), self.attributes["_FillValue"], values)
        return values.astype(self.stored_as, copy=False)

    def __getitem__(self, where: Any) -> Array:
        values = self.decode(where, self.fetch(self.touched(where)))
        if "_FillValue" in self.attributes:
            return np.where(values == self.attributes["_FillValue"], self.dtype.type("nan"), values)
        return values

    def _over(self, chunks: dict[str, Any]) -> Any:
        """Every chunk is written, even an empty one, so that a lost one shows."""
        metadata: Any = self.metadata()
        path = StorePath(MemoryStore(chunks), self.path)
        return zarr.Array(zarr.AsyncArray(metadata, path, {"write_empty_chunks": True}))

    def _damaged(self, how: str) -> SweepError:
        return SweepError(
            f"{self.location}/{self.path} has a damaged chunk ({how}); "
            "`sweep run STUDY --verify` recomputes it"
        )


def _buffers(chunks: Chunks) -> dict[str, Any]:
    return {key: Buffer.from_bytes(content) for key, content in chunks.items()}
