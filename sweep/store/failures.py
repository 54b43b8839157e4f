"""Why networks failed. A record counts only while `status` still shows its error."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from sweep.catalog.variables import Status
from sweep.store.bucket import CannotList
from sweep.store.location import Files, Location, as_json

if TYPE_CHECKING:
    from sweep.store.store import Store

_FOLDER = "runs/errors"


@dataclass(frozen=True)
class Failure:
    """A failure in one scenario's block of networks.

    Attributes:
        key: The key of the scenario's settings.
        start: The block's first network.
        stop: The network after its last.
        message: The error.
        network: The first network that also fails on its own, if any does.
        column: The estimator's column, if only that estimator failed.
        count: On how many networks it failed, if the others' results were stored.
    """

    key: str
    start: int
    stop: int
    message: str
    network: int | None = None
    column: int | None = None
    count: int = 0

    def record(self, block: int) -> Files:
        """Return the file that records it, given the length of the scenario's blocks."""
        suffix = "" if self.column is None else f"-{self.column}"
        return {f"{_FOLDER}/{self.key}-{self.start // block}{suffix}": as_json(asdict(self))}

    def describe(self, store: "Store", row: int) -> str:
        """Say what failed in the scenario of this row, with the line of Python that repeats it."""
        culprit = ""
        if self.column is not None:
            estimator = store.study.estimators[self.column].label
            where = f"{self.count} networks, first on" if self.count > 1 else "network"
            culprit = f"{estimator} failed on {where} {self.network}, with "
        elif self.network is not None:
            culprit = f"network {self.network} failed with "
        scenario = store.study.scenarios[row].label
        network = self.start if self.network is None else self.network
        return (
            f"{scenario}, networks {self.start} to {self.stop - 1}: {culprit}{self.message}\n"
            f"    sweep.replay({store.location.path!r}, scenario={scenario!r}, network={network})"
        )


def describe_failures(store: "Store") -> list[str]:
    """Describe each recorded failure whose error `status` still shows."""
    descriptions = []
    for failure in read_failures(store.location):
        for row in store.manifest.rows_by_key.get(failure.key, ()):
            status = store.read("status", scenario=row, network=slice(failure.start, failure.stop))
            if failure.column is not None:
                status = status[:, failure.column]
            if (status == Status.ERROR.value).any():
                descriptions.append(failure.describe(store, row))
    return descriptions


def read_failures(location: Location) -> list[Failure]:
    """Read all records of failures, in the order of their networks."""
    try:
        keys = [f"{_FOLDER}/{name}" for name in location.names(_FOLDER)]
    except CannotList:  # `status` still says what failed, and only the messages are lost.
        return []
    failures = []
    for content in location.each(location.read, keys):
        with suppress(TypeError, ValueError):  # A record that is lost costs only its message.
            failures.append(Failure(**json.loads(content or "")))
    return sorted(failures, key=lambda failure: failure.start)
