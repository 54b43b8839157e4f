"""The one writer of a store's root, which gathers many blocks' results into each chunk."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from sweep.arrays import Array
from sweep.catalog.variables import Home
from sweep.store.array import Region, one
from sweep.store.fence import Fence
from sweep.store.location import Files
from sweep.store.results import Piece
from sweep.store.store import Store


class Writer:
    """Nobody else changes `status` while this holds the store, so it keeps that in memory."""

    def __init__(self, store: Store, fence: Fence, status: Array) -> None:
        self.store, self.fence = replace(store, known_status=status), fence
        self._status = status
        self._pieces: list[Piece] = []

    def add(self, piece: Piece) -> None:
        """Take a piece, to be written by the next flush."""
        self._pieces.append(piece)

    def flush(self) -> None:
        """Write what has been added. `status` goes last, so it never claims what is not there."""
        if not self._pieces:
            return
        regions = [region for region, _ in self._by_chunk("status")]
        # A chunk of `status` is made before its results, so that a lost one can be told.
        first = [region for region in regions if not self.store.read_region("status", region).any()]
        self._write_status(first)

        names = self.store.manifest.contents.names_in(Home.ROOT)
        self.fence.write_all(
            files for name in names if name != "status" for files in self._updated_chunks(name)
        )
        for piece in self._pieces:
            if "status" in piece.results:
                networks = slice(piece.networks.start, piece.networks.stop)
                self._status[piece.row, networks, piece.column] = piece.results["status"]
        self._write_status(regions)
        self._pieces.clear()

    def _write_status(self, regions: list[Region]) -> None:
        array = self.store.stored_array("status")
        self.fence.write_all(array.encode(r, self.store.read_region("status", r)) for r in regions)

    def _by_chunk(self, name: str) -> Iterator[tuple[Region, list[Piece]]]:
        """Give the regions of a variable's chunks, at all times, each with the pieces in it."""
        array = self.store.stored_array(name)
        rows, networks = array.chunks[:2]
        found: dict[tuple[int, int, int], list[Piece]] = defaultdict(list)
        for piece in self._pieces:
            if name in piece.results:
                top, left = piece.row // rows * rows, piece.networks.start // networks * networks
                found[top, left, piece.column].append(piece)
        for (top, left, column), pieces in found.items():
            region = {"scenario": slice(top, top + rows), "network": slice(left, left + networks)}
            if "estimator" in array.dims:
                region["estimator"] = one(column)
            yield region, pieces

    def _updated_chunks(self, name: str) -> Iterator[Files]:
        """Give each chunk of a variable that has new pieces, with those put in."""
        array = self.store.stored_array(name)
        for region, pieces in self._by_chunk(name):
            values = array.decode(region, self.store.fetch(name, region))
            top, left = region["scenario"].start, region["network"].start
            for piece in pieces:
                networks = slice(piece.networks.start - left, piece.networks.stop - left)
                target = values[piece.row - top, networks]
                target[:] = array.as_stored(piece.results[name]).reshape(target.shape)
            yield array.encode(region, values)
