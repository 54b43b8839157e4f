"""[scenarios], [vary] and [axes]: the directions along which a study's scenarios differ."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sweep.catalog.measures import reserved
from sweep.catalog.values import Invalid, brief, is_number, label, unquoted
from sweep.study.entries import Layer, Mistakes, flatten, is_known, read_entry, read_layer
from sweep.study.settings import SETTINGS, plain
from sweep.study.study import coordinate_name

NAMED = "scenarios"


@dataclass(frozen=True)
class Point:
    value: Any
    label: str
    layer: Layer


@dataclass(frozen=True)
class Direction:
    name: str  # NAMED, a key of [vary], or the name of an axis.
    source: str
    points: list[Point]

    @property
    def keys(self) -> set[str]:
        return {key for point in self.points for key in point.layer}


def read_directions(
    file: str, sections: Mapping[str, Any], analyses: tuple[str, ...], mistakes: Mistakes
) -> list[Direction]:
    def tables(section: str, example: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
        content = sections.get(section, {})
        if isinstance(content, Mapping) and all(isinstance(t, Mapping) for t in content.values()):
            yield from content.items()
        else:
            mistakes.add(f"{file}: {section} = {brief(content)} must be tables; write {example}")

    named = [
        _named(f"{file} [scenarios.{name}]", name, table, mistakes)
        for name, table in tables("scenarios", "[scenarios.NAME] above each set of changes")
    ]
    directions = [Direction(NAMED, f"{file} [scenarios]", named)]
    if isinstance(vary := sections.get("vary", {}), Mapping):
        directions += [_varied(f"{file} [vary]", *pair, mistakes) for pair in flatten(vary)]
    else:
        mistakes.add(f"{file}: vary = {brief(vary)} must be a table; write [vary] above its lists")
    taken = {NAMED, *reserved(analyses), *map(coordinate_name, SETTINGS)}
    for name, table in tables("axes", "[axes.NAME] above each set of lists"):
        directions.append(_axis(f"{file} [axes.{name}]", name, table, taken, mistakes))
    return [direction for direction in directions if direction.points]


def _named(source: str, name: str, table: Mapping[str, Any], mistakes: Mistakes) -> Point:
    try:
        label(name)
    except Invalid as error:
        mistakes.add(f"{source}: the name {brief(name)} {error}")
    return Point(name, name, read_layer(source, flatten(table), SETTINGS, mistakes))


def _is_list(source: str, key: str, given: Any, mistakes: Mistakes) -> bool:
    if isinstance(given, list) and given:
        return True
    mistakes.add(
        f"{source}: {key} = {brief(given)} must be a list of at least one value; "
        "write one like [30, 100] or [{ uniform = [0, 1] }, { uniform = [0, 2] }]"
    )
    return False


def _varied(source: str, key: str, given: Any, mistakes: Mistakes) -> Direction:
    points = []
    if is_known(source, key, given, SETTINGS, mistakes) and _is_list(source, key, given, mistakes):
        for entry in (read_entry(source, key, value, mistakes) for value in given):
            value = entry.given if entry.value is None else plain(entry.value)
            words = getattr(entry.value, "label", unquoted(value))  # A matrix goes by its file.
            points.append(Point(value, f"{key}={words}", {key: entry}))
    return _distinct(Direction(key, source, points), key, mistakes)


def _axis(
    source: str, name: str, table: Mapping[str, Any], taken: set[str], mistakes: Mistakes
) -> Direction:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,99}", name):
        mistakes.add(f"{source}: an axis's name must be a letter, then letters, digits, _ or -")
    elif name.lower() in taken:
        mistakes.add(f"{source}: results already use the name {name}; call it {name}_level, say")
    lists = dict(flatten(table))
    values = lists.pop("values", None)
    if not (isinstance(values, list) and values and _are_labels(values)):
        mistakes.add(
            f"{source}: values = {brief(values)} must list the axis's labels, all numbers or all "
            'text; write one like values = ["low", "high"]'
        )
        values = []
    for key, given in list(lists.items()):
        if not is_known(source, key, given, SETTINGS, mistakes) or not _is_list(
            source, key, given, mistakes
        ):
            del lists[key]
        elif values and len(given) != len(values):
            mistakes.add(
                f"{source}: {key} = {brief(lists.pop(key))} must be as long as values; "
                f"give {len(values)} entries"
            )
    if len(table) == 1 and values:
        mistakes.add(f"{source}: values = {brief(values)} moves no setting; add a list for one")
    points = [
        Point(
            value,
            f"{name}={unquoted(value)}",
            read_layer(source, ((key, lists[key][n]) for key in lists), SETTINGS, mistakes),
        )
        for n, value in enumerate(values)
    ]
    return _distinct(Direction(name, source, points), "values", mistakes)


def _are_labels(values: list[Any]) -> bool:
    return all(is_number(value) and -math.inf < value < math.inf for value in values) or all(
        isinstance(value, str) and value.strip() and value.isprintable() for value in values
    )


def _distinct(direction: Direction, key: str, mistakes: Mistakes) -> Direction:
    seen = set()
    for point in direction.points:
        if point.label in seen:
            mistakes.add(f"{direction.source}: {key} has {brief(point.value)} twice; list it once")
        seen.add(point.label)
    return direction
