"""A chart as a file for a paper: HoloViews on Matplotlib, with no browser."""

import math
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import holoviews.plotting.bokeh  # The backend that is loaded first becomes the default.
import holoviews.plotting.mpl
import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sweep.plotting.chart import Axis, Chart, Panel
from sweep.plotting.elements import MATPLOTLIB_MARKERS, POINTS_A_PIXEL, grid, overlay

FORMATS = (".svg", ".png", ".pdf")
_INCHES_A_PIXEL = POINTS_A_PIXEL / 72
_STYLE: Any = {
    "text.parse_math": False,  # A label with dollars in it stays text.
    "font.size": 8,
    "svg.fonttype": "none",  # Text can be edited.
    "pdf.fonttype": 42,
    "svg.hashsalt": "sweep",  # The same figure gives the same file.
    "axes.linewidth": 0.6,
    "savefig.dpi": 300,
}


def save(chart: Chart, path: Path, title: str, caption: str) -> None:
    with matplotlib.rc_context(_STYLE):
        about = {"Title": title, "Subject" if path.suffix == ".pdf" else "Description": caption}
        undated = {"Date": None} if path.suffix.lower() == ".svg" else {}
        _figure(chart).savefig(path, metadata=about | undated, bbox_inches="tight")


def _figure(chart: Chart) -> Figure:
    columns, width, height = grid(chart)
    rows, first = math.ceil(len(chart.panels) / columns), chart.panels[0]
    across = columns * (width + 50 + _tick_room(first.y, True) + 60 * _has_bar(first))
    down = rows * (height + 65 + 0.6 * _tick_room(first.x, bool(first.x and first.x.slanted)))
    size = (across + 130 * bool(chart.legend)) * _INCHES_A_PIXEL, down * _INCHES_A_PIXEL
    figure = Figure(size, layout="constrained")
    for n, panel in enumerate(chart.panels):
        axes = figure.add_subplot(rows, columns, n + 1)
        _draw(panel, figure, axes, columns > 2)
        axes.set_box_aspect(1 if chart.shape == "square" else None)
        letter = f"{ascii_uppercase[n % 26]}   " * (len(chart.panels) > 1)
        axes.set_title("")
        axes.set_title(letter + panel.title, loc="left", fontsize=8, fontweight="bold")
    if chart.legend:
        handles = [
            Line2D([], [], color=key.colour, linewidth=1.5)
            if key.marker == "line"
            else Line2D(
                [], [], color=key.colour, marker=MATPLOTLIB_MARKERS[key.marker], linewidth=0
            )
            for key in chart.legend
        ]
        labels = [key.label for key in chart.legend]
        legend = figure.legend(handles, labels, loc="outside right upper", frameon=False)
        legend.set(title=chart.legend_title, alignment="left")
    return figure


def _tick_room(axis: Axis | None, counts: bool) -> int:
    return 7 * max(len(text) for _, text in axis.ticks) if axis and axis.ticks and counts else 0


def _has_bar(panel: Panel) -> bool:
    return any(mark.shape == "cells" for mark in panel.marks)


def _draw(panel: Panel, figure: Figure, axes: Any, is_narrow: bool) -> None:
    renderer = holoviews.plotting.mpl.MPLRenderer.instance()
    marks = overlay(panel, "matplotlib").opts(backend="matplotlib", show_legend=False)
    renderer.get_plot(marks, fig=figure, axis=axes)
    axes.set_aspect("auto")
    for text in axes.texts:
        text.set_rotation_mode("anchor")
    for image, mark in zip(axes.images, panel.marks, strict=False):
        figure.colorbar(image, label=mark.style["title"], shrink=0.8).outline.set_visible(False)
    if not (panel.x and panel.y):
        axes.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1))
        axes.set_axis_off()
        return
    for name, axis, model in (("x", panel.x, axes.xaxis), ("y", panel.y, axes.yaxis)):
        axes.set(**{f"{name}scale": "log" if axis.log else "linear", f"{name}label": axis.title})
        if axis.ticks is not None:
            slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
            model.set_ticks(*zip(*axis.ticks, strict=True), **slant if axis.slanted else {})
        else:
            model.get_major_formatter().set_useOffset(False)
            model.get_major_locator().set_params(
                nbins=4 if name == "x" and is_narrow else "auto",
                steps=[1, 2, 5, 10],
                min_n_ticks=3 + (name == "y"),
            )
        axes.set(**{f"{name}lim": axis.limits})
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
