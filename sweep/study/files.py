"""Study files are found here, by path or by the name of a shipped study, and read as TOML."""

import os
import tomllib
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path
from typing import Any

from sweep.catalog.values import suggest
from sweep.errors import InputError

PathLike = str | os.PathLike[str]


def path_text(given: object, what: str) -> str:
    """Return a path as text, and refuse anything else. `what` names it in the message."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"The {what} must be given by its path, not as a {type(given).__name__}")
    return str(os.fspath(given))


def path_from(folder: Path, given: str) -> Path:
    """Return a path that the user wrote, with ~ expanded. A relative one starts from `folder`."""
    return folder / os.path.expanduser(given)  # noqa: PTH111  Path.expanduser can raise.


def shipped() -> dict[str, Path]:
    """Return the files of the studies that come with sweep, by name."""
    package = Path(__file__).resolve().parents[1]
    # The folder is inside an installed package, but beside the package in a checkout.
    files = sorted(package.glob("sweeps/*.toml")) or sorted(package.parent.glob("sweeps/*.toml"))
    return {path.stem: path for path in files}


def find(study: PathLike, folder: Path = Path()) -> Path:
    """Return the file of a study, given its path from `folder` or the name of a shipped study."""
    name = path_text(study, "study")
    path = path_from(folder, name)
    for candidate in (path, shipped().get(name), Path(f"{path}.toml")):
        if candidate and os.path.isfile(candidate):  # noqa: PTH113  Path.is_file can raise.
            return candidate
    raise InputError(
        f"{path if name else 'An empty name'} is neither a file nor a shipped study; "
        f"check the path, or {suggest(name, shipped())}"
    )


def find_all(pattern: str) -> list[Path]:
    """Return the shipped studies and the files that a pattern like 'pinto-*' matches."""
    if os.path.isfile(pattern):  # noqa: PTH113  Path.is_file can raise.
        return [find(pattern)]
    studies = [path for name, path in shipped().items() if fnmatchcase(name, pattern)]
    files = sorted(map(Path, glob(pattern)))  # noqa: PTH207  The pattern may be absolute.
    studies += [path for path in files if path.suffix == ".toml"]
    return studies or [find(pattern)]


def read(path: Path) -> dict[str, Any]:
    """Return the content of a TOML file, or raise an InputError that says what is wrong with it."""
    try:
        if path.stat().st_size > 32 * 2**20:
            raise InputError(f"{path} is over the limit of 32 MiB; is it a study file?")
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}: line {line} is not UTF-8 text; save the file as UTF-8") from None
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        where = f"at line {len(text.splitlines())}, the end of the file"
        raise InputError(
            f"{path} is not valid TOML: {str(error).replace('at end of document', where)}; write "
            'key = value, with text in "straight quotes", a point for decimals, and # before a note'
        ) from None
