"""Finding and reading study files."""

import os
import tomllib
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path
from typing import Any

from sweep.catalog.values import suggest
from sweep.errors import InputError

PathLike = str | os.PathLike[str]
MAX_BYTES = 32 * 2**20


def path_text(given: object, what: str) -> str:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"The {what} must be given by its path, not as a {type(given).__name__}")
    return str(os.fspath(given))


def shipped() -> dict[str, Path]:
    package = Path(__file__).resolve().parents[1]
    # Inside the package in a wheel, and beside it in a checkout.
    folder = next(filter(Path.is_dir, (package / "sweeps", package.parent / "sweeps")))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def find(study: PathLike, folder: Path = Path()) -> Path:
    """The file that a shipped name, or a path from `folder`, stands for."""
    name = path_text(study, "study")
    path = folder / os.path.expanduser(name)  # noqa: PTH111  Path.expanduser can raise.
    for candidate in (path, shipped().get(name), Path(f"{path}.toml")):
        if candidate and os.path.isfile(candidate):  # noqa: PTH113  So can Path.is_file.
            return candidate
    raise InputError(
        f"{path if name else 'An empty name'} is neither a file nor a shipped study; "
        f"check the path, or {suggest(name, shipped())}"
    )


def find_all(pattern: str) -> list[Path]:
    """The shipped studies or files that a pattern like 'pinto-*' matches."""
    if not os.path.isfile(pattern):  # noqa: PTH113
        matches = [path for name, path in shipped().items() if fnmatchcase(name, pattern)]
        files = sorted(map(Path, glob(pattern)))  # noqa: PTH207  The pattern may be absolute.
        if matches := matches + [path for path in files if path.suffix == ".toml"]:
            return matches
    return [find(pattern)]


def read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of 32 MiB; is it a study file?")
        text = path.read_text("utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}: line {line} is not UTF-8 text; save the file as UTF-8") from None
    except (ValueError, RecursionError) as error:
        where = f"at line {len(text.splitlines())}, the end of the file"
        raise InputError(
            f"{path} is not valid TOML: {str(error).replace('at end of document', where)}; write "
            'key = value, with text in "straight quotes", a point for decimals, and # before a note'
        ) from None
