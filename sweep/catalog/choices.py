"""An estimator, a topology or a model, as a study chooses it: by name, and with options."""

import inspect
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from sweep.catalog import plugins
from sweep.catalog.plugins import Plugin
from sweep.catalog.values import Invalid, Option, folded, lower_keys, one_of, show, suggest

# How many arguments each kind of function is given by position.
_POSITIONAL_ARGUMENTS = {"estimator": 1, "topology": 3}
# What an estimator's function can ask for by keyword. The second set is None if it is not known.
_ALWAYS_KNOWN = ("generator", "scale")
_SOMETIMES_KNOWN = ("total", "subject", "time", "covariates", "groups")


@dataclass(frozen=True)
class Choice:
    """One entry of a catalog, or a user's function, with a value for each of its options.

    Attributes:
        name: Its name in studies.
        options: The name and value of every option, also of those left at their defaults.
        changed: The names of the options that are not at their defaults.
        plugin: The user's function or outside program, or None if it is built in.
    """

    name: str
    options: tuple[tuple[str, Any], ...] = ()
    changed: tuple[str, ...] = ()
    plugin: Plugin | None = field(default=None, compare=False)

    @classmethod
    def parse(
        cls,
        value: Any,
        table: Mapping[str, Any],
        kind: str = "estimator",
        shared: Mapping[str, Option] | None = None,
    ) -> "Choice":
        """Return the choice that a study's value makes, or raise `Invalid`.

        Args:
            value: A name, or a mapping with "name" and options.
            table: The built-in records by name, each of which has `options`.
            kind: What is being chosen, such as "estimator".
            shared: Options that every user's function of this kind has, and is not called with.
        """
        given = lower_keys(value) if isinstance(value, Mapping) else {"name": value}
        if "name" not in given:
            raise Invalid("has no name", f"add name = {show(next(iter(table)))}, for example")
        name, plugin = _find(given.pop("name"), table, kind)
        if plugin:
            shared = shared or {}
            _check_signature(plugin, given.keys() - shared)
            known = {key: Option(None, _storable) for key in sorted(given)} | dict(shared)
        else:
            known = table[name].options

        options = {key: option.default for key, option in known.items()}
        for key in given:
            if key not in known:
                remedy = suggest(key, known) if known else "it takes none"
                raise Invalid(f"sets {key}, which is not an option of {name}", remedy)
            try:
                options[key] = known[key].parse(given[key])
            except Invalid as error:
                remedy = f"its default is {show(known[key].default)}"
                raise Invalid(f"sets {key}, which {error}", remedy) from None
        changed = tuple(key for key in options if options[key] != known[key].default)
        return cls(name, tuple(options.items()), changed, plugin)

    def plain(self) -> Any:
        """Return it as a study file would give it.

        Options at their defaults are left out, so that a new option changes no scenario's key.
        """
        changed = {key: value for key, value in self.options if key in self.changed}
        return {"name": self.name, **changed} if changed else self.name


def arguments_asked_for(function: Callable[..., Any], options: Collection[str]) -> list[str]:
    """Return the keywords by which an estimator's function asks for a generator or for `Samples`.

    A function may have an option of its own called, say, `total`. So such a parameter is left alone
    if it is among the `options` that the study sets, or if it has a default other than None.
    """
    asked_for = []
    for parameter in list(inspect.signature(function).parameters.values())[1:]:
        name, default = parameter.name, parameter.default
        is_option = name in options or not (default is None or default is parameter.empty)
        if name in _ALWAYS_KNOWN or (name in _SOMETIMES_KNOWN and not is_option):
            asked_for.append(name)
    return asked_for


def _find(given: Any, table: Mapping[str, Any], kind: str) -> tuple[str, Plugin | None]:
    """Return the proper spelling of a name, and its plugin unless it is built in."""
    if callable(given):
        raise Invalid("is a function with no name", f'decorate it with @sweep.{kind}("name", "1")')
    if plugin := plugins.stored(kind, str(given)):
        return plugin.name, plugin
    name = folded(given)
    if name in table:  # Looking through the installed packages is slow, so it comes last.
        return name, None
    known = plugins.known(kind)
    name = one_of(*table, *known)(given)
    return name, known[name]


def _storable(value: Any) -> Any:
    """Return the value of an option of a user's function, if a store can record it."""
    if isinstance(value, list | tuple):
        return tuple(map(_storable, value))
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise Invalid("must be a finite number, text, true, false, or a list of those")


def _check_signature(plugin: Plugin, options: set[str]) -> None:
    """Refuse a user's function that cannot be called with these options, if it is loaded."""
    if not plugin.function:
        return
    asked_for = arguments_asked_for(plugin.function, options) if plugin.kind == "estimator" else []
    positional = range(_POSITIONAL_ARGUMENTS[plugin.kind])
    signature = inspect.signature(plugin.function)
    try:
        signature.bind(*positional, **dict.fromkeys(asked_for), **dict.fromkeys(options))
    except TypeError as error:
        raise Invalid(f"does not fit {plugin.name}{signature}: {error}") from None
