"""One Zarr array of a store: its metadata, and its chunks as bytes.

The chunks are encoded here, and not by the Zarr library, because a run must write them through its
lease, and a reader must tell a lost chunk from an empty one. Zarr reads what this writes.
"""

import itertools
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numcodecs import CRC32C, Blosc, VLenUTF8, blosc

from sweep.arrays import Array
from sweep.errors import SweepError
from sweep.store.location import Files, Location, as_json

# A part of an array, as a slice for each dimension. A dimension that is left out is taken whole.
Region = Mapping[str, slice]
ChunkIndex = tuple[int, ...]  # A chunk's place in the grid of chunks.
MISSING = {"float32": "NaN", "float64": "NaN", "int8": -128, "int32": -1, "int64": -1, "string": ""}
CHECKSUM = CRC32C(location="end")
_BLOSC = Blosc("lz4", 5, Blosc.SHUFFLE)
blosc.use_threads = False  # As under Zarr. With its own threads, the bytes would not repeat.
# Reading a long slice is mostly decompression, which other threads can share.
_decoders = ThreadPoolExecutor(4, "sweep-decode")
_FEW_CHUNKS = 16


class DamageError(SweepError):
    """A chunk does not hold what was stored in it."""


@dataclass(frozen=True)
class StoredArray:
    """An array in a store. Whole numbers are read as floats, with NaN where they are missing.

    `status` is the exception, since none of its values is ever missing.
    """

    location: Location
    path: str
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    chunks: tuple[int, ...]
    stored_as: str
    attributes: Mapping[str, Any]

    @property
    def name(self) -> str:
        """The name of the variable or coordinate that it holds."""
        return self.path.rpartition("/")[2]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the values that `read` gives."""
        if "_FillValue" in self.attributes:
            return np.promote_types(self.stored_as, "float32")
        return np.dtype(self.stored_as)

    def declaration(self) -> Files:
        """Return the file of metadata by which other programs read the array."""
        if self.stored_as == "string":
            encoding, item_size = {"name": "vlen-utf8", "configuration": {}}, 1
        else:
            encoding = {"name": "bytes", "configuration": {"endian": "little"}}
            item_size = np.dtype(self.stored_as).itemsize
        compression = {
            "cname": _BLOSC.cname,
            "clevel": _BLOSC.clevel,
            "shuffle": "shuffle",
            "blocksize": 0,
            "typesize": item_size,
        }
        metadata = {
            "zarr_format": 3,
            "node_type": "array",
            "shape": self.shape,
            "data_type": self.stored_as,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": self.chunks}},
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
            "fill_value": self._fill,
            "codecs": [
                encoding,
                {"name": "blosc", "configuration": compression},
                {"name": "crc32c", "configuration": {}},
            ],
            "dimension_names": self.dims,
            "attributes": dict(self.attributes),
        }
        return {f"{self.path}/zarr.json": as_json(metadata)}

    def key(self, index: ChunkIndex) -> str:
        """Return the key of a chunk's file."""
        return f"{self.path}/c.{'.'.join(map(str, index))}"

    def spans(self, region: Region) -> list[range]:
        """Return the positions that a region covers along each dimension."""
        dims = zip(self.dims, self.shape, strict=True)
        return [range(length)[region.get(dim, slice(None))] for dim, length in dims]

    def chunks_in(self, region: Region) -> Iterable[ChunkIndex]:
        """Go through the chunks that overlap a region."""
        along_each_dim = (
            range(span[0] // size, span[-1] // size + 1) if span else ()
            for span, size in zip(self.spans(region), self.chunks, strict=True)
        )
        return itertools.product(*along_each_dim)

    def region_of(self, index: ChunkIndex) -> dict[str, slice]:
        """Return the region that a chunk covers."""
        dims = zip(self.dims, index, self.chunks, self.shape, strict=True)
        return {dim: slice(n * size, min((n + 1) * size, end)) for dim, n, size, end in dims}

    def read(self, region: Region) -> Array:
        """Read a region, with NaN for whatever the array lacks."""
        return self.with_nan(self.decode(region, self.fetch(region)))

    def fetch(self, region: Region) -> Files:
        """Fetch those of a region's chunks that exist."""
        keys = [self.key(index) for index in self.chunks_in(region)]
        contents = zip(keys, self.location.each(self.location.read, keys), strict=True)
        return {key: content for key, content in contents if content is not None}

    def decode(self, region: Region, files: Files) -> Array:
        """Return a region's values as they are stored, from those of its chunks that are given."""
        spans = self.spans(region)
        values = np.full([len(span) for span in spans], self._fill, self.stored_as)

        def copy_from(index: ChunkIndex) -> None:
            in_region, in_chunk = self._overlap(spans, index)
            values[in_region] = self._decode_chunk(files[self.key(index)])[in_chunk]

        given = [index for index in self.chunks_in(region) if self.key(index) in files]
        each = _decoders.map if len(given) > _FEW_CHUNKS else map
        list(each(copy_from, given))
        return values

    def encode(self, region: Region, values: Array) -> Files:
        """Return the chunks that hold these values of a region, and nothing beyond it.

        Even an empty chunk is given, so that a lost one can be told from it.
        """
        spans, files = self.spans(region), {}
        values = values.reshape([len(span) for span in spans])
        for index in self.chunks_in(region):
            in_region, in_chunk = self._overlap(spans, index)
            if self.stored_as == "string":
                chunk = np.frombuffer(VLenUTF8().encode(values[in_region]), np.uint8)
            else:
                chunk = np.full(self.chunks, self._fill, self._little_endian)
                chunk[in_chunk] = values[in_region]
            files[self.key(index)] = bytes(CHECKSUM.encode(_BLOSC.encode(chunk)))
        return files

    def as_stored(self, values: Array) -> Array:
        """Return the values in the stored type, with the fill value in place of NaN."""
        if "_FillValue" in self.attributes:
            values = np.where(np.isnan(values), self._fill, values)
        return values.astype(self.stored_as, copy=False)

    def with_nan(self, stored: Array) -> Array:
        """Undo `as_stored`."""
        if "_FillValue" in self.attributes:
            return np.where(stored == self._fill, self.dtype.type("nan"), stored)
        return stored

    def damaged(self, how: str) -> DamageError:
        """Return the error that tells the user of a damaged chunk."""
        return DamageError(
            f"{self.location}/{self.path} has a damaged chunk ({how}); "
            "`sweep run STUDY --verify` recomputes it"
        )

    @property
    def _fill(self) -> Any:
        return 0 if self.name == "status" else MISSING[self.stored_as]

    @property
    def _little_endian(self) -> np.dtype[Any]:
        return np.dtype(self.stored_as).newbyteorder("<")

    def _overlap(
        self, spans: list[range], index: ChunkIndex
    ) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        """Return what a region and a chunk have in common, as an index into each of the two."""
        in_region, in_chunk = [], []
        for span, n, size in zip(spans, index, self.chunks, strict=True):
            start, stop = max(span.start, n * size), min(span.stop, (n + 1) * size)
            in_region.append(slice(start - span.start, stop - span.start))
            in_chunk.append(slice(start - n * size, stop - n * size))
        return tuple(in_region), tuple(in_chunk)

    def _decode_chunk(self, content: bytes) -> Array:
        try:
            raw = _BLOSC.decode(CHECKSUM.decode(content))
            return np.frombuffer(raw, self._little_endian).reshape(self.chunks)
        except (ValueError, RuntimeError) as error:
            raise self.damaged(str(error)) from error


def one(position: int) -> slice:
    """Return the slice that takes just this position."""
    return slice(position, position + 1)
