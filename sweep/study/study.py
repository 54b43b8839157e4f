"""A study once it has been read and checked, and its form in a store's attributes.

The header of a study is its keys above the first [table], which hold for every scenario.
"""

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any

from sweep.catalog.choices import Choice
from sweep.catalog.estimators import ESTIMATORS, estimator_record
from sweep.catalog.plugins import Plugin, as_stored
from sweep.catalog.values import (
    Invalid,
    as_list,
    folded,
    is_number,
    lower_keys,
    one_line,
    one_of,
    parse_label,
    show,
    whole_number,
)
from sweep.catalog.variables import ANALYSES
from sweep.study.claim import Claim
from sweep.study.figures.view import View
from sweep.study.method import VERSION_KEY, Method
from sweep.study.recipe import Recipe
from sweep.study.settings import DEFAULTS, LATEST_TIME, SETTINGS, Settings, plain, setting

BASE = "base"  # The name of a scenario that has no [scenarios.NAME].
EQUILIBRIUM = "equilibrium"  # The label of the sampling time math.inf.
MAX_SCENARIOS = 100_000
MAX_TIMES = 1000


def show_time(time: float) -> str:
    """Return the label of a sampling time, like "175" or "equilibrium"."""
    return EQUILIBRIUM if time == math.inf else show(float(time))


def parse_times(given: Any, most: float = MAX_TIMES) -> tuple[float, ...]:
    """Parse one sampling time, or a list of up to `most`. Return them in ascending order."""
    times = [math.inf if folded(time) in (EQUILIBRIUM, "inf") else time for time in _some(given)]
    if not all(
        is_number(time) and (0 <= time <= LATEST_TIME or time == math.inf) for time in times
    ):
        raise Invalid(
            f'must hold only numbers from 0 to {LATEST_TIME:g} and "{EQUILIBRIUM}"',
            f'write a list like [175, "{EQUILIBRIUM}"]',
        )
    if len(set(times)) < len(times):
        raise Invalid("has a time twice", "list each once")
    if len(times) > most:
        raise Invalid(f"has more than {most} times", "sample more coarsely")
    return tuple(sorted(time + 0.0 for time in times))


def _some(given: Any) -> list[Any]:
    """Parse one value, or a list of at least one."""
    if given == []:
        raise Invalid("must not be empty")
    return as_list(given)


def _methods(given: Any) -> tuple[Method, ...]:
    methods: dict[str, Method] = {}
    for entry in _some(given):
        table = lower_keys(entry) if isinstance(entry, Mapping) else {"name": entry}
        name = table.pop("label", None)
        try:
            choice = Choice.parse(table, ESTIMATORS)
            name = choice.name if name is None else parse_label(name)
        except Invalid as error:
            raise Invalid(f"has {show(entry)}", f"that {error}") from None
        if name in methods:
            raise Invalid(f"has {name} twice", "give one of them a label of its own")
        methods[name] = Method(name, choice, estimator_record(choice).version)
    return tuple(methods.values())


def _analyses(given: Any) -> tuple[str, ...]:
    chosen = set()
    for name in as_list(given):
        try:
            chosen.add(one_of(*ANALYSES)(name))
        except Invalid as error:
            raise Invalid(f"has {show(name)}", f"that {error}") from None
    if "keystones" in chosen:
        chosen.add("graph")  # Keystones are classified by their places in the graph.
    return tuple(name for name in ANALYSES if name in chosen)


def _detail(given: Any) -> Any:
    return None if str(given).lower() == "all" else whole_number(0, 10_000_000)(given)


@dataclass(frozen=True)
class Scenario:
    """A scenario is one full set of settings, with its place in the study's grid."""

    label: str  # Like "noisy, hosts.count=100".
    settings: Settings
    name: str = BASE  # The NAME of its [scenarios.NAME].
    position: Mapping[str, float | str] = field(default_factory=dict)  # Along each [axes.NAME].

    def along(self, axis: str) -> Any:
        """Return its value along an axis, which is a key of [vary] or the NAME of [axes.NAME]."""
        return self.settings[axis] if axis in SETTINGS else self.position.get(axis)


