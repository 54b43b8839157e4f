"""Where the explorer draws. A chart that differs only in its numbers changes in place."""

from collections.abc import Callable
from functools import partial
from typing import Any

import holoviews as hv
import panel as pn

from sweep.study.view import View
from sweep.views import screen
from sweep.views.chart import Chart


class Canvas:
    def __init__(self, follow: Callable[[View], None]) -> None:
        self.pane: Any = pn.pane.HoloViews(backend="bokeh", linked_axes=False, margin=0)
        self._follow, self._changed = follow, hv.streams.Counter()
        self._chart: Chart | None = None
        self._skeleton: object = None

    def show(self, chart: Chart) -> None:
        self._chart, self.pane.visible = chart, bool(chart.panels)
        if not chart.panels:
            self._skeleton = self.pane.object = None
        elif (skeleton := screen.skeleton(chart)) == self._skeleton:
            self._changed.event()
        else:
            self._skeleton, self._changed = skeleton, hv.streams.Counter()
            panels = (partial(self._panel, n) for n in range(len(chart.panels)))
            live = [hv.DynamicMap(panel, streams=[self._changed]) for panel in panels]
            self.pane.object = screen.arranged(chart, live)

    def _panel(self, n: int, counter: int) -> Any:
        assert self._chart
        return screen.framed(self._chart, n, self._clicked)

    def _clicked(self, panel: int, mark: int, point: int) -> None:
        if self._chart and (view := screen.lead(self._chart, panel, mark, point)):
            self._follow(view)
