"""What the plots of many networks share: facets, colours, tooltips and captions."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from sweep.analysis.classifier import FEWEST
from sweep.catalog.measures import MEASURES, PLOTTED
from sweep.catalog.plots import PLOTS
from sweep.plotting import captions, snippets
from sweep.plotting.axes import along, short, words
from sweep.plotting.chart import Axis, Chart, Lead, Mark, Panel, mark
from sweep.plotting.colours import FAINT, PALETTE, Key, key
from sweep.plotting.slices import SHARES, chosen
from sweep.plotting.source import Source
from sweep.study.figures.view import View

_CHARACTERS_ACROSS = 72  # Of ticks' labels, beside a legend in the explorer at 1024 pixels.
_FEWEST_NETWORKS = 5
_OPEN_ENDED = ("degree", "keystoneness")
_GREY = "#666666"


class Frame:
    """A view's table of statistics, with each point's colour."""

    def __init__(self, source: Source, view: View, table: pd.DataFrame) -> None:
        self.source, self.design, self.view, self.roles = source, source.design, view, view.placed
        self.is_empty = not table.n.any()
        self._all, self._at = table, chosen(self.design, view)[1]
        self.is_curve = not self.is_empty and not {*view.scores} <= MEASURES.keys()
        self.table = self._well_founded(table) if self.is_curve else table
        self.keys: dict[str, Key] = {}
        if (name := self.roles.get("colour", "")) and not self.is_empty:
            self.keys = {label: key(self.design, name, label) for label in self.labels("colour")}

    def _well_founded(self, table: pd.DataFrame) -> pd.DataFrame:
        """A curve by degree or keystoneness runs out where few networks have such species."""
        is_sure = table.n >= min(_FEWEST_NETWORKS, table.n.max())
        is_seen = is_sure & ((table.score != "degree_tail") | (table["mean"] > 0))
        for name in {*_OPEN_ENDED} & {*self.roles.values()} - {*self.design.columns}:
            level = table[name].map(self.design[name].values.get)
            self._all = table[level <= level[table.n > 0].max()]
            is_sure &= level <= level[is_seen].max()
        return table[is_sure] if is_sure.any() else table

    def labels(self, role: str) -> list[str]:
        """Those of a role's dimension that the table has, in order."""
        name = self.roles[role]
        there, dimension = {*self.table[name]}, self.design[name]
        labels = [label for label in self._at[name] if label in there]
        return (
            sorted(labels, key=dimension.values.__getitem__)
            if dimension.is_numeric(labels)
            else labels
        )

    @property
    def across(self) -> int:
        """Panels side by side. Many labels along x need the whole width."""
        facets = len(self.labels("facet")) if "facet" in self.roles else 1
        is_series = self.view.plot != "distribution" and self.design[self.roles["x"]].is_numeric(
            self.labels("x")
        )
        is_dodged = self.roles.get("colour", self.roles["x"]) != self.roles["x"]
        marks = len(self.labels("x")) * max(1, is_dodged * len(self.keys) / 2)
        marks = (13 if len(self.labels("x")) > 20 and facets == 2 else 0) if is_series else marks
        # Each heat map has a colour bar of its own.
        needs_room = marks > 6 or facets == 4 or self.view.plot == "heatmap"
        return min(facets, 1 if marks > 12 else 2 if needs_room else 3)

    def axis(self, role: str, to_scale: bool) -> tuple[Axis, dict[str, float], set[str]]:
        room = _CHARACTERS_ACROSS // max(self.across, 1 + (role == "y"))
        return along(self.design, self.roles[role], self.labels(role), room, to_scale)

    def placed(self, places: Mapping[str, float], dodge: bool) -> pd.DataFrame:
        """The table with `x`, `colour`, `marker`, and the `room` that each point has along x."""
        x = self.table[self.roles["x"]].map(places).astype(float)
        if not self.keys:
            return self.table.assign(_x=x, _colour=PALETTE[0], _marker="circle", _room=0.8)
        labels = self.table[self.roles["colour"]]
        is_shared = dodge and labels.groupby(x).nunique().max() > 1
        room = 0.8 / len(self.keys) if is_shared else 0.8
        shift = {label: (n - (len(self.keys) - 1) / 2) * room for n, label in enumerate(self.keys)}
        return self.table.assign(
            _x=x + labels.map(shift).astype(float) * is_shared,
            _colour=labels.map({label: one.colour for label, one in self.keys.items()}),
            _marker=labels.map({label: one.marker for label, one in self.keys.items()}),
            _room=room,
        )

    def facets(self, table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
        if name := self.roles.get("facet"):
            for label in self.labels("facet"):
                yield captions.phrase(self.design, name, label), table[table[name] == label]
        else:
            yield "", table

    def scope(self, table: pd.DataFrame, part: pd.DataFrame) -> pd.DataFrame:
        """What a facet's value axis must hold: all facets' values, if they are of one kind."""
        return part if self.roles.get("facet") in ("score", "feature") else table

    def title(self, part: pd.DataFrame) -> str:
        """Of the axis that scores are on."""
        scores, features = part.score.unique(), part.get("feature", part.score[:0]).unique()
        title = PLOTTED[scores[0]].title if len(scores) == 1 else "Score"
        if list(scores) == ["node_feature"] and len(features) == 1:
            graphs = part.graph.unique()
            own = f", {graphs[0]} graph" if len(graphs) == 1 else ""
            return words("feature", features[0]).capitalize() + own
        return f"Difference in {_lower(title)}" if self.view.baseline else title

    def tips(self, part: pd.DataFrame, numbers: Mapping[str, Any]) -> pd.DataFrame:
        """Give each row's tooltip: its labels, these numbers, and the networks behind them."""
        tips = {
            self.design[name].title: [words(name, label) for label in part[name]]
            for name in self.roles.values()
        }
        tips |= {title: list(texts) for title, texts in numbers.items()}
        tips["Networks"] = [f"{n:,}" for n in part.n]
        tips["Redrawn"] = list(map(captions.share, part.redrawn))
        tips["No result"] = list(map(captions.share, part.no_result))
        return pd.DataFrame(tips, part.index, dtype=object)

    def lead(self, rows: pd.DataFrame) -> Lead:
        """Lead from each of these rows to one of its networks."""
        names = [*self.design.directions, "score", "time", "estimator", "rule"]
        labels = rows[rows.columns.intersection(names)]

        def view(row: int) -> View | None:
            if labels.iloc[row].isna().all():  # A heat map has cells for which no scenario is.
                return None
            at = {name: (label,) for name, label in labels.iloc[row].dropna().items()}
            return View("network", at=at)

        return view

    def mark(self, shape: str, data: Any, part: pd.DataFrame, tips: pd.DataFrame) -> Mark:
        """Make a mark whose shapes stand for the rows of `part` that have the same index."""
        rows = pd.DataFrame(data).index
        return mark(shape, data, tips.loc[rows], self.lead(part.loc[rows]))

    def points(self, part: pd.DataFrame, y: pd.Series, tips: pd.DataFrame) -> Mark:
        data = {"x": part._x, "y": y, "colour": part._colour, "marker": part._marker}
        return self.mark("points", data, part, tips)

    def lines(self, part: pd.DataFrame, y: pd.Series, joined: set[str]) -> Mark:
        """One for each colour. Where a point is missing, it breaks."""
        order = {label: n for n, label in enumerate(self.labels("x")) if label in joined}
        place = part[self.roles["x"]].map(order)
        data = {"x": part._x, "y": y, "colour": part._colour, "line": "", "place": place}
        if self.roles.get("colour") == self.roles["x"]:
            data["colour"] = FAINT
        elif self.keys:
            data["line"] = part[self.roles["colour"]]
        return mark("lines", pd.DataFrame(data).dropna(subset="place").sort_values("place"))

    def warnings(self, part: pd.DataFrame, x: Axis, y: Axis) -> list[Mark]:
        """The shares redrawn or with no result, upright, on the emptier side of their points."""
        kept: list[tuple[float, str, bool]] = []
        if self._is_thin and not self._in_legend:
            last, low, high = -1.0, *(part.get(name, part["mean"]) for name in ("q05", "q95"))
            is_gap = False
            for place, some in part.assign(_low=low, _high=high).groupby("_x"):
                text, along_x = self._shares(some), x.share(place)
                is_gap, was_gap = not some.n.any(), is_gap
                if is_gap and was_gap and len(self.labels("x")) > 12:  # Once is enough for a run.
                    continue
                if text and along_x - last > 0.02 * self.across:  # Else it would cover the last.
                    above, below = 1 - y.share(some._high.max()), y.share(some._low.min())
                    aside = (
                        0.25 * min(some._room.max(), 0.5) if "q05" in part else 0
                    )  # Of the whisker.
                    kept.append((place - aside, text, below > above))
                    last = along_x
        labels = pd.DataFrame(kept, columns=["x", "text", "is_below"]).assign(colour=_GREY)
        return [
            mark(
                "labels",
                labels[labels.is_below == is_below].assign(y=y.at(end)),
                angle=90,
                align=to,
            )
            for is_below, end, to in ((True, 0.02, "left"), (False, 0.98, "right"))
        ]

    def _shares(self, points: pd.DataFrame) -> str:
        study = self.source.study
        if "estimator" in points and not points.n.any():
            methods = {method.label: method for method in study.estimators}
            cells = zip(points.estimator, points.row, strict=True)
            if all(methods[label].objection(study.scenarios[row].settings) for label, row in cells):
                return "does not apply"
        return captions.attrition_label(points)

    @cached_property
    def _is_thin(self) -> bool:
        """Whether some points lost enough networks to say so, and the caption cannot say which."""
        shares = self.table[SHARES]
        return bool(shares.max(axis=None) >= captions.WORTH_A_LABEL and shares.nunique().max() > 1)

    @cached_property
    def _in_legend(self) -> dict[str, str]:
        """For each colour, its shares, if they are the same for all of its points."""
        name = self.roles.get("colour")
        if not (name and self._is_thin and self._has_legend):
            return {}
        colours = self.table.groupby(name)
        if colours[SHARES].nunique().max(axis=None) > 1:
            return {}
        return {label: self._shares(some) for label, some in colours}

    @property
    def _has_legend(self) -> bool:
        """The ticks of x name the colours, unless x is a score."""
        is_pair = len(PLOTS[self.view.plot].scores or ()) == 2
        return bool(self.keys) and (is_pair or self.roles["colour"] != self.roles["x"])

    def _legend(self, name: str) -> Iterator[Key]:
        for label, one in self.keys.items():
            shares = f" ({self._in_legend[label]})" if self._in_legend.get(label) else ""
            yield replace(one, label=short(words(name, label)) + shares)

    def chart(self, about: str, panels: Sequence[Panel] = (), **more: Any) -> Chart:
        code = snippets.selection(self.source, self.view) if len(self.table) else ""
        table = captions.published(self.source, self._all)
        held = list(captions.held(self.design, self.view))
        if self.is_empty:
            return Chart(table, code, [*captions.why_empty(self.source, self.table), *held])
        notes = [about, *held, *captions.attrition(self.source, self.table)]
        if "keystone_accuracy" in self.view.scores and not self.table.n.all():
            notes.append(f"An accuracy takes {FEWEST} keystones, and as many other species.")
        if (
            self.is_curve
            and self._all.n.between(1, min(_FEWEST_NETWORKS, self._all.n.max()) - 1).any()
        ):
            notes.append(
                f"Points that rest on fewer than {_FEWEST_NETWORKS} networks are not drawn."
            )
        if self._has_legend:
            name = self.roles["colour"]
            more["legend"] = list(self._legend(name))
            more["legend_title"] = self.design[name].title
        more.setdefault("columns", self.across)
        return Chart(table, code, notes, panels, **more)

    @property
    def networks(self) -> str:
        counts = self.table.n[self.table.n > 0]
        low, high = int(counts.min()), int(counts.max())
        return (
            f"{high:,} network{'s' * (high > 1)}"
            if low == high
            else f"{low:,} to {high:,} networks"
        )


def with_interval(part: pd.DataFrame, suffix: str = "") -> list[str]:
    rows = zip(*(part[name + suffix] for name in ("mean", "low", "high")), strict=True)
    return [
        "-"
        if math.isnan(mean)
        else f"{mean:.4g}" + ("" if math.isnan(low) else f" ({low:.4g} to {high:.4g})")
        for mean, low, high in rows
    ]


def _lower(title: str) -> str:
    return (
        title if title.startswith(("F1", "Matthews", "Jaccard")) else title[0].lower() + title[1:]
    )
