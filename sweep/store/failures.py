"""Why tasks failed. A record counts only while `status` still shows its error."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass

from sweep.store.location import Location, as_json

_FOLDER = "runs/errors"


@dataclass(frozen=True)
class Failure:
    key: str  # The scenario's.
    start: int
    stop: int
    message: str
    network: int | None = None  # The first that fails on its own too, if any does.

    def record(self, block: int) -> dict[str, bytes]:
        return {f"{_FOLDER}/{self.key}-{self.start // block}": as_json(asdict(self))}

    def describe(self, location: Location, scenario: str) -> str:
        culprit = "" if self.network is None else f"network {self.network} failed with "
        network = self.start if self.network is None else self.network
        return (
            f"{scenario}, networks {self.start} to {self.stop - 1}: {culprit}{self.message}\n"
            f"    sweep.replay({location.path!r}, scenario={scenario!r}, network={network})"
        )


def read_failures(location: Location) -> list[Failure]:
    keys = [f"{_FOLDER}/{name}" for name in location.names(_FOLDER)]
    failures = []
    for content in location.each(location.read, keys):
        with suppress(TypeError, ValueError):  # A record that is lost costs only its message.
            failures.append(Failure(**json.loads(content or "")))
    return sorted(failures, key=lambda failure: failure.start)
