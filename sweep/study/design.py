"""The dimensions of a study's results, as figures see them: each has a title and text labels."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sweep.catalog.measures import CLASSIFIER, KEYSTONENESS, measures
from sweep.catalog.values import Invalid, is_number, suggest, unquoted
from sweep.catalog.variables import DISTANCES, labels
from sweep.study.settings import SETTINGS
from sweep.study.study import BASE, Study, coordinate_name, show_time

ALL_CLAIMS = "(all)"
_TITLES = {
    "rule": "Scoring rule",
    "distance": "Steps apart in the true graph",
    "path_sign": "Effect of the removed species",
    "threshold": "Keystone threshold",
}
_USUAL_LABELS = {"partner": "1", "interaction_type": "mutualism"}  # For others it is the first.


@dataclass(frozen=True, eq=False)
class CountingLabels(Mapping[str, int]):
    """This maps the labels "0", "1", "2" and so on to numbers, without storing millions of them."""

    size: int

    def __getitem__(self, label: str) -> int:
        if label.isdecimal() and len(label) < 10 and int(label) < self.size:
            return int(label)
        raise KeyError(label)

    def __iter__(self) -> Iterator[str]:
        return map(str, range(self.size))

    def __len__(self) -> int:
        return self.size


@dataclass(frozen=True)
class Dimension:
    """A dimension has a title for a plot's axis, and the value that each label stands for."""

    title: str
    values: Mapping[str, Any]  # If they are numbers, they ascend.

    def find(self, given: str) -> str:
        """Return the label that the user meant, in any letter case or way of writing a number."""
        if isinstance(self.values, CountingLabels):
            if given not in self.values:
                raise Invalid(f"must be a whole number from 0 to {len(self.values) - 1}")
            return str(self.values[given])
        if given in self.values:
            return given
        for label, value in self.values.items():
            with suppress(ValueError):  # What was given need not be a number.
                if label.lower().split() == given.lower().split() or value == float(given):
                    return label
        raise Invalid("is not in this study", suggest(given, self.values))

    def is_numeric(self, labels: Iterable[str]) -> bool:
        """Return whether all of these labels stand for numbers."""
        return all(is_number(self.values[label]) for label in labels)


