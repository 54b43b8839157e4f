"""A study file, the files that it extends and any overrides are put together as a checked Study."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sweep.catalog.values import abridged
from sweep.errors import InputError
from sweep.study.claim_reader import read_claims
from sweep.study.entries import SECTIONS, Layer, Mistakes, flatten, read_layer, replaced_by
from sweep.study.figures.fitting import misfits, read_figures
from sweep.study.files import PathLike, find, read
from sweep.study.grid import NAMED, Direction, read_directions
from sweep.study.matrices import with_paths_from
from sweep.study.overrides import as_toml_types
from sweep.study.recipe import Recipe
from sweep.study.resolve import resolve
from sweep.study.settings import SETTINGS
from sweep.study.study import BASE, FIELDS, HEADER, MAX_SCENARIOS, Scenario, Study

MAX_RESULTS = 1_000_000_000  # Scenarios × networks × estimators.
_INHERITED = ("seed", "networks", "times", "estimators", *SETTINGS)


def load(study: PathLike, overrides: Mapping[str, Any] | None = None) -> Study:
    """Return a checked study, or raise an InputError that lists all of its mistakes.

    Args:
        study: The path of a study file, or the name of a shipped study.
        overrides: Values to use in place of the file's, by keys like "hosts.count".
    """
    path = find(study)
    if not isinstance(overrides, Mapping | None):
        raise InputError(f'set = {overrides!r} must be a dict, like {{"hosts.count": 100}}')
    file = str(path)
    mistakes = Mistakes()
    layers, sections = _read_with_ancestors([path], mistakes)
    given = list(flatten(with_paths_from(as_toml_types(overrides or {}), Path())))
    overridden = read_layer("--set", given, FIELDS, mistakes)
    layers.append(overridden)

    values = {key: entry.value for layer in layers for key, entry in layer.items()}
    loaded = Study((), **{key: values[key] for key in HEADER if values.get(key) is not None})
    directions = read_directions(file, sections, loaded.analyses, mistakes)
    _check_varied_once(directions, overridden, mistakes)
    loaded = _with_scenarios(loaded, file, layers, directions, mistakes)
    mistakes.refuse()  # What follows needs valid scenarios.

    objections = loaded.objections()
    if sum(map(len, objections.values())) == len(loaded.scenarios) * len(loaded.estimators):
        for label, reason in objections:
            mistakes.add(f"{file}: no estimator applies to any scenario. For {label}, {reason}")
    loaded = replace(
        loaded,
        claims=read_claims(file, sections.get("claims", {}), loaded, overridden, mistakes),
        figures=read_figures(file, sections.get("figures", {}), mistakes),
    )
    # --set may take away what a figure shows. That is no mistake, if the file is valid without it.
    if (unfit := misfits(file, loaded)) and not (overridden and _is_valid(path)):
        mistakes.add(*unfit)
    mistakes.refuse()

    return replace(loaded, recipes=(Recipe.of(path, dict(given)),))


def _is_valid(path: Path) -> bool:
    try:
        load(path)
    except InputError:
        return False
    return True


def _read_with_ancestors(
    chain: list[Path], mistakes: Mistakes
) -> tuple[list[Layer], dict[str, Any]]:
    """Read the last file of `chain`, in which each file extends the next.

    Return a layer for each file that it extends, oldest first, and then its own. Also return its
    sections that are not settings, like [vary].
    """
    path = chain[-1]
    pairs = list(flatten(with_paths_from(read(path), path.parent)))
    settings = [(key, value) for key, value in pairs if key not in SECTIONS]
    sections = {key: value for key, value in pairs if key in SECTIONS}
    if len(settings) + len(sections) < len(pairs):
        mistakes.add(f"{path}: a section is there twice, in different letter case; use lower case")
    layer = read_layer(str(path), settings, FIELDS, mistakes)
    if len(chain) > 1:
        layer = {key: entry for key, entry in layer.items() if key in _INHERITED}

    inherited: list[Layer] = []
    if "extends" in sections:
        try:
            parent = _find_parent(sections["extends"], chain)
            inherited, _ = _read_with_ancestors([*chain, parent], mistakes)
        except InputError as error:
            mistakes.add(f"{path}: extends = {abridged(sections['extends'])}: {error}")
    return [*inherited, layer], sections


def _find_parent(extends: Any, chain: list[Path]) -> Path:
    """Return the file that the last file of `chain` names in its `extends`."""
    if not isinstance(extends, str):
        raise InputError("must be one shipped study's name, or one path, in quotes")
    parent = find(extends, chain[-1].parent)
    if len(chain) >= 100 or any(map(parent.samefile, chain)):
        route = " -> ".join(file.name for file in (*chain, parent))
        raise InputError(f"makes a loop or a chain of over 100 files ({route}); break it")
    return parent


def _check_varied_once(directions: list[Direction], overridden: Layer, mistakes: Mistakes) -> None:
    """Note any setting that two places change, since a scenario's label would then be wrong."""
    varied_by: dict[str, Direction] = {}
    for direction in directions:
        for key in sorted({key for point in direction.points for key in point.layer}):
            for replaced in replaced_by(key):
                if (first := varied_by.setdefault(replaced, direction)) is not direction:
                    mistakes.add(
                        f"{direction.source}: {key} is already varied by {first.source}; "
                        "vary it in one place"
                    )
    for key, entry in overridden.items():
        if key in varied_by:
            mistakes.add(
                f"{entry} cannot be set, because {varied_by[key].source} varies it; "
                "copy the study with `sweep new FILE --from STUDY` and edit that"
            )


def _with_scenarios(
    study: Study, file: str, layers: list[Layer], directions: list[Direction], mistakes: Mistakes
) -> Study:
    """Return the study with its axes, and with a scenario for each point of its grid."""
    count = math.prod(len(direction.points) for direction in directions)
    results = count * study.networks * len(study.estimators)
    if count > MAX_SCENARIOS or results > MAX_RESULTS:
        mistakes.add(
            f"{file}: {count:,} scenarios and {results:,} results (scenarios × networks × "
            f"estimators) are over the limits of {MAX_SCENARIOS:,} and {MAX_RESULTS:,}; "
            "shorten the lists, or split the study"
        )
        mistakes.refuse()

    axes = tuple(direction.name for direction in directions if direction.name != NAMED)
    scenarios = []
    for points in itertools.product(*(direction.points for direction in directions)):
        changes = {key: entry for point in points for key, entry in point.layer.items()}
        at = {d.name: point.value for d, point in zip(directions, points, strict=True)}
        scenarios.append(
            Scenario(
                label=", ".join(point.label for point in points) or BASE,
                settings=resolve([*layers, changes], study.times, file, mistakes),
                name=at.get(NAMED, BASE),
                position={axis: at[axis] for axis in axes if axis not in SETTINGS},
            )
        )
    if len({scenario.label for scenario in scenarios}) < count:
        mistakes.add(f"{file}: two scenarios get the same label; give them distinct names")
    return replace(study, scenarios=tuple(scenarios), axes=axes)
