"""The results of a block of networks, on their way into a store."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sweep.arrays import Array, Flags
from sweep.catalog.variables import Home
from sweep.store.array import Region, one
from sweep.store.layout import DetailGroup
from sweep.store.location import Files


@dataclass(frozen=True)
class Piece:
    """Some of the root's variables, for one scenario and a run of networks."""

    row: int
    networks: range
    results: Mapping[str, Array]
    column: int = 0  # The estimator's, for the variables that have one.


class Encoded(NamedTuple):
    """Results that are ready to be stored."""

    files: Files  # Whole chunks of the scenario's own arrays, which anyone in the run may write.
    pieces: list[Piece]  # These share chunks with other blocks, so only the driver writes them.


@dataclass(frozen=True)
class Destination:
    """The place in a store for one scenario's results of a block of networks.

    Attributes:
        detail: The scenario's own arrays.
        rows: The scenario's row, and those of any others that have the same settings.
        networks: The networks, from the start of a block, since its chunks are written whole.
        keep: By row and network, the stored results that must stay as they are: for each
            estimator's column, and under None for the variables that no estimator affects. It is
            empty where computing them again gives the same.
        unfilled: In the same way, the newer variables that even those results lack.
    """

    detail: DetailGroup
    rows: tuple[int, ...]
    networks: range
    keep: Mapping[int | None, Flags] = field(default_factory=dict, compare=False)
    unfilled: Mapping[int | None, Collection[str]] = field(default_factory=dict)

    def kept(self, column: int | None) -> Flags:
        """Flag, by row and network, what must stay of an estimator's results or the measured."""
        return self.keep.get(column, np.zeros((len(self.rows), len(self.networks)), bool))

    def encode(self, results: Mapping[str, Array], column: int | None = None) -> Encoded:
        """Prepare the results of the estimator in this column, or those that none affects."""
        kept = self.kept(column)
        newer = {name: results[name] for name in self.unfilled.get(column, ()) if name in results}
        older = {name: values for name, values in results.items() if name not in newer}
        files = self._chunks(older, column or 0, np.any(kept, axis=0))
        pieces = list(self._pieces(older, column or 0, kept))
        if newer:
            files |= self._chunks(newer, column or 0, np.zeros(len(self.networks), bool))
            pieces += self._pieces(newer, column or 0, np.zeros_like(kept))
        return Encoded(files, pieces)

    def stored(self, name: str, column: int = 0) -> Array:
        """Read what the block holds of one of the scenario's own variables, by network."""
        array = self.detail.array(name)
        values = array.read(self._region(column))
        return (
            values.squeeze(array.dims.index("estimator")) if "estimator" in array.dims else values
        )

    def _region(self, column: int) -> Region:
        return {"network": slice(self.networks.start, self.networks.stop), "estimator": one(column)}

    def _chunks(self, results: Mapping[str, Array], column: int, stays: Flags) -> Files:
        files: Files = {}
        for name in self.detail.names:
            if name in results and self.detail.has_chunks(name, column):
                array, region = self.detail.array(name), self._region(column)
                count = len(array.spans(region)[0])  # Networks beyond `detail` are not kept.
                if stays[:count].all():
                    continue
                values = results[name][:count]
                if stays[:count].any():
                    values = values.copy()
                    values[stays[:count]] = self.stored(name, column)[stays[:count]]
                files |= array.encode(region, array.as_stored(values))
        return files

    def _pieces(self, results: Mapping[str, Array], column: int, stays: Flags) -> Iterator[Piece]:
        """Give a piece for each row and each unbroken run of networks that do not stay."""
        names = [name for name in self.detail.contents.names_in(Home.ROOT) if name in results]
        for row, stays_in_row in zip(self.rows, stays, strict=True):
            # The flags change at the start and at the end of each run.
            ends = np.flatnonzero(np.diff(~stays_in_row, prepend=False, append=False))
            for start, stop in ends.reshape(-1, 2).tolist():
                values = {name: results[name][start:stop] for name in names}
                yield Piece(row, self.networks[start:stop], values, column)
