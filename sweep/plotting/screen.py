"""A chart for the browser: HoloViews on Bokeh."""

import math
import re
from functools import partial
from typing import Any

import holoviews as hv
from bokeh.layouts import gridplot
from bokeh.models import BasicTicker, ColumnDataSource, GridPlot, Plot, Range1d, Row, Scatter
from bokeh.models.annotations.legends import ColorBar, Legend, LegendItem

from sweep.plotting import pointer
from sweep.plotting.chart import Axis, Chart, Panel
from sweep.plotting.elements import drawn, grid, overlay, single_paths

_NO_AXIS = Axis("", (-1.1, 1.1))
_KEY_HEIGHT = 22  # Pixels for each entry of a legend.
_NARROWEST = 130  # Pixels across a panel. A window with less room than that scrolls.


def inert(text: str) -> str:
    """Bokeh typesets what lies between $$, or \\( and \\). An unseen character parts those."""
    return re.sub(r"([$\\])", "\\1\u2060", text)


def layout(chart: Chart) -> Any:
    """Give the chart as a HoloViews Layout of a fixed size, with its legend in the first row."""
    columns, width, height = grid(chart)
    panels = []
    for n in range(len(chart.panels)):
        hooks: list[Any] = [partial(_finish, chart, n)]
        if chart.legend and n == columns - 1:
            hooks.append(lambda plot, _: _add_legend(chart, plot.state, height // _KEY_HEIGHT))
        panels.append(_framed(chart.panels[n], frame_width=width, frame_height=height, hooks=hooks))
    options = {"shared_axes": False, "toolbar": "above", "title": ""}
    return hv.Layout(panels).cols(columns).opts(backend="bokeh", **options)


def rendered(chart: Chart) -> Any:
    """Give the Bokeh model, whose panels share whatever width of the page the legend leaves.

    Each panel's figure is named "panel N", and each renderer by its shape.
    """
    columns, _, height = grid(chart)
    figures = []
    for n, panel in enumerate(chart.panels):
        hooks = [partial(_finish, chart, n)]
        figure = hv.render(
            _framed(panel, responsive=True, frame_height=height, hooks=hooks), backend="bokeh"
        )
        if chart.shape in ("square", "large"):
            figure.update(frame_height=None, aspect_ratio=_aspect(panel), height_policy="fit")
            figure.update(sizing_mode="scale_width")
        figures.append(figure)
    panels = gridplot(figures, ncols=columns, toolbar_options={"logo": None})
    panels.update(sizing_mode="stretch_width", cols="minmax(0, 1fr)")
    panels.update(min_width=_NARROWEST * columns, max_width=columns * widest(chart))
    parts: list[Any] = [panels, _legend_alone(chart)] if chart.legend else [panels]
    return Row(children=parts, sizing_mode="stretch_width")


def widest(chart: Chart) -> int:
    """Give the most pixels across that a panel grows to, with its axes and colour bar."""
    _, width, _ = grid(chart)
    if chart.shape in ("square", "large"):
        return round((width + 60) * _aspect(chart.panels[0]))
    return round(1.4 * width) + (400 if chart.shape == "rows" else 100)


def _aspect(panel: Panel) -> float:
    """Give a whole panel's width over its height, when its frame is about square."""
    if any(mark.shape == "cells" for mark in panel.marks):
        return 1.15
    return 1.0 if panel.x or not panel.title else 0.93


def _framed(panel: Panel, **options: Any) -> Any:
    options |= {"show_legend": False, "fontsize": {"title": "10pt"}}
    for name, axis in (("x", panel.x), ("y", panel.y)):
        start, end = map(float, (axis or _NO_AXIS).limits)
        options[f"{name}lim"], options[f"invert_{name}axis"] = (*sorted((start, end)),), start > end
        options |= {f"log{name}": axis.log} if axis else {f"{name}axis": None}
    options |= {"default_tools": ["box_zoom", "pan", "reset", "save"], "active_tools": ["box_zoom"]}
    return overlay(panel, "bokeh").opts(backend="bokeh", title="", **options)


def _finish(chart: Chart, n: int, plot: Any, _: Any) -> None:
    """What HoloViews has no option for, or would take for a template."""
    figure, panel = plot.state, chart.panels[n]
    figure.update(name=f"panel {n}", outline_line_color=None, min_border_left=10)
    figure.update(output_backend="canvas")
    figure.title.text_font_style = "bold"
    label(figure, panel)
    for bar in (part for part in figure.right if isinstance(part, ColorBar)):
        bar.update(width=12, bar_line_color=None, title_text_font_style="normal", padding=4)
    drawings = list(zip(drawn(panel).values(), figure.renderers, strict=False))
    for mark, renderer in drawings:
        renderer.update(name=mark.shape, nonselection_glyph=None, selection_glyph=None)
        renderer.update(muted_glyph=None, hover_glyph=None)
        if mark.shape == "lines" and mark.tips is not None:
            # HoloViews was given them joined, since it is slow with many lines.
            renderer.data_source.data = single_paths(mark).to_dict("list")
            renderer.glyph.update(xs="x", ys="y", line_color="colour", line_width="width")
    pointer.add_tooltips(figure, drawings)


def label(figure: Any, panel: Panel) -> None:
    figure.title.text = inert(panel.title)
    for axis, model in ((panel.x, figure.below[0]), (panel.y, figure.left[0])):
        if axis:
            _style_axis(axis, model)


def _style_axis(axis: Axis, model: Any) -> None:
    model.update(axis_label=inert(axis.title), axis_label_text_font_style="normal")
    model.update(major_label_text_font_size="12px", minor_tick_line_color=None)
    model.major_label_orientation = math.radians(40) if axis.slanted else "horizontal"
    if axis.ticks is not None:
        # Bokeh finds a tick's label by its place, and needs whole numbers to be integers.
        labels = {int(x) if x.is_integer() else x: inert(text) for x, text in axis.ticks}
        if model.major_label_overrides != labels:
            model.update(ticker=list(labels), major_label_overrides=labels)
    elif model.major_label_overrides:
        model.update(ticker=BasicTicker(), major_label_overrides={})


def _legend_alone(chart: Chart) -> Any:
    """Give an empty plot that is as wide as the legend, so that no panel need make room for it."""
    plot = Plot(name="legend", frame_width=1, frame_height=_KEY_HEIGHT * (len(chart.legend) + 2))
    plot.update(x_range=Range1d(), y_range=Range1d(), outline_line_color=None, min_border_top=50)
    plot.update(width=None, height=None, toolbar_location=None)
    _add_legend(chart, plot, len(chart.legend))
    # With a bare plot beside it, Bokeh would never lay out a grid that is deep in a page.
    return GridPlot(children=[(plot, 0, 0)], toolbar_location=None, width_policy="min")


def _add_legend(chart: Chart, figure: Any, most_rows: int) -> None:
    keys = chart.legend
    data = {"x": [math.nan] * len(keys), "colour": [key.colour for key in keys]}
    data["marker"] = [key.marker.replace("line", "dash") for key in keys]
    glyph = Scatter(x="x", y="x", marker="marker", size=10, line_width=2.5)
    glyph.update(fill_color="colour", line_color="colour")
    renderer = figure.add_glyph(ColumnDataSource(data), glyph)
    items = [
        LegendItem(label={"value": key.label}, renderers=[renderer], index=place)
        for place, key in enumerate(keys)
    ]
    legend = Legend(items=items, title=chart.legend_title or None, location="top_left")
    legend.update(border_line_color=None, title_text_font_style="normal", spacing=0, margin=0)
    legend.update(label_text_font_size="12px", nrows=min(len(keys), most_rows))
    figure.add_layout(legend, "right")
