"""What the plots of many networks share: facets, colours, tooltips and captions."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sweep.catalog.measures import PLOTTED
from sweep.study.view import View
from sweep.views import captions
from sweep.views.axes import along, words
from sweep.views.chart import Axis, Chart, Mark, Panel, mark
from sweep.views.colours import PALETTE, Key, key
from sweep.views.slices import chosen
from sweep.views.source import Source

_CHARACTERS_ACROSS = 110
_GREY = "#666666"


class Frame:
    """A view's table of statistics, with each point's colour."""

    def __init__(self, source: Source, view: View, table: pd.DataFrame) -> None:
        self.source, self.design, self.view, self.roles = source, source.design, view, view.placed
        self.is_empty = not table.n.any()
        # These run to the most that there could be, and a plot stops at the most that there are.
        for name in {"degree", "keystoneness"} & {*self.roles.values()} - {*self.design.columns}:
            if not self.is_empty:
                level = table[name].map(self.design[name].values.get)
                is_seen = (table.n > 0) & ((table.score != "degree_tail") | (table["mean"] > 0))
                table = table[level <= level[is_seen].max()]
        self.table, self._at = table, chosen(self.design, view)[1]
        self.keys: dict[str, Key] = {}
        if (name := self.roles.get("colour", "")) and not self.is_empty:
            self.keys = {label: key(self.design, name, label) for label in self.labels("colour")}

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
        marks = 0 if is_series else len(self.labels("x")) * max(1, len(self.keys) / 2)
        return min(facets, 1 if marks > 12 else 2 if marks > 6 or facets == 4 else 3)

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
            return words("feature", features[0]).capitalize()
        return f"Difference in {_lower(title)}" if self.view.baseline else title

    def points(self, part: pd.DataFrame, y: Any, numbers: Mapping[str, Any], **more: Any) -> Mark:
        """Points that have tooltips, and lead to their networks."""
        tips = {
            self.design[name].title: [words(name, label) for label in part[name]]
            for name in self.roles.values()
        }
        tips |= {title: list(texts) for title, texts in numbers.items()}
        tips["Networks"] = [f"{n:,}" for n in part.n]
        tips["Redrawn"] = list(map(captions.share, part.redrawn))
        tips["No result"] = list(map(captions.share, part.no_result))
        data = {"x": part._x, "y": y, "colour": part._colour, "marker": part._marker} | more
        return mark("points", data, pd.DataFrame(tips), _Leads(self.design.directions, part))

    def lines(self, part: pd.DataFrame, y: pd.Series, joined: set[str]) -> Mark:
        """One for each colour. Where a point is missing, it breaks."""
        order = {label: n for n, label in enumerate(self.labels("x")) if label in joined}
        place = part[self.roles["x"]].map(order)
        series = part[self.roles["colour"]] if self.keys else ""
        data = {"x": part._x, "y": y, "colour": part._colour, "line": series, "place": place}
        return mark("lines", pd.DataFrame(data).dropna(subset="place").sort_values("place"))

    def warnings(self, part: pd.DataFrame, places: Mapping[str, float], axis: Axis) -> list[Mark]:
        """The shares redrawn or with no result, upright, on the emptier side of their points."""
        if max(part.redrawn.max(), part.no_result.max()) < captions.WORTH_A_LABEL:
            return []
        groups = part.groupby(self.roles["x"], sort=False)
        texts = {label: captions.attrition_label(some) for label, some in groups}
        if len(texts) > 40 or (len(texts) > 8 and len({*texts.values()}) == 1):
            return []  # The caption has them.
        low, high = (math.log(end) if axis.log else end for end in axis.limits)
        ends = [
            np.exp(end) if axis.log else end
            for end in np.interp([0.02, 0.5, 0.98], [0, 1], [low, high])
        ]
        is_high = groups["mean"].mean() > ends[1]
        marks = []
        for align, end, side in (("left", ends[0], True), ("right", ends[2], False)):
            some = [label for label, text in texts.items() if text and is_high[label] == side]
            data = {"x": [places[label] for label in some], "text": [texts[n] for n in some]}
            marks.append(mark("labels", data | {"y": end, "colour": _GREY}, angle=90, align=align))
        return marks

    def chart(self, about: str, panels: Sequence[Panel] = (), **more: Any) -> Chart:
        code = captions.selection(self.source, self.view) if len(self.table) else ""
        table = captions.published(self.source, self.table)
        held = list(captions.held(self.design, self.view))
        if self.is_empty:
            return Chart(table, code, [*captions.why_empty(self.source, self.table), *held])
        notes = [about, *held, *captions.attrition(self.source, self.table)]
        if (name := self.roles.get("colour")) and name != self.roles["x"]:
            more["legend"] = [replace(k, label=words(name, k.label)) for k in self.keys.values()]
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


class _Leads(Sequence[View]):
    """For each point, the view of one of its networks. It is made only when asked for."""

    def __init__(self, directions: Sequence[str], part: pd.DataFrame) -> None:
        self._part = part[part.columns.intersection([*directions, "time", "estimator", "rule"])]

    def __len__(self) -> int:
        return len(self._part)

    def __getitem__(self, n: Any) -> Any:
        return View("network", at={name: (label,) for name, label in self._part.iloc[n].items()})


def with_interval(part: pd.DataFrame, suffix: str = "") -> list[str]:
    rows = zip(*(part[name + suffix] for name in ("mean", "low", "high")), strict=True)
    return [
        f"{mean:.4g}" + ("" if math.isnan(low) else f" ({low:.4g} to {high:.4g})")
        for mean, low, high in rows
    ]


def _lower(title: str) -> str:
    return (
        title if title.startswith(("F1", "Matthews", "Jaccard")) else title[0].lower() + title[1:]
    )
