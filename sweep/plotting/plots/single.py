"""What the plots of one network share. Each facet has its own network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from sweep.catalog.variables import Status
from sweep.plotting import captions, snippets
from sweep.plotting.chart import Chart, Lead, Panel
from sweep.plotting.slices import chosen
from sweep.plotting.source import Source
from sweep.study.figures.view import View
from sweep.study.method import Method
from sweep.study.settings import Settings


class Nothing(Exception):
    """There is nothing to draw, for the reason given."""


@dataclass(frozen=True)
class One:
    source: Source
    row: int
    at: dict[str, str]

    @property
    def settings(self) -> Settings:
        return self.source.study.scenarios[self.row].settings

    @property
    def method(self) -> Method:
        return next(m for m in self.source.study.estimators if m.label == self.at["estimator"])

    def number(self, name: str, size: int) -> int:
        """Scenarios differ in size, so a label that the store has may be past this one's."""
        if int(self.at[name]) >= size:
            raise Nothing(f"In this scenario, {name} runs from 0 to {size - 1}.")
        return int(self.at[name])

    def name(self, species: int) -> str:
        names = self.settings.community.names
        return names[species] if names else f"species {species}"

    def with_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """Put each species' name beside its number, if the species have names."""
        table = table.copy()
        if names := self.settings.community.names:
            for column in table.columns.intersection(["species", "partner"]):
                own = np.array(names, object)[table[column].astype(int)]
                table.insert(table.columns.get_loc(column) + 1, f"{column}_name", own)
        return table

    def require_found(self) -> None:
        if Status.NO_NETWORK_FOUND in self.source.status(self.row, int(self.at["network"])):
            raise Nothing("No network was found: too many hosts failed in every attempt.")

    def read(self, *names: str) -> xr.Dataset:
        self.require_found()
        if "estimator" in self.at and (objection := self.method.objection(self.settings)):
            raise Nothing(f"{self.method.label} does not apply, since {objection.split(';')[0]}.")
        at = {name: [label] for name, label in self.at.items()}
        values = self.source.network(self.row, int(self.at["network"]), names, at)
        for name in {*names} - {"association"}:
            if values[name].isnull().all() and name == "edge":
                raise Nothing(
                    f"{self.method.label} has no edges here: it failed, has no result at this "
                    "time, or is not installed in the store's version and this network's detail "
                    "was not kept."
                )
            if values[name].isnull().all():
                raise Nothing("This network has no result at this time.")
        return values

    def lead(self, plot: str, **labels: object) -> View:
        design = self.source.design
        at = {name: design.columns[name][self.row] for name in design.directions} | self.at | labels
        return View(plot, at={name: (str(label),) for name, label in at.items()})

    def to_pairs(self, pairs: pd.DataFrame) -> Lead:
        """Lead from each row to its pair's scatter, or to the path of a species on its own."""

        def view(row: int) -> View:
            species, partner = pairs.species.iloc[row], pairs.partner.iloc[row]
            if species == partner:
                return self.lead("trajectories", species=species)
            return self.lead("scatter", species=species, partner=partner)

        return view

    def tips(self, table: pd.DataFrame) -> pd.DataFrame:
        """Give a table's rows as tooltips, with species under their names if they have any."""
        tips = table.map(lambda value: f"{value:.4g}" if isinstance(value, float) else str(value))
        if names := self.settings.community.names:
            for column in table.columns.intersection(["species", "partner"]):
                tips[column] = np.array(names, object)[table[column]]
        return tips.rename(columns=lambda name: name.replace("_", " ").capitalize())


@dataclass(frozen=True)
class Drawn:
    panels: Sequence[Panel]
    table: pd.DataFrame
    notes: Sequence[str] = ()
    code: str = ""  # Its line of Python, if that is more than the variables that it reads.


def each(
    source: Source, view: View, draw: Callable[[One], Drawn], names: Sequence[str], **more: Any
) -> Chart:
    """A chart of what `draw` makes of each facet.

    `names` are the stored variables that it shows. Without any, it writes its own line of Python.
    """
    design, facet = source.design, view.placed.get("facet", "")
    panels, tables, missing, lines = [], [], [], []
    notes: dict[str, None] = {}
    for label in chosen(design, view)[1][facet] if facet else [""]:
        narrowed = replace(view, at={**view.at, facet: (label,)}) if facet else view
        rows, at = chosen(design, narrowed)
        title = ""
        if facet:
            (text,) = captions.called(design, narrowed, facet, [label])
            title = captions.phrase(design, facet, text)
        own = {name: some[0] for name, some in at.items() if name not in design.columns}
        if not rows:
            continue
        one = One(source, rows[0], own)
        try:
            drawn = draw(one)
        except Nothing as reason:
            missing.append(f"{title}: {reason}" if title else str(reason))
            continue
        panels += [
            replace(p, title=": ".join(filter(None, (title, p.title)))) for p in drawn.panels
        ]
        labels = {"scenario": source.study.scenarios[one.row].label} | own
        labels = {name: text for name, text in labels.items() if name not in drawn.table}
        tables.append(one.with_names(drawn.table.assign(**labels)[[*labels, *drawn.table]]))
        notes |= dict.fromkeys(drawn.notes)
        lines.append(drawn.code or snippets.replayed(source, one.row, own, names))
    held = list(captions.held(design, view))
    if not panels:
        return Chart(pd.DataFrame(), "", [*(missing or [captions.NO_SCENARIO]), *held])
    table = pd.concat(tables, ignore_index=True)
    rows, at = chosen(design, view)
    cells = [(row, int(network)) for row in rows for network in at.get("network", ())]
    is_stored = bool(names) and all(source.has_detail(*cell, at) for cell in cells)
    if any({*source.status(*cell)} == {Status.NOT_RUN} for cell in cells):
        notes["The store does not have this network yet, so it is computed here."] = None
    code = snippets.selection(source, view, names) if is_stored else snippets.together(lines)
    more.setdefault("shape", "square")
    return Chart(table, code, [*notes, *held, *missing], panels, **more)
