"""The text of a new study file."""

import os
import re
from pathlib import Path

from sweep.catalog.values import show
from sweep.errors import InputError
from sweep.study.files import PathLike, find, read, shipped
from sweep.study.load import load
from sweep.study.settings import DEFAULTS, SETTINGS, TABLES, plain
from sweep.study.study import FIELDS, HEADER, Study

_EXAMPLES = {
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
    """A study that sets everything to its default, and says what each setting means."""

    def line(key: str, default: object) -> str:
        name = key.rpartition(".")[2]
        text = (
            f"# {name} = {show(_EXAMPLES[key])}" if default is None else f"{name} = {show(default)}"
        )
        return f"{text:<36}  # {FIELDS[key].metadata['about']}"

    header = Study(()).header() | {"title": "My study", "estimators": ["partial-pearson"]}
    lines = [_INTRODUCTION, *(line(key, header[key]) for key in HEADER)]
    for table in TABLES:
        lines.append(f"\n{f'[{table}]':<36}  # {getattr(DEFAULTS, table).__doc__}")
        for key in SETTINGS:
            if key.startswith(f"{table}."):
                lines.append(line(key, plain(DEFAULTS[key])))
    return "\n".join([*lines, _SCENARIOS])


def _copied(study: PathLike, folder: Path) -> str:
    """Another study's text, with its `extends` still pointing home when it is kept in `folder`."""
    path = find(study)
    load(path)
    text = path.read_text("utf-8-sig")
    for key, name in read(path).items():
        if key.lower() == "extends" and (parent := find(name, path.parent)) != shipped().get(name):
            line = f"extends = {show(Path(os.path.relpath(parent, folder)).as_posix())}"
            pattern = r"""(?im)^[ \t]*["']?extends["']?[ \t]*=.*$"""
            text = re.sub(pattern, line.replace("\\", r"\\"), text, count=1)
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
