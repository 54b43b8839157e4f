"""A chart's marks as HoloViews elements, styled for the browser (Bokeh) or for files."""

from collections.abc import Iterator
from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh
import numpy as np
import pandas as pd
from hvplot import hvPlotTabular
from hvplot.utilities import hvplot_extension

from sweep.plotting.chart import Chart, Mark, Panel

hvplot_extension.compatibility = hvplot_extension.compatibility or "bokeh"
WIDTH = 860  # Pixels for all the frames of a row. A figure file has 0.6 points to each.
POINTS_A_PIXEL = 0.6
MATPLOTLIB_MARKERS = {"circle": "o", "square": "s", "triangle": "^", "diamond": "D"}
_ENDS = ["x0", "y0", "x1", "y1"]


def grid(chart: Chart) -> tuple[int, int, int]:
    """Panels side by side, and the width and height of each one's frame."""
    count, first = len(chart.panels), chart.panels[0]
    columns = min(count, chart.columns or (2 if count == 4 else 3 if count < 10 else 4))
    has_bar = any(mark.shape == "cells" for mark in first.marks)
    room = (WIDTH - 130 * bool(chart.legend)) // columns - 60 * bool(first.y) - 70 * has_bar
    if chart.shape == "rows":
        return 1, 420, 24 + 20 * len(first.y.ticks or () if first.y else ())
    if chart.shape == "large":
        return 1, 760, 760
    if chart.shape == "square":
        return columns, min(room, 440), min(room, 440)
    labels = len(first.y.ticks or ()) if has_bar and first.y else 0
    height = 380 if count == 1 else 280 if count == columns else 220
    return columns, min(room, 700), max(height, 17 * labels)


def overlay(panel: Panel, backend: str) -> Any:
    parts = [part for mark in drawn(panel).values() for part in _DRAW[mark.shape](mark, backend)]
    return hv.Overlay(parts or [hv.Curve([], "x", "y")])


def drawn(panel: Panel) -> dict[int, Mark]:
    """The marks that have something to draw, by their places."""
    return {place: mark for place, mark in enumerate(panel.marks) if len(mark.data)}


def _styled(element: Any, backend: str, **options: dict[str, Any]) -> Any:
    return element.opts(backend=backend, show_legend=False, **options[backend])


def _points(mark: Mark, backend: str) -> Iterator[Any]:
    data = mark.data.assign(area=(mark.data["size"] * POINTS_A_PIXEL) ** 2)
    # Matplotlib takes one marker for all the points of an element.
    for _, part in [(None, data)] if backend == "bokeh" else data.groupby("marker"):
        own = {"marker": MATPLOTLIB_MARKERS[part.marker.iloc[0]], "alpha": part.alpha.iloc[0]}
        element = hvPlotTabular(part).scatter(
            "x", "y", hover_cols=[*part.columns.drop(["x", "y"])], hover=False
        )
        yield _styled(
            element.opts.clear(),
            backend,
            bokeh={"fill_color": "colour", "size": "size", "marker": "marker", "line_color": None}
            | {"fill_alpha": "alpha"},
            matplotlib={"color": "colour", "s": "area", "linewidth": 0} | own,
        )


def _segments(mark: Mark, backend: str) -> Iterator[Any]:
    yield _styled(
        hv.Segments(mark.data, _ENDS, ["colour", "width"]),
        backend,
        bokeh={"color": "colour", "line_width": "width"},
        matplotlib={"color": "colour", "linewidth": hv.dim("width") * POINTS_A_PIXEL},
    )


def paths(mark: Mark) -> pd.DataFrame:
    """A row for each colour and width, whose lines are parted by NaN. Each row costs much."""
    rows = []
    for (colour, width), same in mark.data.groupby(["colour", "width"], sort=False):
        lines = [line[["x", "y"]].to_numpy(float) for _, line in same.groupby("line", sort=False)]
        x, y = np.vstack([part for line in lines for part in (line, [[np.nan] * 2])])[:-1].T
        rows.append((x, y, colour, width))
    return pd.DataFrame(rows, columns=["x", "y", "colour", "width"])


def single_paths(mark: Mark) -> pd.DataFrame:
    """Give a row for each line, so that each can have a tooltip."""
    rows = [
        (line.x.to_numpy(float), line.y.to_numpy(float), line.colour.iloc[0], line.width.iloc[0])
        for _, line in mark.data.groupby("line", sort=False)
    ]
    return pd.DataFrame(rows, columns=["x", "y", "colour", "width"])


def _lines(mark: Mark, backend: str) -> Iterator[Any]:
    yield _styled(
        hv.Contours(paths(mark).to_dict("records"), ["x", "y"], ["colour", "width"]),
        backend,
        bokeh={"color": "colour", "line_width": "width"},
        matplotlib={"color": "colour", "linewidth": hv.dim("width") * POINTS_A_PIXEL},
    )


def _boxes(mark: Mark, backend: str) -> Iterator[Any]:
    yield _styled(
        hv.Rectangles(mark.data, _ENDS, ["colour", "alpha"]),
        backend,
        bokeh={"fill_color": "colour", "fill_alpha": "alpha", "line_alpha": 0},
        matplotlib={"facecolor": "colour", "alpha": mark.data.alpha.iloc[0], "linewidth": 0},
    )


def _labels(mark: Mark, backend: str) -> Iterator[Any]:
    angle, align = mark.style.get("angle", 0), mark.style.get("align", "center")
    yield _styled(
        hv.Labels(mark.data, ["x", "y"], ["text", "colour"]),
        backend,
        bokeh={"text_color": "colour", "angle": angle, "text_align": align}
        | {"text_font_size": "11px"},
        matplotlib={"color": "colour", "rotation": angle, "horizontalalignment": align}
        | {"size": 6.5},
    )


def _cells(mark: Mark, backend: str) -> Iterator[Any]:
    values, style = mark.data.to_numpy(np.float32), mark.style
    bounds = (-0.5, -0.5, values.shape[1] - 0.5, values.shape[0] - 0.5)
    scale = {"cmap": list(style["palette"]), "clim": style["limits"]}
    scale["clipping_colors"] = {"NaN": "#eeeeee"}
    yield _styled(
        hv.Image(values[::-1], ["x", "y"], "value", bounds=bounds),
        backend,
        bokeh=scale | {"colorbar": True, "clabel": style["title"], "tools": []},
        matplotlib=scale,
    )


_DRAW = {"points": _points, "segments": _segments, "lines": _lines}
_DRAW |= {"boxes": _boxes, "labels": _labels, "cells": _cells}
