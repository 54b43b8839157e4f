"""What the plots of one network share. Each facet has a network of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from sweep.catalog.variables import Status
from sweep.plotting import attrition, captions, snippets, wording
from sweep.plotting.chart import Chart, Clicked, PlotFunction
from sweep.plotting.slices import slice_of
from sweep.plotting.source import Source
from sweep.study.figures.view import View
from sweep.study.settings import Settings

NOT_FOUND = "No network was found: too many hosts failed in every attempt."
_PAIR = ["species", "partner"]


class NothingToDraw(Exception):
    """A facet has nothing to draw, for the reason given."""


@dataclass(frozen=True)
class OneNetwork:
    """One network of the scenario in `row`. `at` has its index, and labels like the time."""

    source: Source
    row: int
    at: dict[str, str]
    is_facet: bool = False

    @property
    def index(self) -> int:
        """Which of the scenario's networks this is."""
        return int(self.at["network"])

    @property
    def settings(self) -> Settings:
        """The settings of its scenario."""
        return self.source.study.scenarios[self.row].settings

    @property
    def names(self) -> Sequence[str]:
        """The species' names, if the study gives any."""
        return self.settings.community.names or ()

    def chosen(self, name: str, size: int) -> int:
        """Return the chosen host, species or partner. This scenario has only `size` of them."""
        if int(self.at[name]) >= size:
            raise NothingToDraw(f"In this scenario, {name} runs from 0 to {size - 1}.")
        return int(self.at[name])

    def name(self, species: int) -> str:
        """Return what to call a species."""
        return self.names[species] if self.names else f"species {species}"

    def with_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table with each species' name beside its number, if the species have names."""
        table = table.copy()
        if self.names:
            for column in table.columns.intersection(_PAIR):
                names = np.array(self.names, object)[table[column].astype(int)]
                table.insert(table.columns.get_loc(column) + 1, f"{column}_name", names)
        return table

    def tooltips(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table's rows as tooltips, with species under their names if they have any."""
        tips = table.map(lambda value: f"{value:.4g}" if isinstance(value, float) else str(value))
        if self.names:
            for column in table.columns.intersection(_PAIR):
                tips[column] = np.array(self.names, object)[table[column]]
        return tips.rename(columns=lambda name: name.replace("_", " ").capitalize())

    def require_found(self) -> None:
        """Raise NothingToDraw if the run found no network here."""
        if Status.NO_NETWORK_FOUND in self.source.status(self.row, self.index):
            raise NothingToDraw(NOT_FOUND)

    def read(self, *variables: str) -> xr.Dataset:
        """Return these variables, as stored or replayed, or raise NothingToDraw if one is empty."""
        self.require_found()
        estimator = self.at.get("estimator")
        if estimator and (reason := attrition.objection(self.source, estimator, self.row)):
            raise NothingToDraw(reason)
        at = {name: [label] for name, label in self.at.items()}
        values = self.source.network(self.row, self.index, variables, at)
        empty = {name for name in variables if values[name].isnull().all()} - {"association"}
        if "edge" in empty:
            raise NothingToDraw(
                f"{estimator} has no edges here: it failed, has no result at this time, "
                "or is not installed in the store's version and this network's detail was not kept."
            )
        if empty:
            raise NothingToDraw("This network has no result at this time.")
        return values

    def opens(self, clicked: Clicked) -> View:
        """Return the view for a click: a pair's scatter, or a host's or a species' trajectories."""
        labels = {name: int(clicked[name]) for name in ("host", *_PAIR) if name in clicked}
        if labels.get("partner") == labels.get("species"):
            labels.pop("partner", None)
        design = self.source.design
        scenario = {name: design.columns[name][self.row] for name in design.directions}
        at = {name: (str(label),) for name, label in {**scenario, **self.at, **labels}.items()}
        return View("scatter" if "partner" in labels else "trajectories", at=at)


def _networks(source: Source, view: View) -> Iterator[tuple[str, OneNetwork]]:
    """Give the title and the network of each facet that has a scenario."""
    design, name = source.design, view.placed.get("facet")
    facets = [("", view)]
    if name:
        facets = []
        for label in slice_of(design, view).labels[name]:
            narrowed = replace(view, at={**view.at, name: (label,)})
            (text,) = captions.display_labels(design, narrowed, name, [label])
            facets.append((wording.facet_title(design, name, text), narrowed))
    for title, narrowed in facets:
        rows, labels = slice_of(design, narrowed)
        at = {dim: some[0] for dim, some in labels.items() if dim not in design.columns}
        if rows:
            yield title, OneNetwork(source, rows[0], at, is_facet=bool(name))


Draw = Callable[[OneNetwork], Chart]


def for_each_facet(*variables: str) -> Callable[[Draw], PlotFunction]:
    """Turn a function that draws one network into a plot function, which draws each facet's.

    `variables` are the stored ones that it shows. Without any, it gives its own line of Python.
    """
    return lambda draw: partial(_join_facets, draw, variables)


def _join_facets(draw: Draw, variables: Sequence[str], source: Source, view: View) -> Chart:
    charts, missing = [], []
    for title, network in _networks(source, view):
        try:
            chart = draw(network)
        except NothingToDraw as reason:
            missing.append(_joined(title, str(reason)))
            continue
        labels = {"scenario": source.study.scenarios[network.row].label} | network.at
        labels = {name: label for name, label in labels.items() if name not in chart.table}
        chart = replace(
            chart,
            table=network.with_names(chart.table.assign(**labels)[[*labels, *chart.table]]),
            code=chart.code or snippets.replay_line(source, network.row, network.at, variables),
            panels=[replace(panel, title=_joined(title, panel.title)) for panel in chart.panels],
        )
        charts.append(chart)
    held = list(captions.about_slice(source.design, view))
    if not charts:
        return Chart(pd.DataFrame(), [*(missing or [attrition.NO_SCENARIO]), *held])

    notes = list(dict.fromkeys(note for chart in charts for note in chart.notes))
    rows, at = slice_of(source.design, view)
    shown = [(row, int(index)) for row in rows for index in at.get("network", ())]
    if any(set(source.status(row, index)) == {Status.NOT_RUN} for row, index in shown):
        notes.append("The store does not have this network yet, so it is computed here.")
    if variables and all(source.has_detail(row, index, at) for row, index in shown):
        code = snippets.slice_line(source, view, variables)
    else:
        code = snippets.list_line([chart.code for chart in charts])
    legend = {entry.label: entry for chart in charts for entry in chart.legend}
    return replace(
        charts[0],
        table=pd.concat([chart.table for chart in charts], ignore_index=True),
        code=code,
        notes=[*notes, *held, *missing],
        panels=[panel for chart in charts for panel in chart.panels],
        legend=list(legend.values()),
    )


def _joined(*parts: str) -> str:
    return ": ".join(part for part in parts if part)
