"""An estimator or a topology, as a study chooses it."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sweep.catalog import plugins
from sweep.catalog.plugins import Plugin
from sweep.catalog.values import Invalid, Option, lower_keys, show, suggest, word

# What each kind of function is given, before and beside a study's options.
_POSITIONAL, _OFFERED = {"estimator": 1, "topology": 3}, {"generator": None, "scale": None}


@dataclass(frozen=True)
class Choice:
    """By name, with all of its options."""

    name: str
    options: tuple[tuple[str, Any], ...] = ()
    changed: tuple[str, ...] = ()  # The options that are not at their defaults.
    plugin: Plugin | None = field(default=None, compare=False)

    @classmethod
    def parse(
        cls,
        value: Any,
        table: Mapping[str, Any],
        kind: str = "estimator",
        shared: Mapping[str, Option] | None = None,
    ) -> "Choice":
        """`shared` are the options that a plugin has besides its own."""
        given = lower_keys(value) if isinstance(value, Mapping) else {"name": value}
        if "name" not in given:
            raise Invalid("has no name", f"add name = {show(next(iter(table)))}, for example")
        name, plugin = _find(given.pop("name"), table, kind)
        if plugin:
            known = {key: Option(None, _plain) for key in sorted(given)} | dict(shared or {})
            _check_signature(plugin, given.keys() - (shared or {}))
        else:
            known = table[name].options
        for key, option in given.items():
            if key not in known:
                remedy = suggest(key, known) if known else "it takes none"
                raise Invalid(f"sets {key}, which is not an option of {name}", remedy)
            try:
                given[key] = known[key].parse(option)
            except Invalid as error:
                remedy = f"its default is {show(known[key].default)}"
                raise Invalid(f"sets {key}, which {error}", remedy) from None
        options = tuple((key, given.get(key, known[key].default)) for key in known)
        changed = tuple(key for key, option in options if option != known[key].default)
        return cls(name, options, changed, plugin)

    def plain(self) -> Any:
        """Defaults are left out, so that a new option changes no scenario's key."""
        changed = {key: value for key, value in self.options if key in self.changed}
        return {"name": self.name, **changed} if changed else self.name


def _find(given: Any, table: Mapping[str, Any], kind: str) -> tuple[str, Plugin | None]:
    if callable(given):
        raise Invalid("is a function with no name", f'decorate it with @sweep.{kind}("name", "1")')
    if plugin := plugins.stored(kind, str(given)):
        return plugin.name, plugin
    if (name := str(given).strip().lower()) in table:
        return name, None
    others = plugins.known(kind)
    name = word(*table, *others)(given)
    return name, others[name]


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise Invalid("must be a finite number, text, true, false, or a list of those")


def _check_signature(plugin: Plugin, options: set[str]) -> None:
    if plugin.function:
        offered = plugins.keywords(plugin.function, _OFFERED) if plugin.kind == "estimator" else {}
        signature = inspect.signature(plugin.function)
        try:
            signature.bind(*range(_POSITIONAL[plugin.kind]), **offered, **dict.fromkeys(options))
        except TypeError as error:
            raise Invalid(f"does not fit {plugin.name}{signature}: {error}") from None
