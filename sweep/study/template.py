"""`sweep new` writes its study file here: a blank one with comments, or a copy of another."""

import os
import re
from pathlib import Path

from sweep.catalog.values import show
from sweep.errors import InputError
from sweep.study.entries import flatten
from sweep.study.files import PathLike, find, read, shipped
from sweep.study.load import load
from sweep.study.settings import DEFAULTS, SETTINGS, TABLES
from sweep.study.study import DEFAULT_VALUES, FIELDS, HEADER

_EXTENDS_LINE = r"""(?im)^[ \t]*["']?extends["']?[ \t]*=.*$"""
# A blank study shows these in place of the defaults.
_EXAMPLES = {
    "title": "My study",
    "estimators": ["partial-pearson"],
    "detail": 20,
    "inference.permutations": 1000,
    "inference.max_permutations": 2_000_000,
    "dynamics.perturbation": {"start": 175, "duration": 50},
    "community.names": ["Blautia", "Dorea"],
    "community.arcs_per_species": 2,
    "community.matrix": [[0, -0.7], [0.7, 0]],
}
_INTRODUCTION = """\
# Every setting shows its default, which is the base case of Pinto et al. 2022.
# Change what you need, and delete the rest. `sweep plan FILE` checks the result.
#
# A distribution is { uniform = [low, high] }, { normal = [mean, sd] },
# { lognormal = [meanlog, sdlog] }, { beta = [a, b] } or { bimodal = [mean, sd] },
# with optional limits = [low, high] or rescale = [low, high]. A number is a
# constant, and a list gives each species its own value.
"""
_SCENARIOS = """
# Scenarios. Named ones and all axes are crossed; with none there is one, "base".
#
# [scenarios.exact]
# measurement.noise = 0
# [scenarios.noisy]
# measurement.noise = 0.1
#
# [vary]
# hosts.count = [30, 100, 300]
#
# [axes.richness]
# values = ["poor", "rich"]
# community.species = [10, 25]
# community.density = [0.25, 0.1]
"""


def _blank() -> str:
    """Return a study that sets everything to its default, and says what each setting means."""
    lines = [_INTRODUCTION, *map(_line, HEADER)]
    for table in TABLES:
        lines.append(f"\n{f'[{table}]':<36}  # {getattr(DEFAULTS, table).__doc__}")
        lines += [_line(key) for key in SETTINGS if key.startswith(f"{table}.")]
    return "\n".join([*lines, _SCENARIOS])


def _line(key: str) -> str:
    """Return the line for one key. If it has no default, the line is an example, commented out."""
    name = key.rpartition(".")[2]
    assignment = f"{name} = {show(_EXAMPLES.get(key, DEFAULT_VALUES[key]))}"
    if DEFAULT_VALUES[key] is None:
        assignment = f"# {assignment}"
    return f"{assignment:<36}  # {FIELDS[key].metadata['about']}"


def _copied(study: PathLike, folder: Path) -> str:
    """Return a study's text, changed so that its `extends` finds the same file from `folder`."""
    path = find(study)
    load(path)  # A study with mistakes is not copied.
    text = path.read_text("utf-8-sig")
    extends = dict(flatten(read(path))).get("extends")
    if extends and (parent := find(extends, path.parent)) != shipped().get(extends):
        line = f"extends = {show(Path(os.path.relpath(parent, folder)).as_posix())}"
        # With a function as the replacement, backslashes in the path are taken literally.
        return re.sub(_EXTENDS_LINE, lambda _: line, text, count=1)
    return text


def write_new(file: Path, source: PathLike | None) -> None:
    """Write a blank study, or a copy of `source`. An existing file is never replaced."""
    text = _blank() if source is None else _copied(source, file.parent)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as output:
            output.write(text)
    except OSError as error:
        raise InputError(
            f"{file} was not written ({error.strerror}); choose another name"
        ) from None
