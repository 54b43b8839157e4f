"""Where a store is. Workers are sent this, and never an open connection."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from obstore.store import LocalStore

from sweep.errors import InputError
from sweep.study.files import PathLike


@dataclass(frozen=True)
class Location:
    path: str  # Absolute, since a worker may have another working directory.

    @classmethod
    def of(cls, store: PathLike) -> "Location":
        given = os.fspath(store)
        if "://" in given or not given:
            raise InputError(f"'{given}' is no store path; this version keeps stores in folders")
        return cls(os.path.abspath(os.path.expanduser(given)))  # noqa: PTH100, PTH111

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        return Path(self.path).stem

    def child(self, name: str) -> "Location":
        if Path(self.path, "zarr.json").exists():
            raise InputError(f"{self} is a store; several studies need a folder for their stores")
        return Location(str(Path(self.path, name)))

    def is_vacant(self) -> bool:
        """Whether nothing is here, or only what a run killed in its first write leaves."""
        path = Path(self.path)
        return not path.exists() or (path.is_dir() and set(path.iterdir()) <= self._leftovers())

    def create(self) -> None:
        try:
            Path(self.path).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self} cannot be made: {error.strerror}; try another path") from None

    def tidy(self) -> None:
        """xarray warns of a half-written file at the root."""
        for leftover in self._leftovers():
            leftover.unlink(missing_ok=True)

    def _leftovers(self) -> set[Path]:
        return set(Path(self.path).glob("zarr.json#[0-9]*"))

    def connect(self) -> LocalStore:
        return LocalStore(self.path)

    def read_json(self, key: str) -> Any:
        return json.loads(bytes(self.connect().get(key).bytes()))

    def write_json(self, key: str, document: Any, *, exclusive: bool = False) -> None:
        """Atomic. If `exclusive`, it raises obstore's AlreadyExistsError rather than replace."""
        content = json.dumps(document, allow_nan=False).encode()
        mode: Any = "create" if exclusive else "overwrite"
        self.connect().put(key, content, mode=mode, use_multipart=False)
