"""Where a store is, and how to read and write single files there, in a folder or in a bucket."""

import json
import os
import re
import uuid
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from typing import Any, TypeVar

from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import LocalStore

from sweep.errors import InputError, StoreError
from sweep.store.bucket import bucket
from sweep.store.credentials import CLOUDS
from sweep.store.disk import create_file, sync_folders
from sweep.study.files import PathLike, path_text

Files = dict[str, bytes]  # The contents of files, by their keys within a store.
Item = TypeVar("Item")
Result = TypeVar("Result")
REQUESTS_AT_ONCE = 32
# This file shows that a folder is a sweep store, and holds the store's random id. Attributes could
# not do that, because xarray copies them into whatever a user saves from a store.
ID_FILE = "runs/store"
_NO_SUCH_FILE = (FileNotFoundError, NotADirectoryError, IsADirectoryError)
_requests = ThreadPoolExecutor(REQUESTS_AT_ONCE, "sweep-request")


@dataclass(frozen=True)
class Location:
    """The folder or URL of a store. A "key" is the path of a file within it, like "zarr.json".

    It holds no connection and no credentials, so it is safe to send to workers.
    """

    path: str  # It is absolute, since a worker may have another working directory.

    @classmethod
    def of(cls, store: PathLike) -> "Location":
        """Return the Location of a path or URL that a user gave, or raise InputError."""
        given = path_text(store, "store")
        if not given:
            raise InputError("'' is no store path; give a folder or a URL")
        if "://" not in given:
            return cls(os.path.abspath(os.path.expanduser(given)))  # noqa: PTH100, PTH111
        scheme, _, rest = given.partition("://")
        # The messages do not repeat the URL, since what is wrong with it may be a secret in it.
        if scheme.lower() not in CLOUDS:
            raise InputError("A store's URL must start with s3://, gs:// or az://")
        name, *folders = rest.rstrip("/").split("/")
        if "?" in rest or not re.fullmatch(r"[\w.-]+", name) or {"", ".", ".."} & set(folders):
            raise InputError(
                f"A store's URL must be {scheme}://BUCKET/PATH, with no user, query or empty part; "
                "credentials come from the environment"
            )
        return cls(f"{scheme.lower()}://{rest.rstrip('/')}")

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        """The last part of the path, without an ending such as ".zarr"."""
        return Path(self.path).stem

    @property
    def is_remote(self) -> bool:
        """Whether this is in a bucket, and not in a folder."""
        return not Path(self.path).is_absolute()

    def child(self, name: str) -> "Location":
        """Return the Location of a store in this folder, which must not be a store itself."""
        if self.read("zarr.json") is not None:
            raise InputError(f"{self} is a store; several studies need a folder for their stores")
        return Location(f"{self.path}/{name}")

    def has_id_file(self) -> bool:
        """Say whether the file that identifies a sweep store is here."""
        return self.read(ID_FILE) is not None

    def is_vacant(self) -> bool:
        """Say whether nothing is here, except what a run leaves if it is killed as it begins."""
        if self.has_id_file():
            return self.read("zarr.json") is None and not self.request(_has_arrays)
        if self.is_remote:
            return not self.request(lambda store: next(iter(store.list(chunk_size=1)), None))
        path = Path(self.path)
        if not path.is_dir():
            return not path.exists()
        # The names of obstore's temporary files have a "#" in them.
        leftovers = {path / "runs", *path.glob(f"{ID_FILE}#*")}
        return all(entry in leftovers for entry in path.rglob("*"))

    def require_writable(self) -> None:
        """Raise InputError if this is in a bucket for which there are no credentials."""
        if self.is_remote:
            bucket(self.path).require_credentials()

    def create(self) -> None:
        """Make this place a store, with a new random id, unless it is one already."""
        if not self.is_remote:
            _make_any_folder(Path(self.path))
        with suppress(AlreadyExistsError):
            self.create_json(
                ID_FILE,
                {"about": "This is a sweep store. Keep this file with it.", "id": uuid.uuid4().hex},
            )

    def store_id(self) -> int:
        """Return a number that tells this store from any that was here before, or 0 for no store.

        It comes from the random id that the store was given when it was created.
        """
        content = self.read(ID_FILE)
        return 0 if content is None else 1 + zlib.crc32(content)

    def request(self, action: Callable[[Any], Result]) -> Result:
        """Call `action` with an obstore store for this place, and return its result."""
        if self.is_remote:
            return bucket(self.path).request(action)
        try:
            return action(LocalStore(self.path))
        except BaseError as error:
            raise StoreError(f"{self} cannot be used: {str(error).splitlines()[0]}") from None

    def each(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Return the function's result for each item. For a bucket, the calls run side by side.

        The function must not call `each` itself, or it could wait for ever for a free thread.
        """
        items = list(items)
        if self.is_remote and len(items) > 1:
            return list(_requests.map(function, items))
        return list(map(function, items))

    def read(self, key: str) -> bytes | None:
        """Return a file's content, or None if it is missing."""
        with suppress(*_NO_SUCH_FILE):
            if self.is_remote:
                return self.request(lambda store: bytes(store.get(key).bytes()))
            return Path(self.path, key).read_bytes()
        return None

    def stamp(self, key: str) -> object:
        """Return a value that changes whenever a file is written again, or None if it is missing.

        For a bucket, the value is obstore's record of the object, with its ETag and version.
        """
        with suppress(*_NO_SUCH_FILE):
            if self.is_remote:
                return self.request(lambda store: store.head(key))
            # Opening the file makes a network file system look again, and not trust its cache.
            with Path(self.path, key).open("rb") as file:
                stat = os.fstat(file.fileno())
            return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        return None

    def read_json(self, key: str) -> Any:
        """Return a JSON file's content, or raise FileNotFoundError."""
        if (content := self.read(key)) is None:
            raise FileNotFoundError(f"{self}/{key}")
        return json.loads(content)

    def write_json(self, key: str, document: Any) -> None:
        """Write a JSON file atomically, whoever holds the store. Results go through a Fence."""
        self.request(lambda store: store.put(key, as_json(document), use_multipart=False))

    def create_json(self, key: str, document: Any) -> None:
        """Write a new JSON file, or raise obstore's AlreadyExistsError if it is there already.

        In a folder, a reader may find it empty for a moment, or for good if the writer is killed.
        """
        content = as_json(document)
        if self.is_remote:
            self.request(lambda store: store.put(key, content, mode="create", use_multipart=False))
            return
        # obstore would make a hard link, which exFAT and many network shares do not have.
        path = Path(self.path, key)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            create_file(path, content)
            sync_folders([path], top=Path(path.anchor))  # The store's own folder may be new.
        except OSError as error:
            if isinstance(error, FileExistsError) and error.filename == str(path):
                raise AlreadyExistsError(key) from None
            raise StoreError(f"{self} cannot be used: {error}") from None

    def names(self, folder: str, *, of_folders: bool = False) -> list[str]:
        """Return the names of the files directly in a folder of the store, or of its subfolders."""
        listing = self.request(lambda store: store.list_with_delimiter(folder or None))
        if of_folders:
            return [Path(prefix).name for prefix in listing["common_prefixes"]]
        return [Path(entry["path"]).name for entry in listing["objects"]]

    def delete(self, key: str) -> None:
        """Delete a file if it is there, whoever holds the store."""
        with suppress(FileNotFoundError):
            self.request(lambda store: store.delete(key))


def _has_arrays(store: Any) -> bool:
    """Say whether any folder but `runs` has a file in it. Some servers also list empty folders."""
    paths = (entry["path"] for page in store.list() for entry in page)
    return any("/" in path and not path.startswith("runs/") for path in paths)


def expand_patterns(patterns: Iterable[str]) -> list[str]:
    """Return the paths that patterns like "results/*" match, each once. Others stay as they are."""
    found = (sorted(glob(pattern)) or [pattern] for pattern in patterns)  # noqa: PTH207
    return list(dict.fromkeys(path for paths in found for path in paths))


def make_output_folder(folder: Path) -> None:
    """Make a folder for reports, tables and the like. Raise InputError if it is within a store."""
    for enclosing in (folder, *folder.resolve().parents):
        if (enclosing / ID_FILE).exists():
            raise InputError(
                f"Nothing may be written within the store {enclosing}; choose another place"
            )
    _make_any_folder(folder)


def _make_any_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be made: {error.strerror}; try another path") from None


def as_json(document: Any) -> bytes:
    """Return a document as strict JSON, which has no NaN or infinity."""
    return json.dumps(document, allow_nan=False).encode()
