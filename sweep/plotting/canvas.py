"""Where the explorer draws.

HoloViews takes a good part of a second to build a panel, and the browser as long to lay it out. So
a chart that has the same parts as the last only puts its numbers into them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import panel as pn
from bokeh.models.annotations.legends import ColorBar

from sweep.plotting import pointer, screen
from sweep.plotting.chart import Chart, Mark, Panel
from sweep.plotting.elements import drawn, grid, paths, single_paths
from sweep.study.figures.view import View

# For each shape: the column of a mark that each property of its glyph takes.
_STROKE = {"line_color": "colour", "line_width": "width"}
_FILL = {"fill_color": "colour", "fill_alpha": "alpha"}
_PROPERTIES = {
    "points": {"x": "x", "y": "y", "size": "size", "marker": "marker", **_FILL},
    "segments": {"x0": "x0", "y0": "y0", "x1": "x1", "y1": "y1", **_STROKE},
    "lines": {"xs": "x", "ys": "y", **_STROKE},
    "boxes": {"left": "x0", "bottom": "y0", "right": "x1", "top": "y1", **_FILL},
    "labels": {"x": "x", "y": "y", "text": "text", "text_color": "colour"},
}


class Canvas:
    def __init__(self, follow: Callable[[View], None]) -> None:
        self.pane: Any = pn.pane.Bokeh(margin=0, sizing_mode="stretch_width")
        self._follow = follow
        self._chart: Chart | None = None
        self._figures: list[Any] = []
        self._renderers: dict[tuple[int, int], Any] = {}  # By the places of a panel and a mark.

    def show(self, chart: Chart) -> None:
        last, self._chart, self.pane.visible = self._chart, chart, bool(chart.panels)
        if not chart.panels:
            self.pane.object = None
        elif last and _parts(last) == _parts(chart) and self._renderers.keys() >= _needed(chart):
            for figure, panel in zip(self._figures, chart.panels, strict=True):
                _refit(figure, panel)
            for (panel_place, place), renderer in self._renderers.items():
                _refill(renderer, chart.panels[panel_place].marks[place])
        else:
            self.pane.object = self._build(chart)

    def _build(self, chart: Chart) -> Any:
        model = screen.rendered(chart)
        self._figures = [model.select_one({"name": f"panel {n}"}) for n in range(len(chart.panels))]
        self._renderers = {}
        for n, (figure, panel) in enumerate(zip(self._figures, chart.panels, strict=True)):
            drawings = list(zip(drawn(panel).values(), figure.renderers, strict=False))
            for place, (mark, renderer) in zip(drawn(panel), drawings, strict=True):
                self._renderers[n, place] = renderer
                renderer.glyph.update(**_PROPERTIES.get(mark.shape, {}))
                _refill(renderer, mark)
            pointer.on_click(figure, drawings, self._clicked)
        return model

    def _clicked(self, renderer: Any, row: int) -> None:
        for (panel, place), own in self._renderers.items():
            if own is renderer and self._chart:
                mark = self._chart.panels[panel].marks[place]
                if mark.lead and (view := mark.lead(row)):
                    self._follow(view)
                return


def _parts(chart: Chart) -> object:
    """All that cannot change in place."""

    def of_mark(mark: Mark) -> object:
        size = mark.data.shape if mark.shape == "cells" else None
        fixed = [mark.style.get(name) for name in ("angle", "align", "palette")]
        tips = None if mark.tips is None else list(mark.tips)
        return mark.shape, size, fixed, tips, bool(mark.lead)

    panels = [([a and a.log for a in (p.x, p.y)], [*map(of_mark, p.marks)]) for p in chart.panels]
    return panels, list(chart.legend), chart.legend_title, chart.panels and grid(chart)


def _needed(chart: Chart) -> set[tuple[int, int]]:
    return {(n, place) for n, panel in enumerate(chart.panels) for place in drawn(panel)}


def _refit(figure: Any, panel: Panel) -> None:
    screen.label(figure, panel)
    for axis, shown in ((panel.x, figure.x_range), (panel.y, figure.y_range)):
        if axis and axis.limits != (shown.reset_start, shown.reset_end):
            start, end = axis.limits
            shown.update(start=start, end=end, reset_start=start, reset_end=end)
    for mark in (mark for mark in panel.marks if mark.shape == "cells"):
        bar = figure.select_one(ColorBar)
        bar.title, (bar.color_mapper.low, bar.color_mapper.high) = (
            mark.style["title"],
            mark.style["limits"],
        )


def _refill(renderer: Any, mark: Mark) -> None:
    source = renderer.data_source
    if mark.shape == "cells":
        columns = {**source.data, "image": [mark.data.to_numpy(np.float32)]}
    else:
        data = mark.data
        if mark.shape == "lines":
            data = paths(mark) if mark.tips is None else single_paths(mark)
        columns = {name: data[name].tolist() for name in _PROPERTIES[mark.shape].values()}
    source.data = columns | pointer.tip_columns(mark)
