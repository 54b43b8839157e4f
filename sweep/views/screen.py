"""A chart for the browser: HoloViews on Bokeh."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import holoviews as hv
from bokeh.models import ColumnDataSource, HoverTool, Scatter, TapTool
from bokeh.models.annotations.legends import ColorBar, Legend, LegendItem

from sweep.study.view import View
from sweep.views.axes import short
from sweep.views.chart import Axis, Chart, Panel
from sweep.views.elements import drawn, grid, overlay

_NO_AXIS = Axis("", (-1.1, 1.1))


def inert(text: str) -> str:
    """Bokeh typesets what lies between $$, or \\( and \\). An unseen character parts those."""
    return re.sub(r"([$\\])", "\\1\u2060", text)


def layout(chart: Chart) -> Any:
    return arranged(chart, [framed(chart, n) for n in range(len(chart.panels))])


def arranged(chart: Chart, panels: list[Any]) -> Any:
    options = {"shared_axes": False, "toolbar": "above", "title": ""}
    return hv.Layout(panels).cols(grid(chart)[0]).opts(backend="bokeh", **options)


def framed(chart: Chart, n: int, on_click: Callable[[int, int, int], None] | None = None) -> Any:
    """A panel with its axes. `on_click` gets the places of a panel, its mark and its point."""
    panel, (_, width, height) = chart.panels[n], grid(chart)
    options: dict[str, Any] = {"frame_width": width, "frame_height": height, "show_legend": False}
    for name, axis in (("x", panel.x), ("y", panel.y)):
        limits = (axis or _NO_AXIS).limits
        options[f"{name}lim"], options[f"invert_{name}axis"] = (
            (min(limits), max(limits)),
            limits[0] > limits[1],
        )
        options |= {f"log{name}": axis.log} if axis else {f"{name}axis": None}
    hook = partial(_finish, chart, n, on_click)
    tools = {"default_tools": ["box_zoom", "pan", "reset", "save"], "active_tools": ["box_zoom"]}
    return overlay(panel, "bokeh").opts(
        backend="bokeh", framewise=True, title="", hooks=[hook], **options, **tools
    )


def skeleton(chart: Chart) -> object:
    """Two charts with the same one differ only in their numbers, which can change in place."""

    def bones(panel: Panel) -> object:
        axes = [(a.title, a.ticks, a.log, a.slanted) for a in (panel.x, panel.y) if a]
        marks = [(m.shape, m.style, [] if m.tips is None else [*m.tips]) for m in drawn(panel)]
        return axes, marks

    return list(map(bones, chart.panels)), chart.legend, chart.legend_title, grid(chart)


def _finish(
    chart: Chart, n: int, on_click: Callable[[int, int, int], None] | None, plot: Any, _: Any
) -> None:
    """What HoloViews has no option for, or would take for a template. It runs on each update."""
    figure, panel = plot.state, chart.panels[n]
    figure.title.update(text=inert(panel.title), text_font_size="13px", text_font_style="bold")
    for axis, model in ((panel.x, figure.xaxis[0]), (panel.y, figure.yaxis[0])):
        if axis:
            _style_axis(axis, model)
    if figure.name:
        return
    figure.update(name=f"panel {n}", outline_line_color=None, min_border_left=10)
    figure.toolbar.logo = None
    figure.tools = [tool for tool in figure.tools if not isinstance(tool, HoverTool)]
    for bar in figure.select(ColorBar):
        bar.update(width=12, bar_line_color=None, title_text_font_style="normal", padding=4)
    for place, (mark, renderer) in enumerate(zip(drawn(panel), figure.renderers, strict=False)):
        renderer.update(name=mark.shape, nonselection_glyph=None, selection_glyph=None)
        if mark.tips is not None:
            rows = [(title, f"@tip{column}") for column, title in enumerate(mark.tips)]
            hover = HoverTool(tooltips=rows, renderers=[renderer], visible=False, limit=3)
            figure.add_tools(hover)
        if on_click and mark.leads:
            figure.add_tools(TapTool(renderers=[renderer], visible=False, mode="replace"))
            renderer.data_source.selected.on_change("indices", _clicked(on_click, n, place))
    if chart.legend and n == grid(chart)[0] - 1:
        _add_legend(chart, figure)


def _clicked(on_click: Callable[[int, int, int], None], panel: int, mark: int) -> Any:
    def clicked(attr: str, old: list[int], new: list[int]) -> None:
        if new:
            on_click(panel, mark, new[0])

    return clicked


def _style_axis(axis: Axis, model: Any) -> None:
    model.update(axis_label=inert(axis.title), axis_label_text_font_style="normal")
    model.update(major_label_text_font_size="12px", minor_tick_line_color=None)
    model.major_label_orientation = math.radians(40) if axis.slanted else "horizontal"
    if axis.ticks is not None:
        # Bokeh finds a tick's label by its place, and needs whole numbers to be integers.
        labels = {int(x) if x.is_integer() else x: inert(text) for x, text in axis.ticks}
        if model.major_label_overrides != labels:
            model.update(ticker=list(labels), major_label_overrides=labels)


def _add_legend(chart: Chart, figure: Any) -> None:
    keys = chart.legend
    data = {"x": [math.nan] * len(keys), "colour": [key.colour for key in keys]}
    data["marker"] = [key.marker.replace("line", "dash") for key in keys]
    glyph = Scatter(x="x", y="x", marker="marker", size=10, line_width=2.5)
    glyph.update(fill_color="colour", line_color="colour")
    renderer = figure.add_glyph(ColumnDataSource(data), glyph)
    items = [
        LegendItem(label={"value": short(key.label)}, renderers=[renderer], index=place)
        for place, key in enumerate(keys)
    ]
    legend = Legend(items=items, title=chart.legend_title or None, location="top_left")
    legend.update(border_line_color=None, title_text_font_style="normal", spacing=0, margin=0)
    legend.update(label_text_font_size="12px", nrows=min(len(keys), grid(chart)[2] // 22))
    figure.add_layout(legend, "right")


def lead(chart: Chart, panel: int, mark: int, point: int) -> View | None:
    leads = drawn(chart.panels[panel])[mark].leads
    return leads[point] if point < len(leads) else None
