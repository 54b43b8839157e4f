"""Recording a run's failures in its store, and summing them up for the user."""

from itertools import product

import numpy as np

from sweep.catalog.variables import Status
from sweep.engine.blocks import Block
from sweep.store.failures import Failure
from sweep.store.gaps import is_stored
from sweep.store.results import Piece
from sweep.store.writer import Writer


class FailureLog:
    """The failures of one run."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._store = writer, writer.store
        self._blocks = self._estimates = 0  # How many have failed.
        self._first = ""
        self.skipped = 0  # How many blocks were given up untried.
        # Whether any was on a network that has results, and so may have been gaining a variable.
        self.has_hit_stored = False

    def add_failed_estimates(self, failures: list[Failure]) -> None:
        """Record the failures on single networks of a block whose other results are stored."""
        for failure in failures:
            self._estimates += failure.count
            self._record(failure)

    def add_failed_block(self, block: Block, failures: list[Failure]) -> None:
        """Record that a block has stored nothing, given a failure for each of its jobs."""
        self._blocks += 1
        # Those that can name a network come first, since the user is shown only the first.
        for failure in sorted(failures, key=lambda failure: failure.network is None):
            self._record(failure)
        networks = slice(block.networks.start, block.networks.stop)
        for job in block.jobs:
            if block.networks.start == 0:  # Or xarray could not read the scenario's other blocks.
                self._writer.fence.write(job.destination.detail.declaration())
            for row, column in product(job.rows, job.methods):
                before = self._store.read(
                    "status", scenario=row, network=networks, estimator=column
                )
                status = np.where(before == Status.NOT_RUN.value, Status.ERROR.value, before)
                self._writer.add(Piece(row, block.networks, {"status": status}, column))

    def summary(self) -> str | None:
        """Tell the user what has failed, if anything has, and how many blocks were not tried."""
        if not self._first:
            return None
        counts = []
        if self._blocks:
            counts.append(f"{self._blocks} task(s)")
        if self._estimates:
            counts.append(f"{self._estimates:,} estimate(s)")
        lines = [f"{' and '.join(counts)} failed. The first:", self._first]
        if self.skipped:
            lines.append(f"Since all like them had failed, {self.skipped:,} more were not tried.")
        lines.append(
            f"The other results are stored. `sweep status {self._store.location}` lists the "
            "failures, and running again retries them."
        )
        return "\n".join(lines)

    def _record(self, failure: Failure) -> None:
        rows = self._store.manifest.rows_by_key[failure.key]
        self._first = self._first or failure.describe(self._store, rows[0])
        status = self._store.read("status")[rows, failure.start : failure.stop]
        if failure.count and failure.network is not None:
            status = status[:, failure.network - failure.start]
        if failure.column is not None:
            status = status[..., failure.column]
        self.has_hit_stored |= bool(is_stored(status).any())
        self._writer.fence.write(failure.record(self._store.manifest.blocks[rows[0]]))
