"""The `key = value` entries of a study, each with where it was written, and their mistakes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from sweep.catalog.values import Invalid, brief, suggest
from sweep.errors import InputError
from sweep.study.settings import ARC_SETTINGS, SETTINGS, TABLES, plain
from sweep.study.study import FIELDS, HEADER, Study, parse

SECTIONS = ("extends", "scenarios", "vary", "axes", "claims", "figures")
_MOST_SHOWN = 50


@dataclass(frozen=True)
class Entry:
    source: str  # The file, and the section within it.
    key: str
    given: Any
    value: Any = None  # Parsed; None if it is invalid.

    def __str__(self) -> str:
        return f"{self.source}: {self.key} = {brief(self.given)}"


Layer = dict[str, Entry]  # Entries written together, which override those of earlier layers.


class Mistakes:
    """Collects mistakes, each once, so that all can be refused together."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}

    def add(self, message: str) -> None:
        self._messages[message] = None

    def refuse(self) -> None:
        messages = list(self._messages)
        if more := messages[_MOST_SHOWN:]:
            messages[_MOST_SHOWN:] = [f"... and {len(more)} more"]
        if messages:
            raise InputError("\n".join(messages))


def flatten(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Pairs like ("hosts.count", 30), however the keys were nested, quoted or capitalised."""
    for written, value in table.items():
        first, *rest = str(written).strip().lower().split(".")
        for part in reversed(rest):
            value = {part: value}
        if isinstance(value, Mapping) and (first in TABLES or (value and first not in HEADER)):
            if first in SECTIONS:
                yield first, value
            else:
                yield from ((f"{first}.{name.lower()}", part) for name, part in value.items())
        else:
            yield first, value


def is_known(source: str, key: str, given: Any, allowed: Iterable[str], mistakes: Mistakes) -> bool:
    if key in allowed:
        return True
    name = key.rpartition(".")[2]
    if name in HEADER and name not in allowed:
        problem = f"cannot differ between scenarios; set {name} once, above the first [table]"
    elif key in SECTIONS:
        problem = "is not a setting; write it at the top level of the study file"
    elif name in (*HEADER, "extends"):
        problem = f"is not a setting; move {name} above the first [table]"
    elif (
        name in TABLES and name != key and source.endswith("]") and key.split(".")[0] not in TABLES
    ):
        problem = (
            'is not a setting; a name with a point in it needs quotes, like [scenarios."a0.1"]'
        )
    elif name in TABLES and name != key:
        problem = (
            f"is not a setting; a key belongs to the [table] above it, so put it under [{name}]"
        )
    elif key in TABLES:
        problem = f"is a table, not a setting; write {key}.NAME = VALUE, or [{key}] above them"
    else:
        known = [*allowed, *SECTIONS]
        near = [k for k in SETTINGS if k.endswith(f".{name}")] or get_close_matches(key, known, 1)
        remedy = suggest(near[0], near) if near else "`sweep new FILE` writes a study with them all"
        problem = f"is not a setting; {remedy}"
    mistakes.add(f"{source}: {key} {problem} (given: {brief(given)})")
    return False


def read_entry(source: str, key: str, given: Any, mistakes: Mistakes) -> Entry:
    try:
        return Entry(source, key, given, parse(key, given))
    except Invalid as error:
        entry = Entry(source, key, given)
        default = Study(()).header()[key] if key in HEADER else plain(FIELDS[key].default)
        remedy = "correct or remove it" if default is None else f"the default is {brief(default)}"
        if isinstance(given, list) and key in SETTINGS and isinstance(default, int | float):
            remedy = "to try several values, put the list under [vary]"
        mistakes.add(f"{entry} {error}" + ("" if error.has_remedy else f"; {remedy}"))
        return entry


def read_layer(
    source: str, pairs: Iterable[tuple[str, Any]], allowed: Iterable[str], mistakes: Mistakes
) -> Layer:
    layer: Layer = {}
    for key, given in pairs:
        if is_known(source, key, given, allowed, mistakes):
            entry = read_entry(source, key, given, mistakes)
            if rival := next((layer[other] for other in rivals(key) if other in layer), None):
                mistakes.add(f"{entry} clashes with {rival.key} = {brief(rival.given)}; keep one")
            layer[key] = entry
    return layer


def rivals(key: str) -> tuple[str, ...]:
    """The keys that setting this one overrides."""
    return ARC_SETTINGS if key in ARC_SETTINGS else (key,)
