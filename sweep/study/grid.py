"""The sections [scenarios], [vary] and [axes] are read here, as the directions of a grid.

A study has one scenario for each way of taking one point from every direction.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sweep.catalog.measures import reserved
from sweep.catalog.values import Invalid, abridged, is_number, parse_label, unquoted
from sweep.study.entries import (
    Layer,
    Mistakes,
    flatten,
    is_known,
    named_tables,
    read_entry,
    read_layer,
)
from sweep.study.matrices import FileMatrix
from sweep.study.settings import SETTINGS, plain
from sweep.study.study import coordinate_name

NAMED = "scenarios"  # The name of the direction that all [scenarios.NAME] make together.


@dataclass(frozen=True)
class Point:
    """A point is one named scenario, one value in [vary], or one step along an axis."""

    value: Any
    label: str  # Its part of a scenario's label, like "hosts.count=30".
    layer: Layer  # The settings that it changes.


@dataclass(frozen=True)
class Direction:
    """A direction is one way in which the scenarios of a study differ."""

    name: str  # NAMED, a key of [vary], or the name of an axis.
    source: str  # The file and the section, for messages.
    points: list[Point]


def read_directions(
    file: str, sections: Mapping[str, Any], analyses: tuple[str, ...], mistakes: Mistakes
) -> list[Direction]:
    """Return the directions of a study's grid. `analyses` decides what an axis may be called."""
    scenarios = named_tables(file, NAMED, sections.get(NAMED, {}), "each set of changes", mistakes)
    points = [
        _named_scenario(f"{file} [scenarios.{name}]", name, table, mistakes)
        for name, table in scenarios.items()
    ]
    directions = [Direction(NAMED, f"{file} [scenarios]", points)]

    if isinstance(vary := sections.get("vary", {}), Mapping):
        directions += [
            _varied_setting(f"{file} [vary]", key, given, mistakes)
            for key, given in flatten(vary)
            if _is_setting_with_list(f"{file} [vary]", key, given, mistakes)
        ]
    else:
        mistakes.add(
            f"{file}: vary = {abridged(vary)} must be a table; write [vary] above its lists"
        )

    taken = {NAMED, *reserved(analyses), *map(coordinate_name, SETTINGS)}
    axes = named_tables(file, "axes", sections.get("axes", {}), "each set of lists", mistakes)
    for name, table in axes.items():
        directions.append(_axis(f"{file} [axes.{name}]", name, table, taken, mistakes))
        taken.add(name.lower())  # Claims name an axis in any letter case.
    return [direction for direction in directions if direction.points]


def _named_scenario(source: str, name: str, table: Mapping[str, Any], mistakes: Mistakes) -> Point:
    try:
        parse_label(name)
    except Invalid as error:
        mistakes.add(f"{source}: the name {abridged(name)} {error}")
    return Point(name, name, read_layer(source, flatten(table), SETTINGS, mistakes))


def _is_setting_with_list(source: str, key: str, given: Any, mistakes: Mistakes) -> bool:
    """Return whether this is a setting with a list of values to try. If not, note the mistake."""
    if not is_known(source, key, given, SETTINGS, mistakes):
        return False
    if isinstance(given, list) and given:
        return True
    mistakes.add(
        f"{source}: {key} = {abridged(given)} must be a list of at least one value; "
        "write one like [30, 100] or [{ uniform = [0, 1] }, { uniform = [0, 2] }]"
    )
    return False


def _varied_setting(source: str, key: str, listed: list[Any], mistakes: Mistakes) -> Direction:
    points = []
    for given in listed:
        entry = read_entry(source, key, given, mistakes)
        value = given if entry.value is None else plain(entry.value)
        text = entry.value.file_name if isinstance(entry.value, FileMatrix) else unquoted(value)
        points.append(Point(value, f"{key}={text}", {key: entry}))
    _check_distinct(source, key, points, mistakes)
    return Direction(key, source, points)


def _axis(
    source: str, name: str, table: Mapping[str, Any], taken: set[str], mistakes: Mistakes
) -> Direction:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,99}", name):
        mistakes.add(f"{source}: an axis's name must be a letter, then letters, digits, _ or -")
    elif name.lower() in taken:
        mistakes.add(f"{source}: results already use the name {name}; call it {name}_level, say")

    written = dict(flatten(table))
    values = written.pop("values", None)
    if not (isinstance(values, list) and values and _are_labels(values)):
        mistakes.add(
            f"{source}: values = {abridged(values)} must list the axis's labels, "
            'all numbers or all text; write one like values = ["low", "high"]'
        )
        values = []

    lists = {}
    for key, given in written.items():
        if _is_setting_with_list(source, key, given, mistakes) and values:
            if len(given) == len(values):
                lists[key] = given
            else:
                mistakes.add(
                    f"{source}: {key} = {abridged(given)} must be as long as values; "
                    f"give {len(values)} entries"
                )
    if len(table) == 1 and values:
        mistakes.add(f"{source}: values = {abridged(values)} moves no setting; add a list for one")

    points = [
        Point(
            value,
            f"{name}={unquoted(value)}",
            read_layer(source, [(key, lists[key][n]) for key in lists], SETTINGS, mistakes),
        )
        for n, value in enumerate(values)
    ]
    _check_distinct(source, "values", points, mistakes)
    return Direction(name, source, points)


def _are_labels(values: list[Any]) -> bool:
    """Return whether these are all finite numbers, or all printable text."""
    return all(is_number(value) and abs(value) < math.inf for value in values) or all(
        isinstance(value, str) and value.strip() and value.isprintable() for value in values
    )


def _check_distinct(source: str, key: str, points: list[Point], mistakes: Mistakes) -> None:
    first_with_label: dict[str, Point] = {}
    for point in points:
        if first_with_label.setdefault(point.label, point) is not point:
            mistakes.add(f"{source}: {key} has {abridged(point.value)} twice; list it once")
