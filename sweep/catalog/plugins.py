"""Plugins: estimators and topologies that are not part of `sweep`.

A plugin is a user's decorated function, an entry point of an installed package, or an outside
program whose results `sweep score` has added to a store. Reading a study or a store imports no
plugin. That waits until one is to be run.
"""

import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, TypeVar

from sweep.catalog.pickling import pickle_with_code
from sweep.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
OUTSIDE = "outside:"  # This starts the name of an estimator that `sweep score` added.
_ENTRY_POINT_GROUPS = {"estimator": "sweep.estimators", "topology": "sweep.topologies"}
_STORED_FIELDS = ("kind", "name", "version", "signed", "directed", "scale")
_ATTRIBUTE = "sweep_plugin"  # A decorated function has its stored fields in this attribute.

# These hold plugins by kind and name. The first has those whose functions this process has.
_defined: dict[tuple[str, str], "Plugin"] = {}
# The second has those of the store whose study is being read, within `as_stored`.
_stored: ContextVar[Mapping[tuple[str, str], "Plugin"]] = ContextVar("stored")
# A worker is sent the same function with every task, and unpickles it only once.
_unpickle_once = cache(pickle.loads)


@dataclass(frozen=True)
class Plugin:
    """The description of a plugin, with its function if this process has that."""

    kind: str  # "estimator" or "topology".
    name: str
    version: str
    signed: bool = True  # Whether an estimator tells positive edges from negative ones.
    directed: bool = False  # Whether an estimator tells the direction of an edge.
    scale: str | None = None  # The only scale of table that an estimator takes, if it has one.
    function: Callable[..., Any] | None = field(default=None, compare=False)
    is_installed: bool = field(default=False, compare=False)  # Whether it is a package's.

    def plain(self) -> dict[str, Any]:
        """Return the fields that a store records."""
        return {name: getattr(self, name) for name in _STORED_FIELDS}

    def __str__(self) -> str:
        return f"the {self.kind} {self.name.removeprefix(OUTSIDE)}"

    def load(self) -> Callable[..., Any]:
        """Return the function, or raise InputError if this process lacks it at this version."""
        found = self if self.function else activate(self.kind, self.name)
        if found == self and found.function:
            return found.function
        what_is_here = f"version {found.version} is" if found else "it is not"
        raise InputError(
            f"This needs {self} at version {self.version}, but {what_is_here} installed or "
            "defined here; install or define that version, on every worker too"
        )

    @property
    def is_available(self) -> bool:
        """Whether this process has the function at this version, or can import it."""
        return self.function is not None or activate(self.kind, self.name) == self

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the plugin for workers, with its code unless they can import it from a package."""
        return _unpickle_plugin, (self.plain(), self._pickled_function)

    @cached_property
    def _pickled_function(self) -> bytes | None:
        """The function with the values that it reads, as they are when a run first sends it."""
        if self.function is None or self.is_installed:
            return None
        try:
            return pickle_with_code(self.function)
        except Exception as error:
            raise InputError(
                f"{str(self).capitalize()} cannot be sent to workers ({error}); open files, "
                "connections and the like inside the function"
            ) from None


def _unpickle_plugin(fields: dict[str, Any], function: bytes | None) -> Plugin:
    return Plugin(**fields, function=_unpickle_once(function) if function else None)


@cache
def _entry_points(kind: str) -> dict[str, Any]:
    """Return the entry points of this kind that installed packages offer, by name."""
    from importlib.metadata import entry_points  # It is slow to load.

    if kind not in _ENTRY_POINT_GROUPS:  # Packages cannot add models.
        return {}
    return {point.name.lower(): point for point in entry_points(group=_ENTRY_POINT_GROUPS[kind])}


def known(kind: str) -> dict[str, Plugin]:
    """Return the plugins of this kind that a study can use, by name.

    For a package's plugin that has not been imported yet, only the name is certain.
    """
    plugins = {
        name: Plugin(kind, name, point.dist.version, is_installed=True)
        for name, point in _entry_points(kind).items()
    }
    # Each study gets copies, which are pickled anew, since a global may have changed meanwhile.
    return plugins | {p.name: replace(p) for p in _defined.values() if p.kind == kind}


def stored(kind: str, name: str) -> Plugin | None:
    """Return the plugin that the store being read has under this name, if it has one."""
    return _stored.get({}).get((kind, name))


@contextmanager
def as_stored(records: Iterable[Mapping[str, Any]]) -> Iterator[None]:
    """Within this context, make names refer to a store's own plugins, whatever is installed.

    `records` are the results of `Plugin.plain` that the store has kept.
    """
    plugins = (Plugin(**{name: record[name] for name in _STORED_FIELDS}) for record in records)
    token = _stored.set({(plugin.kind, plugin.name): plugin for plugin in plugins})
    try:
        yield
    finally:
        _stored.reset(token)


def activate(kind: str, name: str) -> Plugin | None:
    """Return a plugin with its function, importing its package if need be, or else None."""
    if (kind, name) not in _defined and name in _entry_points(kind):
        point = _entry_points(kind)[name]
        try:
            function = point.load()
        except Exception as error:
            raise InputError(
                f"The {kind} {name} of the package {point.dist.name} cannot be imported "
                f"({type(error).__name__}: {error}); repair or reinstall that package"
            ) from error
        # A function that was not decorated has its package's version, and the default fields.
        fields = {"version": point.dist.version, **getattr(function, _ATTRIBUTE, {})}
        fields |= {"kind": kind, "name": name}
        _defined[kind, name] = Plugin(**fields, function=function, is_installed=True)
    return _defined.get((kind, name))


def name_of(given: Any) -> Any:
    """Return a decorated function's name in studies. Anything else is returned as it is."""
    if callable(given) and hasattr(given, _ATTRIBUTE):
        return getattr(given, _ATTRIBUTE)["name"]
    return given


def define(plugin: Plugin, taken: Iterable[str]) -> Callable[[Function], Function]:
    """Return a decorator that registers a function as this plugin.

    `taken` has the built-in names. InputError is raised for one of those, or for a name or version
    that is malformed.
    """
    name = plugin.name
    if not isinstance(name, str) or not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,99}", name):
        raise InputError(
            f"The {plugin.kind}'s name {name!r} must be of a-z, 0-9 and . _ -, "
            f'as in @sweep.{plugin.kind}("my-method", version="1")'
        )
    if name in taken:
        raise InputError(f"{name} is the name of a built-in {plugin.kind}; choose another")
    if not isinstance(plugin.version, str | int) or not str(plugin.version).strip():
        raise InputError(f'version = {plugin.version!r} must be text, like "1"')

    def register(function: Function) -> Function:
        # The decorator also runs when a package's own module is imported.
        point = _entry_points(plugin.kind).get(name)
        is_installed = point is not None and point.module == getattr(function, "__module__", None)
        _defined[plugin.kind, name] = replace(
            plugin, version=str(plugin.version), function=function, is_installed=is_installed
        )
        setattr(function, _ATTRIBUTE, _defined[plugin.kind, name].plain())
        return function

    return register
