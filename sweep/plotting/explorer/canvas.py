"""The part of the explorer that shows a chart, and turns a click on it into a view."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import holoviews as hv
import panel as pn
from bokeh.events import SelectionGeometry
from bokeh.models import TapTool

from sweep.plotting import web
from sweep.plotting.chart import Chart, Clicked, Panel
from sweep.study.figures.view import View


class Canvas:
    """A pane for charts. `follow` is called with the view that a click opens."""

    def __init__(self, follow: Callable[[View], object]) -> None:
        self.pane: Any = pn.pane.Bokeh(margin=0, sizing_mode="stretch_width")
        self._follow = follow
        self._structure: object = None
        self._panels: Sequence[Panel] = []
        self._pipes: list[Any] = []

    def show(self, chart: Chart) -> None:
        """Show a chart. If it has the same parts as the last, HoloViews only updates those.

        That takes less than half the time that the server and the browser need for new panels.
        """
        self._panels = chart.panels
        self.pane.visible = bool(chart.panels)
        if not chart.panels:
            return
        overlays = web.responsive_panels(chart)
        structure = chart.shape, chart.grid, [_structure(panel) for panel in chart.panels]
        if structure == self._structure:
            for pipe, overlay in zip(self._pipes, overlays, strict=True):
                pipe.send(overlay)
            return

        pipes = [hv.streams.Pipe(overlay) for overlay in overlays]
        model = web.bokeh_grid(
            chart, [hv.DynamicMap(lambda data: data, streams=[pipe]) for pipe in pipes]
        )
        for n, panel in enumerate(chart.panels):
            if panel.opens:
                figure = model.select_one({"name": f"panel {n}"})
                clickable = [one for one in figure.renderers if "tip0" in one.data_source.data]
                figure.add_tools(TapTool(renderers=clickable, mode="replace", visible=False))
                figure.on_event(SelectionGeometry, partial(self._on_click, n, clickable))
        self.pane.object = model
        self._pipes = pipes
        self._structure = structure

    def _on_click(self, panel: int, renderers: list[Any], _: object) -> None:
        selections = [_take_selection(renderer.data_source) for renderer in renderers]
        hits = [selection for selection in selections if selection]
        opens = self._panels[panel].opens if panel < len(self._panels) else None
        if hits and opens and (view := opens(hits[-1])):  # The top layer's, as in the tooltip.
            self._follow(view)


def _structure(panel: Panel) -> object:
    """Return what HoloViews cannot change in a panel that it has rendered."""
    axes = [(axis.log, axis.slanted, bool(axis.ticks)) for axis in (panel.x, panel.y) if axis]
    parts: list[object] = [bool(panel.opens), axes]
    for layer in panel.overlay():
        options = layer.opts.get("plot", backend="bokeh").kwargs
        tooltips = [tool.tooltips for tool in options.get("tools", [])]
        parts.append((type(layer), layer.dimensions(label=True), tooltips, options.get("clabel")))
    return parts


def _take_selection(source: Any) -> Clicked:
    """Return the columns of the top row that is selected in a data source, and deselect it."""
    rows, cells = source.selected.indices, source.selected.image_indices
    source.selected.update(indices=[], image_indices=[])
    if cells:  # To Bokeh, all the cells of an image are one row.
        images = {name: source.data[name][0] for name in ("species", "partner")}
        return {name: image[cells[0]["j"], cells[0]["i"]] for name, image in images.items()}
    return {name: column[max(rows)] for name, column in source.data.items()} if rows else {}
