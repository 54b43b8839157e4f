"""What the plots of many networks share: facets, colours, tooltips and captions."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import pandas as pd

from sweep.analysis.classifier import FEWEST_IN_A_CLASS
from sweep.catalog.measures import MEASURES, PLOTTED
from sweep.catalog.plots import PLOTS
from sweep.plotting import attrition, captions, layers, snippets, wording
from sweep.plotting.axes import Axis, Scale, category_scale, numeric_scale
from sweep.plotting.chart import Chart, Clicked, Panel, PlotFunction
from sweep.plotting.colours import FAINT, PALETTE, LegendEntry, entry_for
from sweep.plotting.slices import SHARES, slice_of
from sweep.plotting.source import Source
from sweep.study.figures.view import View

FEWEST_NETWORKS = 5  # A point that rests on fewer is too unsure to draw a curve through.
_CHARACTERS_ACROSS = 80  # Of ticks' labels, in the explorer at 1024 pixels.
_OPEN_ENDED = {"degree", "keystoneness"}  # Their labels go on past the last that any species has.


class Facet(NamedTuple):
    """The rows of a table that go into one panel."""

    title: str
    rows: pd.DataFrame
    drawn: pd.DataFrame  # Those of the rows that have a result.
    on_scale: pd.DataFrame  # What its value axis must hold: all facets, if they are of one kind.


class ScorePlot:
    """A view with its table from `slices`, which has a row for each point."""

    def __init__(self, source: Source, view: View, table: pd.DataFrame) -> None:
        self.source = source
        self.design = source.design
        self.view = view
        self.roles = view.placed
        self.table = table  # The rows to draw.
        self._published = table  # The rows of the CSV.
        self.is_empty = not table.n.any()
        # A curve is a score that only plots have, like the share of species with each degree.
        self.is_curve = not self.is_empty and not set(view.scores) <= MEASURES.keys()
        if self.is_curve:
            self._trim_curve()

    def _trim_curve(self) -> None:
        """End a curve by degree or keystoneness where few networks have such species."""
        table = self.table
        is_reliable = table.n >= min(FEWEST_NETWORKS, table.n.max())
        is_visible = is_reliable & ((table.score != "degree_tail") | (table["mean"] > 0))
        for name in _OPEN_ENDED.intersection(self.roles.values()).difference(self.design.columns):
            level = table[name].map(self.design[name].values.get)
            self._published = table[level <= level[table.n > 0].max()]
            is_reliable &= level <= level[is_visible].max()
        if is_reliable.any():
            self.table = table[is_reliable]

    @cached_property
    def labels(self) -> dict[str, list[str]]:
        """For each role, the labels that the table has, in the order in which they are shown."""
        asked = slice_of(self.design, self.view).labels
        labels = {}
        for role, name in self.roles.items():
            present = set(self.table[name])
            labels[role] = [label for label in asked[name] if label in present]
            if self.design[name].is_numeric(labels[role]):
                labels[role].sort(key=self.design[name].values.__getitem__)
        return labels

    @cached_property
    def _colours(self) -> dict[str, LegendEntry]:
        labels = self.labels.get("colour", [])
        return {label: entry_for(self.design, self.roles["colour"], label) for label in labels}

    @cached_property
    def columns(self) -> int:
        """How many panels go side by side. Many labels along x need the whole width."""
        facets = len(self.labels.get("facet", [""]))
        marks = len(self.labels["x"])
        is_numeric = self.design[self.roles["x"]].is_numeric(self.labels["x"])
        if is_numeric and self.view.plot != "distribution":
            marks = 0  # The points of a line may lie close together.
        elif self._has_legend:
            marks = marks * max(2, len(self._colours)) // 2
        if marks > 12:
            return 1
        # Each heat map has a colour bar of its own.
        return min(facets, 2 if marks > 6 or facets == 4 or self.view.plot == "heatmap" else 3)

    def scale(self, role: str, numeric: bool) -> Scale:
        """Return the scale of x or y. If `numeric`, labels that are numbers lie at their values."""
        make = numeric_scale if numeric else category_scale
        room = _CHARACTERS_ACROSS // self.columns
        return make(self.design, self.roles[role], self.labels[role], room)

    def positioned(self, scale: Scale, dodge: bool) -> pd.DataFrame:
        """Return the table with each row's `_x`, `_colour`, `_marker`, and `_room` along x.

        If `dodge`, the colours at one label of x stand side by side. The underscores keep these
        columns apart from the study's own dimensions.
        """
        x = self.table[self.roles["x"]].map(scale.positions).astype(float)
        table = self.table.assign(_x=x, _colour=PALETTE[0], _marker="circle", _room=0.8)
        if not self._colours:
            return table
        labels = table[self.roles["colour"]]
        table["_colour"] = [self._colours[label].colour for label in labels]
        table["_marker"] = [self._colours[label].marker for label in labels]
        if dodge and labels.groupby(x).nunique().max() > 1:
            count = len(self._colours)
            table["_room"] /= count
            table["_x"] += (labels.map(self.labels["colour"].index) - (count - 1) / 2) * table._room
        return table

    def facets(self, table: pd.DataFrame) -> Iterator[Facet]:
        """Split a table into its panels."""
        name = self.roles.get("facet")
        if not name:
            yield Facet("", table, table[table.n > 0], table)
            return
        for label in self.labels["facet"]:
            rows = table[table[name] == label]
            on_scale = rows if name in ("score", "feature") else table
            title = wording.facet_title(self.design, name, label)
            yield Facet(title, rows, rows[rows.n > 0], on_scale)

    def score_title(self, rows: pd.DataFrame) -> str:
        """Return the title of the axis that these rows' scores are on."""
        scores = list(rows.score.unique())
        if scores == ["node_feature"] and rows.feature.nunique() == 1:
            title = wording.readable("feature", rows.feature.iloc[0]).capitalize()
            return f"{title}, {rows.graph.iloc[0]} graph" if rows.graph.nunique() == 1 else title
        title = PLOTTED[scores[0]].title if len(scores) == 1 else "Score"
        if not self.view.baseline:
            return title
        if not title.startswith(("F1", "Matthews", "Jaccard")):
            title = title[0].lower() + title[1:]
        return f"Difference in {title}"

    def tooltips(self, rows: pd.DataFrame, numbers: Mapping[str, Sequence[str]]) -> pd.DataFrame:
        """Return each row's tooltip: its labels, these numbers, and the networks behind them."""
        labels = {
            self.design[name].title: [wording.readable(name, label) for label in rows[name]]
            for name in self.roles.values()
        }
        networks = {
            "Networks": rows.n.map("{:,}".format),
            "Redrawn": rows.redrawn.map(wording.whole_percent),
            "No result": rows.no_result.map(wording.whole_percent),
        }
        return pd.DataFrame({**labels, **numbers, **networks}, rows.index, dtype=object)

    def joined_means(self, rows: pd.DataFrame, scale: Scale) -> Any:
        """Join the means of each colour. A line breaks where a mean is missing."""
        order = rows[self.roles["x"]].map({label: n for n, label in enumerate(scale.joined)})
        rows = rows.loc[order.dropna().sort_values().index]
        table = to_draw(rows, x=rows._x, y=rows["mean"], line="")
        if self.roles.get("colour") == self.roles["x"]:
            table["colour"] = FAINT
        elif self._colours:
            table["line"] = rows[self.roles["colour"]]
        return layers.lines(table)

    def attrition_labels(self, rows: pd.DataFrame, x: Axis, y: Axis) -> list[Any]:
        """Write the shares of lost networks upright, on the emptier side of their points."""
        if not self._attrition_differs or self._attrition_by_colour:
            return []
        below: list[dict[str, Any]] = []
        above: list[dict[str, Any]] = []
        last_written = -1.0
        for position, points in rows.groupby("_x"):
            is_clear = x.fraction(position) - last_written > 0.02 * self.columns
            text = attrition.shares_or_reason(self.source, points) if is_clear else ""
            if not text:
                continue
            last_written = x.fraction(position)
            if "q05" in points:  # Beside the whisker.
                position -= 0.25 * min(points._room.max(), 0.5)
            room_below = y.fraction(points.get("q05", points["mean"]).min())
            room_above = 1 - y.fraction(points.get("q95", points["mean"]).max())
            side = below if room_below > room_above else above
            side.append({"x": position, "text": text, "colour": "#666666"})
        return [
            layers.text_labels(
                pd.DataFrame(side).assign(y=y.value_at(end)), angle=90, text_align=align
            )
            for side, end, align in ((below, 0.02, "left"), (above, 0.98, "right"))
            if side
        ]

    @cached_property
    def _attrition_differs(self) -> bool:
        """Whether some points lost enough networks to say so, and the caption cannot say which."""
        shares = self.table[SHARES]
        return bool(shares.max(axis=None) >= attrition.LARGE_SHARE and shares.nunique().max() > 1)

    @cached_property
    def _attrition_by_colour(self) -> dict[str, str]:
        """Each colour's shares of lost networks, if they are the same for all of its points."""
        if not (self._attrition_differs and self._has_legend):
            return {}
        colours = self.table.groupby(self.roles["colour"])
        if colours[SHARES].nunique().max(axis=None) > 1:
            return {}
        return {label: attrition.shares_or_reason(self.source, rows) for label, rows in colours}

    @property
    def _has_legend(self) -> bool:
        """Whether colours need a legend. They do not if the ticks of x name them."""
        return "colour" in self.roles and (
            PLOTS[self.view.plot].is_score_against_score or self.roles["colour"] != self.roles["x"]
        )

    def _legend(self) -> Iterator[LegendEntry]:
        for label, entry in self._colours.items():
            text = wording.shortened(wording.readable(self.roles["colour"], label))
            if lost := self._attrition_by_colour.get(label):
                text += f" ({lost})"
            yield replace(entry, label=text)

    def panel(self, facet: Facet, drawing: Sequence[Any], x: Axis, y: Axis) -> Panel:
        """Return a facet's panel, in which a click opens a network of the row that it is on."""
        title = "" if facet.title.lower() == y.title.lower() else facet.title
        return Panel(drawing, x, y, title, partial(self._network_view, facet.rows))

    def _network_view(self, rows: pd.DataFrame, clicked: Clicked) -> View | None:
        if clicked["row"] == "-":  # A heat map has cells for which no scenario is.
            return None
        names = [*self.design.directions, "score", "time", "estimator", "rule"]
        labels = rows.loc[int(clicked["row"]), rows.columns.intersection(names)].dropna()
        return View("network", at={name: (label,) for name, label in labels.items()})

    def chart(self, about: str = "", panels: Sequence[Panel] = ()) -> Chart:
        """Return the chart of these panels, whose caption starts with `about`."""
        code = snippets.slice_line(self.source, self.view) if len(self.table) else ""
        table = captions.published_table(self.source, self._published)
        held = list(captions.about_slice(self.design, self.view))
        if self.is_empty:
            return Chart(table, [*attrition.why_empty(self.source, self.table), *held], code=code)

        notes = [about, *held, *attrition.sentences(self.source, self.table)]
        if "keystone_accuracy" in self.view.scores and not self.table.n.all():
            notes.append(
                f"An accuracy takes {FEWEST_IN_A_CLASS} keystones, and as many other species."
            )
        counts = self._published.n
        if self.is_curve and counts.between(1, min(FEWEST_NETWORKS, counts.max()) - 1).any():
            notes.append(
                f"Points that rest on fewer than {FEWEST_NETWORKS} networks are not drawn."
            )
        chart = Chart(table, notes, panels, columns=self.columns, code=code)
        if not self._has_legend:
            return chart
        title = self.design[self.roles["colour"]].title
        return replace(chart, legend=list(self._legend()), legend_title=title)

    @property
    def networks(self) -> str:
        """How many networks each point rests on, in words."""
        counts = self.table.n[self.table.n > 0]
        fewest, most = int(counts.min()), int(counts.max())
        return (
            wording.count_of_networks(most)
            if fewest == most
            else f"{fewest:,} to {most:,} networks"
        )


