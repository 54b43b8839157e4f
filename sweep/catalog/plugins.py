"""Estimators and topologies from elsewhere: a user's function, a package, or an outside program.

Reading a study or a store imports none of them. That waits until one is to be run.
"""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, TypeVar

from sweep.catalog.pickling import pickled_whole
from sweep.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
GROUPS = {"estimator": "sweep.estimators", "topology": "sweep.topologies"}
OUTSIDE = "outside:"  # Starts the name of an estimator that `sweep score` added.
_TRAITS = ("kind", "name", "version", "signed", "directed", "scale")
_MARK = "sweep_plugin"


@dataclass(frozen=True)
class Plugin:
    kind: str  # A key of GROUPS.
    name: str
    version: str
    signed: bool = True
    directed: bool = False
    scale: str | None = None  # The only one that it takes.
    function: Callable[..., Any] | None = field(default=None, compare=False)
    is_installed: bool = field(default=False, compare=False)

    def plain(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _TRAITS}

    def __str__(self) -> str:
        return f"the {self.kind} {self.name.removeprefix(OUTSIDE)}"

    def load(self) -> Callable[..., Any]:
        """Its function, or that of the same name and version that this process has."""
        found = self if self.function else activate(self.kind, self.name)
        if not (found and found.function and found == self):
            there = f"version {found.version} is" if found else "it is not"
            raise InputError(
                f"This needs {self} at version {self.version}, but {there} installed or defined "
                "here; install or define that version, on every worker too"
            )
        return found.function

    @property
    def is_available(self) -> bool:
        return bool(self.function) or activate(self.kind, self.name) == self

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers load an installed one themselves, and are sent any other whole."""
        return _received, (self.plain(), None if self.is_installed else self._pickled)

    @cached_property
    def _pickled(self) -> bytes | None:
        """The function with the values that it reads, as they are when a run first sends it."""
        if self.function is None:
            return None
        try:
            return pickled_whole(self.function)
        except Exception as error:
            raise InputError(
                f"{str(self).capitalize()} cannot be sent to workers ({error}); open files, "
                "connections and the like inside the function"
            ) from None


@cache
def _unpickled(content: bytes) -> Any:
    import pickle

    return pickle.loads(content)


def _received(traits: dict[str, Any], content: bytes | None) -> Plugin:
    return Plugin(**traits, function=content and _unpickled(content))  # type: ignore[arg-type]


_defined: dict[tuple[str, str], Plugin] = {}
_stored: ContextVar[Mapping[tuple[str, str], Plugin]] = ContextVar("stored")


@cache
def _entry_points(kind: str) -> dict[str, Any]:
    from importlib.metadata import entry_points

    if kind not in GROUPS:
        return {}
    return {point.name.lower(): point for point in entry_points(group=GROUPS[kind])}


def known(kind: str) -> dict[str, Plugin]:
    """List those that a study can name. Of one not yet imported, only the name is sure.

    Each study gets copies, which are pickled anew, since a global may have changed meanwhile.
    """
    installed = {
        name: Plugin(kind, name, point.dist.version, is_installed=True)
        for name, point in _entry_points(kind).items()
    }
    defined = {name: replace(plugin) for (own, name), plugin in _defined.items() if own == kind}
    return installed | defined


def stored(kind: str, name: str) -> Plugin | None:
    return _stored.get({}).get((kind, name))


@contextmanager
def as_stored(records: Iterable[Mapping[str, Any]]) -> Iterator[None]:
    """Meanwhile, names mean what a store says, whatever is installed."""
    plugins = (Plugin(**{name: record[name] for name in _TRAITS}) for record in records)
    token = _stored.set({(plugin.kind, plugin.name): plugin for plugin in plugins})
    try:
        yield
    finally:
        _stored.reset(token)


def activate(kind: str, name: str) -> Plugin | None:
    """With its function, which may take importing its package."""
    if (kind, name) not in _defined and (point := _entry_points(kind).get(name)):
        try:
            function = point.load()
        except Exception as error:
            raise InputError(
                f"The {kind} {name} of the package {point.dist.name} cannot be imported "
                f"({type(error).__name__}: {error}); repair or reinstall that package"
            ) from error
        traits = getattr(function, _MARK, {}) | {"kind": kind, "name": name}
        traits["version"] = traits.get("version") or point.dist.version
        _defined[kind, name] = Plugin(**traits, function=function, is_installed=True)
    return _defined.get((kind, name))


def name_of(given: Any) -> Any:
    """A function's name in studies, if it has one. Anything else stays as it is."""
    return getattr(given, _MARK)["name"] if callable(given) and hasattr(given, _MARK) else given


def keywords(function: Callable[..., Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the offered arguments that a function names."""
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in offered.items() if name in parameters}


def define(plugin: Plugin, taken: Iterable[str]) -> Callable[[Function], Function]:
    if not (
        isinstance(plugin.name, str) and re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,99}", plugin.name)
    ):
        raise InputError(
            f"The {plugin.kind}'s name {plugin.name!r} must be of a-z, 0-9 and . _ -, "
            f'as in @sweep.{plugin.kind}("my-method", version="1")'
        )
    if plugin.name in taken:
        raise InputError(f"{plugin.name} is the name of a built-in {plugin.kind}; choose another")
    if not (isinstance(plugin.version, str | int) and str(plugin.version).strip()):
        raise InputError(f'version = {plugin.version!r} must be text, like "1"')

    def register(function: Function) -> Function:
        own = replace(plugin, version=str(plugin.version), function=function)
        setattr(function, _MARK, own.plain())
        is_theirs = (point := _entry_points(own.kind).get(own.name)) and (
            point.module == getattr(function, "__module__", None)
        )
        _defined[own.kind, own.name] = replace(own, is_installed=bool(is_theirs))
        return function

    return register
