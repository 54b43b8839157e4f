"""Where a store is. Workers are sent this, and never an open connection."""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from obstore.store import LocalStore

from sweep.errors import InputError
from sweep.study.files import PathLike, path_text

# Attributes cannot mark a store, because xarray copies them into whatever a user saves from one.
_MARK = "runs/store"


@dataclass(frozen=True)
class Location:
    path: str  # Absolute, since a worker may have another working directory.

    @classmethod
    def of(cls, store: PathLike) -> "Location":
        given = path_text(store, "store")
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

    def is_marked(self) -> bool:
        return os.path.isfile(Path(self.path, _MARK))  # noqa: PTH113  Path.is_file can raise.

    def is_vacant(self) -> bool:
        """Whether nothing is here, or only what a run killed in its first writes leaves."""
        path = Path(self.path)
        if self.is_marked():
            return not (path / "zarr.json").exists()
        begun = {path / "runs", *path.glob(f"{_MARK}#*")}
        return not path.exists() or (path.is_dir() and all(p in begun for p in path.rglob("*")))

    def create(self) -> None:
        try:
            Path(self.path).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self} cannot be made: {error.strerror}; try another path") from None
        self.write_json(_MARK, "This is a sweep store. Keep this file with it.")

    def tidy(self, is_stale: Callable[[str], bool]) -> None:
        """Remove what would trouble xarray: half-written files at the root, and stale arrays."""
        for entry in Path(self.path).iterdir():
            if entry.name.startswith("zarr.json#"):
                entry.unlink()
            elif (entry / "zarr.json").is_file() and is_stale(entry.name):
                shutil.rmtree(entry)

    def connect(self) -> LocalStore:
        return LocalStore(self.path)

    def read_json(self, key: str) -> Any:
        return json.loads(bytes(self.connect().get(key).bytes()))

    def write_json(self, key: str, document: Any, *, exclusive: bool = False) -> None:
        """Atomic. If `exclusive`, it raises obstore's AlreadyExistsError rather than replace."""
        content = json.dumps(document, allow_nan=False).encode()
        mode: Any = "create" if exclusive else "overwrite"
        self.connect().put(key, content, mode=mode, use_multipart=False)
