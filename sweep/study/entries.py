"""The `key = value` entries of a study are parsed here, and their mistakes are collected."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from sweep.catalog.values import Invalid, abridged, folded, is_number
from sweep.errors import InputError
from sweep.study.settings import ARC_SETTINGS, SETTINGS, TABLES
from sweep.study.study import DEFAULT_VALUES, HEADER, parse

# The top-level keys of a study file that are not settings.
SECTIONS = ("extends", "scenarios", "vary", "axes", "claims", "figures")
_MOST_SHOWN = 50


@dataclass(frozen=True)
class Entry:
    """An entry is one `key = value`, with the place where it was written, for messages."""

    source: str  # The file, and the section within it.
    key: str
    given: Any  # The value as it was written.
    value: Any = None  # The parsed value, or None if it is invalid.

    def __str__(self) -> str:
        return f"{self.source}: {self.key} = {abridged(self.given)}"


# A layer has the entries of one file, of --set, or of one scenario. It overrides earlier layers.
Layer = dict[str, Entry]


class Mistakes:
    """This collects the mistakes in a study, each once, so that the user sees them all together."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}  # A dict is a set that keeps its order.

    def add(self, *messages: str) -> None:
        """Note these mistakes."""
        self._messages |= dict.fromkeys(messages)

    def refuse(self) -> None:
        """Raise an InputError that lists the mistakes, if there are any."""
        messages = list(self._messages)
        if len(messages) > _MOST_SHOWN:
            messages[_MOST_SHOWN:] = [f"... and {len(messages) - _MOST_SHOWN} more"]
        if messages:
            raise InputError("\n".join(messages))


def flatten(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield pairs like ("hosts.count", 30), however the keys were nested, quoted or capitalised."""
    for written, value in table.items():
        first, *rest = folded(written).split(".")
        for part in reversed(rest):
            value = {part: value}
        # A misspelt table, like [host], is opened too, so that a message can suggest hosts.count.
        is_unknown = first not in HEADER and first not in SECTIONS
        if isinstance(value, Mapping) and (first in TABLES or (value and is_unknown)):
            yield from ((f"{first}.{name.lower()}", part) for name, part in value.items())
        else:
            yield first, value


def named_tables(
    file: str, section: str, given: Any, above: str, mistakes: Mistakes
) -> Mapping[str, Mapping[str, Any]]:
    """Return the tables of a section like [scenarios.NAME], by name.

    If it holds anything else, note the mistake and return no tables. `above` ends
    the advice "write [section.NAME] above ...".
    """
    if isinstance(given, Mapping) and all(isinstance(table, Mapping) for table in given.values()):
        return given
    mistakes.add(
        f"{file}: {section} = {abridged(given)} must be tables; "
        f"write [{section}.NAME] above {above}"
    )
    return {}


def is_known(
    source: str, key: str, given: Any, allowed: Collection[str], mistakes: Mistakes
) -> bool:
    """Return whether a key is among those allowed here. If not, note the mistake."""
    if key not in allowed:
        mistakes.add(f"{source}: {key} {_why_not(source, key, allowed)} (given: {abridged(given)})")
    return key in allowed


def _why_not(source: str, key: str, allowed: Collection[str]) -> str:
    """Return why a key is not allowed, with advice for what the user most likely meant."""
    name = key.rpartition(".")[2]
    if name in HEADER and name not in allowed:
        return f"cannot differ between scenarios; set {name} once, above the first [table]"
    if key in TABLES:
        return f"is a table, not a setting; write {key}.NAME = VALUE, or [{key}] above them"
    if key in SECTIONS:
        return "is not a setting; write it at the top level of the study file"
    if name in HEADER or name == "extends":
        return f"is not a setting; move {name} above the first [table]"
    if name in TABLES and source.endswith("]") and key.split(".")[0] not in TABLES:
        return 'is not a setting; a name with a point in it needs quotes, like [scenarios."a0.1"]'
    if name in TABLES:
        return f"is not a setting; a key belongs to the [table] above it, so put it under [{name}]"
    same_name = [setting for setting in SETTINGS if setting.endswith(f".{name}")]
    if near := same_name or get_close_matches(key, [*allowed, *SECTIONS]):
        return f"is not a setting; did you mean {near[0]}?"
    return "is not a setting; `sweep new FILE` writes a study with them all"


def read_entry(source: str, key: str, given: Any, mistakes: Mistakes) -> Entry:
    """Parse the value of a known key. If it is invalid, note the mistake, always with advice."""
    try:
        return Entry(source, key, given, parse(key, given))
    except Invalid as error:
        entry = Entry(source, key, given)
        advice = "" if error.has_remedy else f"; {_general_advice(key, given)}"
        mistakes.add(f"{entry} {error}{advice}")
        return entry


def _general_advice(key: str, given: Any) -> str:
    default = DEFAULT_VALUES[key]
    if isinstance(given, list) and key in SETTINGS and is_number(default):
        return "to try several values, put the list under [vary]"
    return "correct or remove it" if default is None else f"the default is {abridged(default)}"


def read_layer(
    source: str, pairs: Iterable[tuple[str, Any]], allowed: Collection[str], mistakes: Mistakes
) -> Layer:
    """Parse entries that were written together, and note any that set the same thing twice."""
    layer: Layer = {}
    for key, given in pairs:
        if is_known(source, key, given, allowed, mistakes):
            entry = read_entry(source, key, given, mistakes)
            if other := next((layer[k] for k in replaced_by(key) if k in layer), None):
                mistakes.add(
                    f"{entry} clashes with {other.key} = {abridged(other.given)}; keep one"
                )
            layer[key] = entry
    return layer


def replaced_by(key: str) -> tuple[str, ...]:
    """Return the keys whose earlier values no longer count once this key is set."""
    return ARC_SETTINGS if key in ARC_SETTINGS else (key,)
