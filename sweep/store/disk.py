"""Writing files so that they survive a power failure, on any file system."""

import errno
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

# A disk syncs several files at once in about the time that it takes for one.
_writers = ThreadPoolExecutor(16, "sweep-write")
# Some file systems cannot sync a folder, and a folder above a store may be closed to its user.
_CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.EACCES)


def create_file(path: Path, content: bytes) -> None:
    """Write a new file through to the disk. If several try at once, all but one get an error."""
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def create_files(contents: Mapping[Path, bytes]) -> None:
    """Create several files at once. Even if one fails, none is still being written afterwards."""
    writes = [_writers.submit(create_file, path, content) for path, content in contents.items()]
    wait(writes)
    for write in writes:
        write.result()  # This raises the error of a write that failed.


def sync_folders(paths: Iterable[Path], top: Path) -> None:
    """Put the names of these files on the disk, by syncing each folder above them up to `top`."""
    folders = {folder for path in paths for folder in path.parents}
    list(_writers.map(_sync_folder, folders.difference(top.parents)))


def _sync_folder(folder: Path) -> None:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise
