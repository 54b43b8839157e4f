"""Why tasks failed. A record counts only while `status` still shows its error."""

from dataclasses import asdict, dataclass

from sweep.store.location import Location

_FOLDER = "runs/errors"


@dataclass(frozen=True)
class Failure:
    key: str  # The scenario's.
    start: int
    stop: int
    message: str

    def save(self, location: Location, block: int) -> None:
        location.write_json(f"{_FOLDER}/{self.key}-{self.start // block}", asdict(self))


def read_failures(location: Location) -> list[Failure]:
    listing = location.connect().list_with_delimiter(_FOLDER)["objects"]
    failures = [Failure(**location.read_json(entry["path"])) for entry in listing]
    return sorted(failures, key=lambda failure: failure.start)
