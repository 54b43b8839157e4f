"""A study file, and any overrides, become a checked Study."""

import itertools
import math
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sweep.catalog.plugins import name_of
from sweep.catalog.values import brief
from sweep.errors import InputError
from sweep.study.claims import read_claims
from sweep.study.entries import SECTIONS, Layer, Mistakes, flatten, read_layer, rivals
from sweep.study.figures.fitting import misfits, read_figures
from sweep.study.files import PathLike, find, read
from sweep.study.grid import NAMED, Direction, read_directions
from sweep.study.matrices import located
from sweep.study.recipe import Recipe
from sweep.study.resolve import resolve
from sweep.study.settings import SETTINGS
from sweep.study.study import BASE, FIELDS, HEADER, Scenario, Study

MAX_SCENARIOS = 100_000
MAX_RESULTS = 1_000_000_000  # Scenarios × networks × estimators.
INHERITED = ("seed", "networks", "times", "estimators", *SETTINGS)


def load(study: PathLike, overrides: Mapping[str, Any] | None = None) -> Study:
    """Read a study, or raise an InputError that lists all of its mistakes."""
    path, mistakes = find(study), Mistakes()
    if not isinstance(overrides, Mapping | None):
        raise InputError(f'set = {overrides!r} must be a dict, like {{"hosts.count": 100}}')
    layers, sections = _read_with_ancestors([path], mistakes)
    layers.append(
        read_layer("--set", flatten(located(builtin(overrides or {}), Path())), FIELDS, mistakes)
    )
    given = {key: entry.value for layer in layers for key, entry in layer.items()}
    header = Study((), **{key: given[key] for key in HEADER if given.get(key) is not None})
    directions = read_directions(str(path), sections, header.analyses, mistakes)
    _check_clashes(layers[-1], directions, mistakes)

    count = math.prod(len(direction.points) for direction in directions)
    results = count * header.networks * len(header.estimators)
    if count > MAX_SCENARIOS or results > MAX_RESULTS:
        mistakes.add(
            f"{path}: {count:,} scenarios and {results:,} results (scenarios × networks × "
            f"estimators) are over the limits of {MAX_SCENARIOS:,} and {MAX_RESULTS:,}; "
            "shorten the lists, or split the study"
        )
        mistakes.refuse()

    scenarios = []
    for points in itertools.product(*(direction.points for direction in directions)):
        own = {key: entry for point in points for key, entry in point.layer.items()}
        settings = resolve([*layers, own], header.times, str(path), mistakes)
        at = {d.name: point.value for d, point in zip(directions, points, strict=True)}
        position = {name: at[name] for name in at if name != NAMED and name not in SETTINGS}
        label = ", ".join(point.label for point in points) or BASE
        scenarios.append(Scenario(label, settings, at.get(NAMED, BASE), position))
    if len({scenario.label for scenario in scenarios}) < count:
        mistakes.add(f"{path}: two scenarios get the same label; give them distinct names")
    mistakes.refuse()

    axes = tuple(direction.name for direction in directions if direction.name != NAMED)
    loaded = replace(header, scenarios=tuple(scenarios), axes=axes)
    if all(method.objection(s.settings) for s in scenarios for method in loaded.estimators):
        for label, reason in loaded.objections():
            mistakes.add(f"{path}: no estimator applies to any scenario. For {label}, {reason}")
    claims = read_claims(str(path), sections.get("claims", {}), loaded, layers[-1], mistakes)
    figures = read_figures(str(path), sections.get("figures", {}), mistakes)
    loaded = replace(loaded, claims=claims, figures=figures)
    for message in [] if layers[-1] and _loads(path, loaded) else misfits(str(path), loaded):
        mistakes.add(message)
    mistakes.refuse()
    given = {key: entry.given for key, entry in layers[-1].items()}
    return replace(loaded, recipes=(Recipe.of(path, given),))


def _loads(path: Path, overridden: Study) -> bool:
    """Whether the figures fit the file as written. --set may take away what one of them shows."""
    with suppress(InputError):
        return not misfits(str(path), overridden) or bool(load(path))
    return False


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE pairs, where the value is TOML or else a bare word."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {assignment} must be KEY=VALUE, like --set hosts.count=100")
        try:
            (overrides[key.strip()],) = tomllib.loads(f"value = {text}").values()
        except (ValueError, RecursionError):
            is_list = key.strip().lower() in ("estimators", "analyses", "times")
            lacks_brackets = is_list and "[" not in text
            overrides[key.strip()] = _bare(f"[{text}]" if lacks_brackets else text.strip())
    return overrides


def _bare(text: str) -> Any:
    """What is not TOML: a number like .05, a word, or a list whose quotes the shell has taken."""
    if re.fullmatch(r"\[[^][{}]*\]", text):
        return [_bare(part.strip(" \"'")) for part in text[1:-1].split(",")]
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text) else text


def _read_with_ancestors(
    chain: list[Path], mistakes: Mistakes
) -> tuple[list[Layer], dict[str, Any]]:
    """The layers of the last file of a chain of `extends`, oldest first, and its other sections."""
    path = chain[-1]
    pairs = list(flatten(located(read(path), path.parent)))
    sections = {key: value for key, value in pairs if key in SECTIONS}
    if len(sections) < sum(key in SECTIONS for key, _ in pairs):
        mistakes.add(f"{path}: a section is there twice, in different letter case; use lower case")
    layer = read_layer(str(path), (p for p in pairs if p[0] not in SECTIONS), FIELDS, mistakes)
    if len(chain) > 1:
        layer = {key: entry for key, entry in layer.items() if key in INHERITED}
    if "extends" not in sections:
        return [layer], sections

    name = sections["extends"]
    try:
        if not isinstance(name, str):
            raise InputError("must be one shipped study's name, or one path, in quotes")
        parent = find(name, path.parent)
        if len(chain) >= 100 or any(parent.samefile(earlier) for earlier in chain):
            route = " -> ".join(file.name for file in (*chain, parent))
            raise InputError(f"makes a loop or a chain of over 100 files ({route}); break it")
        inherited, _ = _read_with_ancestors([*chain, parent], mistakes)
    except InputError as error:
        mistakes.add(f"{path}: extends = {brief(name)}: {error}")
        inherited = []
    return [*inherited, layer], sections


def _check_clashes(overrides: Layer, directions: list[Direction], mistakes: Mistakes) -> None:
    """One setting has one owner, or a scenario would not be what its label says."""
    owners: dict[str, Direction] = {}
    for direction in directions:
        for key in sorted(direction.keys):
            for rival in rivals(key):
                if (owner := owners.setdefault(rival, direction)) is not direction:
                    mistakes.add(
                        f"{direction.source}: {key} is already varied by {owner.source}; "
                        "vary it in one place"
                    )
    for key, entry in overrides.items():
        if key in owners:
            mistakes.add(
                f"{entry} cannot be set, because {owners[key].source} varies it; "
                "copy the study with `sweep new FILE --from STUDY` and edit that"
            )


def builtin(value: Any) -> Any:
    """Python callers' tuples, ranges, arrays, paths and functions, as the types that TOML gives."""
    if isinstance(value, Mapping):
        return {str(key): builtin(part) for key, part in value.items()}
    if isinstance(value, range) and value[MAX_SCENARIOS:]:
        raise InputError(f"{value} is over the limit of {MAX_SCENARIOS:,} values; shorten it")
    if isinstance(value, list | tuple | range):
        return [builtin(part) for part in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.__array__().tolist() if hasattr(value, "__array__") else name_of(value)
