"""What a plot function returns: hvPlot's panels, with their table, caption and legend."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import holoviews as hv
import pandas as pd

from sweep.plotting.axes import Axis
from sweep.plotting.colours import LegendEntry
from sweep.plotting.source import Source
from sweep.study.figures.view import View

# The columns of the one point, bar, edge or cell that was clicked.
Clicked = Mapping[str, Any]
# "large" is one big square, and "rows" is as high as the labels on its y axis need.
Shape = Literal["wide", "square", "large", "rows"]

_ROW_PIXELS = 860


@dataclass(frozen=True)
class Panel:
    """One pair of axes, and what is drawn on them."""

    layers: Sequence[Any]  # HoloViews elements, from the bottom up.
    x: Axis | None = None  # A graph has no axes, and lies within ±1.1.
    y: Axis | None = None
    title: str = ""
    opens: Callable[[Clicked], View | None] | None = None  # The view that a click opens.

    @property
    def has_colour_bar(self) -> bool:
        """Whether it is a heat map or a matrix, whose colours stand for numbers."""
        return any(isinstance(layer, hv.HeatMap | hv.Image) for layer in self.layers)

    def overlay(self) -> Any:
        """Return the layers that have something to draw, as one HoloViews Overlay."""
        return hv.Overlay([layer for layer in self.layers if len(layer)] or [hv.Curve([])])

    def axis_options(self, escape: Callable[[str], str] = str) -> dict[str, Any]:
        """Return the HoloViews options of both axes, with their text passed through `escape`."""
        options: dict[str, Any] = {}
        for name, axis in (("x", self.x), ("y", self.y)):
            if axis is None:
                options |= {f"{name}axis": None, f"{name}lim": (-1.1, 1.1)}
                continue
            start, end = axis.limits
            options |= {
                f"{name}label": escape(axis.title),
                f"{name}lim": (min(start, end), max(start, end)),
                f"invert_{name}axis": bool(start > end),
                f"log{name}": axis.log,
                f"{name}rotation": 40 if axis.slanted else 0,
            }
            if axis.ticks:
                options[f"{name}ticks"] = [(at, escape(text)) for at, text in axis.ticks.items()]
        return options


class Grid(NamedTuple):
    """How a chart's panels are arranged, and the size of each one's frame in pixels."""

    rows: int
    columns: int
    width: int
    height: int


@dataclass(frozen=True)
class Chart:
    """The panels of a figure, and all that goes with them."""

    table: pd.DataFrame  # The numbers shown.
    notes: Sequence[str]  # The sentences of the caption.
    panels: Sequence[Panel] = ()  # If there are none, the notes say why.
    legend: Sequence[LegendEntry] = ()
    legend_title: str = ""
    shape: Shape = "wide"
    columns: int = 0  # Panels side by side. 0 leaves that to `grid`.
    code: str = ""  # A line of Python that selects what the table comes from.

    @property
    def grid(self) -> Grid:
        """The arrangement of the panels, of which there must be some."""
        count = len(self.panels)
        first = self.panels[0]
        y_labels = len(first.y.ticks) if first.y else 0
        if self.shape == "rows":
            return Grid(1, 1, 420, 24 + 20 * y_labels)
        if self.shape == "large":
            return Grid(1, 1, 760, 760)

        columns = min(count, self.columns or math.ceil(math.sqrt(count)), 4)
        rows = math.ceil(count / columns)
        width = _ROW_PIXELS // columns - (130 if first.has_colour_bar else 60)
        if self.shape == "square":
            return Grid(rows, columns, min(width, 440), min(width, 440))
        height = 380 if count == 1 else max(220, 280 // rows)
        if first.has_colour_bar:
            height = max(height, 17 * y_labels)
        return Grid(rows, columns, min(width, 700), height)


PlotFunction = Callable[[Source, View], Chart]
