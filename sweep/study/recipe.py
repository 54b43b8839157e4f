"""A recipe is what it takes to run a study again, with no path of the machine that it ran on."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w

from sweep.catalog.values import folded, show
from sweep.study.files import find, path_from, read, shipped
from sweep.study.matrices import with_paths


@dataclass(frozen=True)
class Recipe:
    """A recipe has the arguments of one `sweep run`, and the text of the files that it read."""

    study: str  # The name of a shipped study, or of one of `files`.
    overrides: list[str]  # Each is KEY=VALUE.
    files: dict[str, str]  # By name, the text of each file. Shipped studies are left out.

    @classmethod
    def of(cls, path: Path, overrides: Mapping[str, Any]) -> "Recipe":
        """Return the recipe for the study at `path`, with these values for --set."""
        files: dict[str, str] = {}
        study = _add_study(files, path, path.stem)
        overrides = with_paths(overrides, partial(_add_matrix_file, files, Path()))
        return cls(
            study=study,
            overrides=[f"{key}={show(value)}" for key, value in overrides.items()],
            files=dict(reversed(files.items())),
        )

    def command(self, store: str) -> str:
        """Return the shell command that runs the study into a store, from a folder with `files`."""
        study = f"./{self.study}" if self.study.startswith("-") else self.study
        options = [part for assignment in self.overrides for part in ("--set", assignment)]
        return shlex.join(["sweep", "run", study, *options, "--store", store])


def _add_study(files: dict[str, str], path: Path, stem: str) -> str:
    """Add a study to `files`, after the files that it names, and return its name there."""
    if path.resolve() == shipped().get(path.stem):
        return path.stem
    content = with_paths(read(path), partial(_add_matrix_file, files, path.parent))
    for key in content:
        if folded(key) == "extends":
            content[key] = _add_study(files, find(content[key], path.parent), f"{stem}-base")
    files[f"{stem}.toml"] = tomli_w.dumps(content)
    return f"{stem}.toml"


def _add_matrix_file(files: dict[str, str], folder: Path, given: str) -> str:
    """Add a file that a matrix names to `files`, and return its name there."""
    path = path_from(folder, given)
    name = path.name
    if path.is_file():  # It need not exist if the study has overridden that matrix.
        text = path.read_text("utf-8-sig", "replace")
        number = 1
        while files.setdefault(name, text) != text:  # A different file already has this name.
            number += 1
            name = f"{number}-{path.name}"
    return name
