"""A study once it has been read and checked, and its form in a store's attributes."""

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any

from sweep.catalog.choices import Choice
from sweep.catalog.estimators import ESTIMATORS, record
from sweep.catalog.plugins import Plugin, as_stored
from sweep.catalog.values import Invalid, is_number, label, lower_keys, one_line, show, whole, word
from sweep.catalog.variables import ANALYSES
from sweep.study.claim import Claim
from sweep.study.figures.view import View
from sweep.study.method import VERSION_KEY, Method
from sweep.study.recipe import Recipe
from sweep.study.settings import DEFAULTS, LATEST, SETTINGS, Settings, plain, setting

BASE = "base"
EQUILIBRIUM = "equilibrium"
MAX_TIMES = 1000


def show_time(time: float) -> str:
    return EQUILIBRIUM if time == math.inf else show(float(time))


def _as_list(value: Any) -> list[Any]:
    if value == []:
        raise Invalid("must not be empty")
    return value if isinstance(value, list) else [value]


def parse_times(given: Any, most: float = MAX_TIMES) -> tuple[float, ...]:
    times = [
        math.inf if str(time).strip().lower() in (EQUILIBRIUM, "inf") else time
        for time in _as_list(given)
    ]
    if not all(is_number(time) and (0 <= time <= LATEST or time == math.inf) for time in times):
        raise Invalid(
            f'must hold only numbers from 0 to {LATEST:g} and "{EQUILIBRIUM}"',
            f'write a list like [175, "{EQUILIBRIUM}"]',
        )
    if len(set(times)) < len(times):
        raise Invalid("has a time twice", "list each once")
    if len(times) > most:
        raise Invalid(f"has more than {most} times", "sample more coarsely")
    return tuple(sorted(time + 0.0 for time in times))


def _methods(given: Any) -> tuple[Method, ...]:
    methods: dict[str, Method] = {}
    for entry in _as_list(given):
        table = lower_keys(entry) if isinstance(entry, Mapping) else {"name": entry}
        try:
            name = table.pop("label", None)
            choice = Choice.parse(table, ESTIMATORS)
            name = choice.name if name is None else label(name)
        except Invalid as error:
            raise Invalid(f"has {show(entry)}", f"that {error}") from None
        if name in methods:
            raise Invalid(f"has {name} twice", "give one of them a label of its own")
        methods[name] = Method(name, choice, record(choice).version)
    return tuple(methods.values())


def _analyses(given: Any) -> tuple[str, ...]:
    chosen = set()
    for name in given if isinstance(given, list) else [given]:
        try:
            chosen.add(word(*ANALYSES)(name))
        except Invalid as error:
            raise Invalid(f"has {show(name)}", f"that {error}") from None
    if "keystones" in chosen:
        chosen.add("graph")  # Keystones are classified by their places in it.
    return tuple(name for name in ANALYSES if name in chosen)


def _detail(given: Any) -> int | None:
    return None if str(given).lower() == "all" else int(whole(0, 10_000_000)(given))


@dataclass(frozen=True)
class Scenario:
    label: str
    settings: Settings
    name: str = BASE  # Its [scenarios.NAME].
    position: Mapping[str, float | str] = field(default_factory=dict)  # Along each [axes.NAME].