class Design:
    """A design has every dimension along which a study's results can be plotted.

    Attributes:
        study: The study that it describes.
        dimensions: Each dimension, by name. `design[name]` gives one too.
        directions: The dimensions that together pick out one scenario, as in `sweep.cube`.
        columns: For each of those and each varied setting, the label of every scenario.
        settings: For each dimension that is a varied setting, its key, like "hosts.count".
        stands_for: For each setting that has a different value at each point of an [axes.NAME],
            that axis. A plot can show the setting in place of the axis.
    """

    def __init__(self, study: Study) -> None:
        self.study = study
        columns: dict[str, list[Any]] = {}
        if not study.axes:
            columns["scenario"] = [scenario.label for scenario in study.scenarios]
        elif any(scenario.name != BASE for scenario in study.scenarios):
            columns["scenario"] = [scenario.name for scenario in study.scenarios]
        self.directions = [*columns, *map(coordinate_name, study.axes)]
        columns |= study.columns()
        self.columns = {name: list(map(unquoted, column)) for name, column in columns.items()}
        self.settings = {
            coordinate_name(key): key for key in SETTINGS if coordinate_name(key) in columns
        }
        self.stands_for = {
            name: axis
            for axis in study.named_axes
            for name in self.settings
            if name not in self.directions
            and _is_one_to_one(self.columns[name], self.columns[axis])
        }
        by_scenario = {name: _by_label(column) for name, column in columns.items()}
        # The scenarios' dimensions come first. They also win a clash of names, since an axis may
        # be called "degree" in a study that has no results by degree.
        values = by_scenario | _within_scenario(study) | by_scenario
        self.dimensions = {name: Dimension(self._title(name), values[name]) for name in values}

    def __getitem__(self, name: str) -> Dimension:
        return self.dimensions[name]

    def _title(self, name: str) -> str:
        if key := self.settings.get(name):
            name = SETTINGS[key].metadata["title"] or key.partition(".")[2]
        elif name not in self.columns:
            name = _TITLES.get(name, name)
        return name[0].upper() + name[1:].replace("_", " ")

    def usual_label(self, name: str) -> str:
        """Return the label of a dimension to show when none was asked for."""
        if name in self.columns:
            return self.columns[name][self._usual_row]
        if name == "time":
            return show_time(self.study.times[-1])  # That is equilibrium, if the study has it.
        return _USUAL_LABELS.get(name) or next(iter(self[name].values))

    @cached_property
    def _usual_row(self) -> int:
        """Return the index of the scenario to show when none was asked for.

        It is best if the study still has it, then if the first estimator applies to it, and then
        if it is the base scenario.
        """
        dropped = set(self.study.dropped)
        drawbacks = [
            (
                scenario.label in dropped,
                bool(self.study.estimators[0].objection(scenario.settings, self.study.times)),
                scenario.name != BASE,
            )
            for scenario in self.study.scenarios
        ]
        return drawbacks.index(min(drawbacks))

    def rows(self, at: Mapping[str, Collection[str]], placed: Sequence[str]) -> list[int]:
        """Return the indices of the scenarios that a plot shows.

        `at` has the labels that were chosen. `placed` names the dimensions that the plot lays out,
        on its axes, colours or facets. Each combination of their labels gets one scenario.
        """

        def labels_of(row: int, names: Iterable[str]) -> tuple[str, ...]:
            return tuple(self.columns[name][row] for name in names)

        def matching(rows: Iterable[int], names: Iterable[str]) -> list[int]:
            wanted = {name: set(at[name]) for name in names if name in at}
            return [r for r in rows if all(self.columns[n][r] in wanted[n] for n in wanted)]

        all_rows = range(len(self.study.scenarios))
        placed = [name for name in placed if name in self.columns]
        rows = matching(all_rows, set(self.directions) - set(placed))
        # Laying out a setting that is not an axis adds the scenarios that differ in nothing else.
        if loose := self.settings_off_grid(placed):
            fixed = [name for name in self.settings if name not in loose]
            shown = {labels_of(row, fixed) for row in rows}
            rows += [row for row in all_rows if labels_of(row, fixed) in shown]
        # In reverse order, the first scenario with given labels replaces the later ones.
        first_rows = {labels_of(row, placed): row for row in reversed(matching(rows, placed))}
        return sorted(first_rows.values())

    def settings_off_grid(self, names: Iterable[str]) -> list[str]:
        """Return those dimensions that are settings, but neither are an axis nor stand for one."""
        return [
            name
            for name in names
            if name in self.settings and name not in self.directions and name not in self.stands_for
        ]


def _within_scenario(study: Study) -> dict[str, Mapping[str, Any]]:
    """Return the values, by label, of each dimension that the results of one scenario can have."""
    listed: dict[str, Sequence[Any]] = {
        "estimator": [method.label for method in study.estimators],
        "score": list(measures(study.analyses)),
        "claim": [ALL_CLAIMS, *(claim.name for claim in study.claims)],
        "keystoneness": KEYSTONENESS,
        "threshold": (0.5, 1.0, 2.0, 3.0, 4.0, 5.0),
        **CLASSIFIER,
        **labels(study.analyses),
    }
    species = CountingLabels(
        max(scenario.settings.community.species for scenario in study.scenarios)
    )
    return {
        **{name: _by_label(values) for name, values in listed.items()},
        "time": {show_time(time): time for time in study.times},
        "distance": _by_label(DISTANCES[:-2]) | {"8 or more": DISTANCES[-2], "no path": math.inf},
        "species": species,
        "partner": species,
        "degree": species,
        "host": CountingLabels(max(scenario.settings.hosts.count for scenario in study.scenarios)),
        "network": CountingLabels(study.networks),
    }


def _by_label(values: Sequence[Any]) -> dict[str, Any]:
    """Return the distinct values by their labels. Numbers are sorted, with None after them."""
    if all(value is None or is_number(value) for value in values):
        values = sorted(values, key=lambda value: math.inf if value is None else value)
    return {unquoted(value): value for value in values}


def _is_one_to_one(first: list[str], second: list[str]) -> bool:
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))