def for_table(
    tabulate: Callable[[Source, View], pd.DataFrame],
) -> Callable[[Callable[[ScorePlot], Chart]], PlotFunction]:
    """Turn a function that draws a ScorePlot into a plot function, whose table `tabulate` makes.

    If the table has no results, nothing is drawn, and the caption says why.
    """

    def plot_function(draw: Callable[[ScorePlot], Chart], source: Source, view: View) -> Chart:
        plot = ScorePlot(source, view, tabulate(source, view))
        return plot.chart() if plot.is_empty else draw(plot)

    return lambda draw: partial(plot_function, draw)


def to_draw(rows: pd.DataFrame, **coordinates: Any) -> pd.DataFrame:
    """Return a table to draw: these coordinates, with each row's colour, marker and index."""
    style = {"colour": rows._colour, "marker": rows._marker, "row": rows.index}
    return pd.DataFrame(coordinates | style, rows.index)


def mean_points(rows: pd.DataFrame, tips: pd.DataFrame) -> Any:
    """Draw a point at each row's mean."""
    return layers.points(to_draw(rows, x=rows._x, y=rows["mean"]), tips)


def with_intervals(
    rows: pd.DataFrame, middle: str = "mean", low: str = "low", high: str = "high"
) -> list[str]:
    """Return three columns as a text for each row, like "0.5 (0.4 to 0.6)"."""
    return list(map(_interval_text, rows[middle], rows[low], rows[high]))


def _interval_text(middle: float, low: float, high: float) -> str:
    if math.isnan(middle):
        return "-"
    return f"{middle:.4g}" if math.isnan(low) else f"{middle:.4g} ({low:.4g} to {high:.4g})"