@dataclass(frozen=True)
class Study:
    """A study has scenarios, and says how they are all sampled, inferred from and judged.

    Attributes:
        scenarios: The scenarios, in the order of the results.
        axes: The keys of [vary], and then the names of [axes.NAME].
        claims: What it expects of its results.
        figures: The figures that it declares, by name.
        recipes: The runs that, one after another, give all of its results.
        dropped: In a store, the labels of the scenarios that the latest run's study did not have.
        is_partial: Whether it is only part of a study, so that running it drops no scenarios.

    The other attributes are the header of its file.
    """

    scenarios: tuple[Scenario, ...]
    axes: tuple[str, ...] = ()
    claims: tuple[Claim, ...] = ()
    figures: Mapping[str, View] = field(default_factory=dict)
    recipes: tuple[Recipe, ...] = field(default=(), compare=False)
    dropped: tuple[str, ...] = ()
    is_partial: bool = field(default=False, compare=False)

    title: str = setting("", one_line, "What the study asks")
    seed: int = setting(
        0, whole_number(0, 2**63 - 1), "The seed from which every random draw follows"
    )
    networks: int = setting(
        1000, whole_number(1, 10_000_000), "The number of replicates of each scenario"
    )
    times: tuple[float, ...] = setting(
        [EQUILIBRIUM], parse_times, 'When hosts are sampled: numbers, "equilibrium" or both'
    )
    estimators: tuple[Method, ...] = setting(
        ["partial-pearson"], _methods, "How networks are inferred; `sweep list` has the choices"
    )
    analyses: tuple[str, ...] = setting(
        [], _analyses, 'What else to compute: "graph", "keystones" or both'
    )
    detail: int | None = setting(
        None, _detail, "How many networks keep their large arrays; if unset, all do"
    )

    @property
    def detailed(self) -> int:
        """Return how many networks keep their large arrays."""
        return self.networks if self.detail is None else min(self.detail, self.networks)

    @property
    def named_axes(self) -> list[str]:
        """Return the names of [axes.NAME], which are the axes that are not a single setting."""
        return [axis for axis in self.axes if axis not in SETTINGS]

    def varied(self) -> list[str]:
        """Return the keys of the settings that differ between scenarios, or that are an axis."""
        first = self.scenarios[0].settings
        keys = {key for scenario in self.scenarios for key in scenario.settings.differences(first)}
        return [key for key in SETTINGS if key in keys or key in self.axes]

    def columns(self) -> dict[str, list[Any]]:
        """Return every scenario's value for each named axis and varied setting, by coordinate."""
        return {
            coordinate_name(key): [plain(scenario.along(key)) for scenario in self.scenarios]
            for key in self.named_axes + self.varied()
        }

    def objections(self) -> dict[tuple[str, str], list[str]]:
        """Return the labels of the scenarios where an estimator does not apply.

        The keys are the estimator's label and the reason.
        """
        found: dict[tuple[str, str], list[str]] = {}
        for scenario in self.scenarios:
            for method in self.estimators:
                if reason := method.objection(scenario.settings, self.times):
                    found.setdefault((method.label, reason), []).append(scenario.label)
        return found

    def plugins(self) -> list[Plugin]:
        """Return the users' own estimators and topologies that the study needs, each once."""
        choices = [
            *(method.estimator for method in self.estimators),
            *(scenario.settings.community.topology for scenario in self.scenarios),
        ]
        return list(dict.fromkeys(choice.plugin for choice in choices if choice and choice.plugin))

    def header(self) -> dict[str, Any]:
        """Return the keys that hold for every scenario, as strict JSON."""
        return {name: plain(getattr(self, name)) for name in HEADER} | {
            "times": [EQUILIBRIUM if time == math.inf else time for time in self.times],
            "estimators": [method.plain() for method in self.estimators],
        }

    def to_json(self) -> dict[str, Any]:
        """Return the study as strict JSON, for a store's attributes.

        It has the first scenario's settings in full, and for each scenario only what differs.
        """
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
        """Return the study that `to_json` wrote. A setting that it lacks gets its default."""
        with as_stored(stored["plugins"]):
            first = DEFAULTS.changed(_parse_stored(stored["settings"]))
            return cls(
                scenarios=tuple(
                    Scenario(
                        scenario["label"],
                        first.changed(_parse_stored(scenario["changes"])),
                        scenario["name"],
                        scenario["position"],
                    )
                    for scenario in stored["scenarios"]
                ),
                axes=tuple(stored["axes"]),
                claims=tuple(map(Claim.from_json, stored["claims"])),
                figures={name: View.parse(view) for name, view in stored["figures"]},
                recipes=tuple(Recipe(**recipe) for recipe in stored["recipes"]),
                dropped=tuple(stored.get("dropped", ())),
                estimators=tuple(map(_stored_method, stored["estimators"])),
                **_parse_stored({key: stored[key] for key in HEADER if key != "estimators"}),
            )


def _parse_stored(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: None if value is None else parse(key, value) for key, value in table.items()}


def _stored_method(stored: Mapping[str, Any]) -> Method:
    """Return an estimator at the version that made a store's results, which may be an old one."""
    entry = dict(stored)
    version = entry.pop(VERSION_KEY, 1)
    return replace(_methods(entry)[0], version=version)


HEADER: dict[str, Field[Any]] = {entry.name: entry for entry in fields(Study) if entry.metadata}
FIELDS = HEADER | SETTINGS  # The declaration of every key that takes a value.
DEFAULT_VALUES = Study(()).header() | {key: plain(DEFAULTS[key]) for key in SETTINGS}  # As JSON.


def parse(key: str, value: Any) -> Any:
    """Parse the value of a setting, or of a key of the header."""
    return FIELDS[key].metadata["parse"](value)


def coordinate_name(key: str) -> str:
    """Return what a setting is called in results: "hosts.count" becomes "hosts_count"."""
    return key.replace(".", "_")