@dataclass(frozen=True)
class Study:
    scenarios: tuple[Scenario, ...]
    axes: tuple[str, ...] = ()  # Keys of [vary] and names of [axes].
    claims: tuple[Claim, ...] = ()
    figures: Mapping[str, View] = field(default_factory=dict)
    recipes: tuple[Recipe, ...] = field(default=(), compare=False)  # In turn, they give all of it.
    dropped: tuple[str, ...] = ()  # In a store, the scenarios that its latest study no longer has.
    is_partial: bool = field(default=False, compare=False)  # Then it drops nothing from a store.
    title: str = setting("", one_line, "what the study asks")
    seed: int = setting(0, whole(0, 2**63 - 1), "every random draw follows from it")
    networks: int = setting(1000, whole(1, 10_000_000), "replicates of each scenario")
    times: tuple[float, ...] = setting([EQUILIBRIUM], parse_times, 'numbers and/or "equilibrium"')
    estimators: tuple[Method, ...] = setting(["partial-pearson"], _methods, "see `sweep list`")
    analyses: tuple[str, ...] = setting([], _analyses, '"graph" and/or "keystones"')
    detail: int | None = setting(None, _detail, "keep the large arrays of this many networks only")

    @property
    def detailed(self) -> int:
        """How many networks keep their large arrays."""
        return self.networks if self.detail is None else min(self.detail, self.networks)

    def varied(self) -> list[str]:
        """The keys of the settings that differ between scenarios, or make an axis."""
        first = self.scenarios[0].settings
        keys = {key for scenario in self.scenarios for key in scenario.settings.differences(first)}
        return [key for key in SETTINGS if key in keys or key in self.axes]

    def columns(self) -> dict[str, list[Any]]:
        """What tells the scenarios apart: each of [axes] and each varied setting, by coordinate."""
        groups = (axis for axis in self.axes if axis not in SETTINGS)
        return {axis: [s.position.get(axis) for s in self.scenarios] for axis in groups} | {
            coordinate_name(key): [plain(s.settings[key]) for s in self.scenarios]
            for key in self.varied()
        }

    def objections(self) -> dict[tuple[str, str], list[str]]:
        """For each estimator and reason why it does not apply, the scenarios concerned."""
        found: dict[tuple[str, str], list[str]] = {}
        for scenario in self.scenarios:
            for method in self.estimators:
                if reason := method.objection(scenario.settings):
                    found.setdefault((method.label, reason), []).append(scenario.label)
        return found

    def plugins(self) -> list[Plugin]:
        topologies = (scenario.settings.community.topology for scenario in self.scenarios)
        choices = (*(method.estimator for method in self.estimators), *topologies)
        return list(dict.fromkeys(choice.plugin for choice in choices if choice and choice.plugin))

    def header(self) -> dict[str, Any]:
        """The settings outside the six tables, as strict JSON."""
        return {name: plain(getattr(self, name)) for name in HEADER} | {
            "times": [EQUILIBRIUM if time == math.inf else time for time in self.times],
            "estimators": [method.plain() for method in self.estimators],
        }

    def to_json(self) -> dict[str, Any]:
        """The first scenario's settings in full, and for each scenario what it changes."""
        first = self.scenarios[0].settings
        return self.header() | {
            "estimators": [method.to_json() for method in self.estimators],
            "axes": list(self.axes),
            "claims": [claim.to_json() for claim in self.claims],
            "figures": [[name, view.plain()] for name, view in self.figures.items()],
            "recipes": [vars(recipe) for recipe in self.recipes],
            "plugins": [plugin.plain() for plugin in self.plugins()],
            "dropped": list(self.dropped),
            "settings": {key: plain(first[key]) for key in SETTINGS},
            "scenarios": [
                {
                    "label": scenario.label,
                    "name": scenario.name,
                    "position": dict(scenario.position),
                    "changes": scenario.settings.differences(first),
                }
                for scenario in self.scenarios
            ],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Study":
        with as_stored(stored["plugins"]):
            return cls._from_json(stored)

    @classmethod
    def _from_json(cls, stored: Mapping[str, Any]) -> "Study":
        def parsed(table: Mapping[str, Any]) -> dict[str, Any]:
            return {k: None if v is None else parse(k, v) for k, v in table.items()}

        first = DEFAULTS.changed(parsed(stored["settings"]))
        scenarios = tuple(
            Scenario(s["label"], first.changed(parsed(s["changes"])), s["name"], s["position"])
            for s in stored["scenarios"]
        )
        claims = tuple(map(Claim.from_json, stored["claims"]))
        entries = [dict(entry) for entry in stored["estimators"]]
        versions = [entry.pop(VERSION_KEY, 1) for entry in entries]
        header = parsed({key: stored[key] for key in HEADER} | {"estimators": entries})
        header["estimators"] = tuple(
            replace(method, version=version)
            for method, version in zip(header["estimators"], versions, strict=True)
        )
        figures = {name: View.parse(view) for name, view in stored["figures"]}
        recipes = tuple(Recipe(**recipe) for recipe in stored["recipes"])
        dropped = tuple(stored.get("dropped", ()))
        return cls(scenarios, tuple(stored["axes"]), claims, figures, recipes, dropped, **header)


HEADER: dict[str, Field[Any]] = {entry.name: entry for entry in fields(Study) if entry.metadata}
FIELDS = HEADER | SETTINGS


def parse(key: str, value: Any) -> Any:
    return FIELDS[key].metadata["parse"](value)


def coordinate_name(key: str) -> str:
    return key.replace(".", "_")
