"""What it takes to run a study again, with no path of the machine that it ran on."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import tomli_w

from sweep.catalog.values import show
from sweep.study.files import find, read, shipped
from sweep.study.matrices import with_paths


@dataclass(frozen=True)
class Recipe:
    study: str  # A shipped name, or one of `files`.
    overrides: list[str]  # KEY=VALUE
    files: dict[str, str]  # The study and all that it names, but for shipped studies.

    @classmethod
    def of(cls, path: Path, overrides: Mapping[str, Any]) -> "Recipe":
        files: dict[str, str] = {}
        study = _gather(path, path.stem, files)
        overrides = with_paths(overrides, partial(_gather_table, Path(), files))
        assignments = [f"{key}={show(value)}" for key, value in overrides.items()]
        return cls(study, assignments, dict(reversed(files.items())))

    def command(self, store: str) -> str:
        overrides = (part for assignment in self.overrides for part in ("--set", assignment))
        study = f"./{self.study}" if self.study.startswith("-") else self.study
        return shlex.join(["sweep", "run", study, *overrides, "--store", store])


def _gather_table(folder: Path, files: dict[str, str], given: str) -> str:
    """The same for a matrix's file."""
    path = folder / os.path.expanduser(given)  # noqa: PTH111  Path.expanduser can raise.
    if not path.is_file():  # The study has overridden it.
        return path.name
    text = path.read_text("utf-8-sig", "replace")
    names = (path.name if n == 1 else f"{n}-{path.name}" for n in count(1))
    return next(name for name in names if files.setdefault(name, text) == text)


def _gather(path: Path, stem: str, files: dict[str, str]) -> str:
    """Add a study to `files`, after those that it extends, and give the name to call it by."""
    if path.resolve() == shipped().get(path.stem):
        return path.stem
    content = with_paths(read(path), partial(_gather_table, path.parent, files))
    for key in (key for key in content if key.strip().lower() == "extends"):
        content[key] = _gather(find(content[key], path.parent), f"{stem}-base", files)
    files[f"{stem}.toml"] = tomli_w.dumps(content)
    return f"{stem}.toml"
