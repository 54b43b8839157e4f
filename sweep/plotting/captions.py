"""What tells a reader which slice a plot shows: its caption, and the labels of its table."""

import math
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from sweep.plotting.slices import QUANTILES, SHARES, baseline_rows, slice_of
from sweep.plotting.source import Source
from sweep.plotting.wording import readable
from sweep.study.design import Design
from sweep.study.figures.view import View

_MOST_LISTED = 10
_LEADING_NUMBERS = ["mean", "se", "low", "high", *QUANTILES]


def species_labels(design: Design, view: View, name: str) -> list[tuple[str, ...]]:
    """Return each list of names that the scenarios shown have, if this dimension is of species."""
    if name not in ("species", "partner"):
        return []
    scenarios = (design.study.scenarios[row] for row in slice_of(design, view).rows)
    lists = dict.fromkeys(scenario.settings.community.names for scenario in scenarios)
    return [names for names in lists if names]


def display_labels(design: Design, view: View, name: str, labels: Iterable[str]) -> list[str]:
    """Return a dimension's labels in words. Species that have names are called by those."""
    lists = species_labels(design, view, name)
    texts = []
    for label in labels:
        called = dict.fromkeys(names[int(label)] for names in lists if int(label) < len(names))
        texts.append(" or ".join(called) or readable(name, label))
    return texts


def about_slice(design: Design, view: View) -> Iterator[str]:
    """Give sentences on what a view holds fixed, and on what it leaves out."""
    shown, placed = slice_of(design, view), dict.fromkeys(view.placed.values())
    unsaid = {*placed, "score"}
    if "scenario" in view.at and len(design["scenario"].values) == 1:
        unsaid.add("scenario")
    held = [
        f"{design[name].title}: {display_labels(design, view, name, labels)[0]}"
        for name, labels in view.at.items()
        if name not in unsaid
    ]
    if held:
        yield "; ".join(held) + "."
    yield from _unseen_differences(design, view, shown.rows)
    yield from _dropped_scenarios(design, view, shown.rows)
    for name, label in view.baseline.items():
        if view.at.get(name) == (label,):
            yield f"The baseline is the {design[name].title.lower()} shown, so nothing differs."
    for name in placed:
        count, total = len(shown.labels[name]), len(design[name].values)
        if name not in view.at and count < total:
            yield f"Only the first {count} of {total:,} labels of {name} are shown."


def _dropped_scenarios(design: Design, view: View, rows: list[int]) -> Iterator[str]:
    """Name the dropped scenarios among those that are shown, and among their baselines."""
    if view.baseline.keys() & design.columns.keys():
        rows = sorted({*rows, *baseline_rows(design, view, rows)} - {-1})
    dropped = set(design.study.dropped)
    labels = [design.study.scenarios[row].label for row in rows]
    if used := [label for label in labels if label in dropped]:
        yield f"Dropped from the study, but used here: {scenario_list(used)}."


def scenario_list(labels: Sequence[str]) -> str:
    """Join the labels of scenarios, which may have commas. Of very many, the rest are counted."""
    if len(labels) > _MOST_LISTED:
        labels = [*labels[:_MOST_LISTED], f"and {len(labels) - _MOST_LISTED:,} more"]
    return "; ".join(labels)


def _unseen_differences(design: Design, view: View, rows: list[int]) -> Iterator[str]:
    """Give sentences on the settings that differ between the scenarios shown, but are on no role.

    They go by those scenarios' own settings, so they hold however the study was written.
    """
    placed = [name for name in dict.fromkeys(view.placed.values()) if name in design.columns]
    if not (rows and placed):
        return
    scenarios = pd.DataFrame(design.columns).iloc[rows]
    unseen = [
        name for name in design.settings if name not in placed and scenarios[name].nunique() > 1
    ]

    def titles(names: Iterable[str]) -> str:
        *others, last = (design[name].title.lower() for name in names)
        return f"{', '.join(others)} and {last}" if others else last

    for name in placed:
        others = [other for other in placed if other != name]
        if others:  # What follows another role does not change with this one.
            counts = scenarios.groupby(others)[unseen].nunique().max()
        else:
            counts = scenarios[unseen].nunique()
        moving = [setting for setting in unseen if counts[setting] > 1]
        if moving and name != "scenario":
            yield f"Scenarios that differ in {titles([name])} also differ in {titles(moving)}."

    off_grid = design.settings_off_grid(placed)
    if off_grid and unseen:
        yield f"The scenarios shown also differ in {titles(unseen)}."
    elif off_grid:
        differing = titles(name for name in placed if name in design.settings)
        yield f"Shown are the scenarios that differ from the chosen one only in {differing}."
        if scenarios[off_grid[0]].nunique() == 1:
            yield f"None differs in {titles(off_grid[:1])} alone."
            yield "With the scenario on colour, all are shown."


def published_table(source: Source, table: pd.DataFrame) -> pd.DataFrame:
    """Return a table from `slices` as users get it.

    Each scenario's whole label comes first, as in `sweep summary`, and the numbers last.
    """
    design = source.design
    dims = [name for name in design.dimensions if name in table and name != "scenario"]
    dims.sort(key=lambda name: (name not in design.columns, name != "time"))
    others = table.columns.drop(["row", "scenario", *dims, *SHARES], errors="ignore")
    columns = dict.fromkeys([*dims, *_LEADING_NUMBERS, *others, *SHARES])
    published = table.filter(columns).copy()
    published.insert(0, "scenario", [source.study.scenarios[row].label for row in table.row])
    for name in dims:
        if name != "score" and design[name].is_numeric(table[name].unique()):
            values = table[name].map(design[name].values.get)
            if not values.isin([math.inf]).any():  # Or else the text says "equilibrium".
                published[name] = values
    return published
