"""The panes and buttons of one tab of the explorer, and how a figure fills them."""

import html
import io
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import panel as pn
from bokeh.models import CustomJS
from bokeh.models.widgets.markups import Div

from sweep.analysis.wording import as_csv
from sweep.plotting import pages
from sweep.plotting.figure import Figure
from sweep.study.design import Design

_RANKS = {"Worst": 0.0, "Typical": 0.5, "Best": 1.0}
_MOST_ROWS = 50
_BUSY = {"opacity": "0.35", "transition": "opacity 0.2s 0.4s"}  # Only a slow redraw shows.
_IDLE = {"opacity": "1", "transition": "none"}
# Each view adds a URL to the browser's history, and going back to one loads it.
_RELOAD_ON_BACK = "<script>window.onpopstate = () => location.reload()</script>"
_STOPPED = (
    "The connection to sweep explore is lost, so this page can no longer change. "
    "Start it again if it has stopped, and then reload the page."
)
_STOPPED_STYLE = {
    "position": "fixed",
    "inset": "0 0 auto 0",
    "z-index": "100",
    "margin": "0",
    "padding": "12px 20px",
    "background": "#882255",
    "color": "white",
    "font-size": "14px",
}
_ON_STOPPING = """
notice.setv({visible: true}, {sync: false})
for (const model of notice.document.all_models) {
  if ("disabled" in model.properties) model.setv({disabled: true}, {sync: false})
}
"""


class Page:
    """All that lies around the sidebar and the canvas.

    `go_back` is called by the Back button, and `go_to_rank` with 0, 0.5 or 1 by the buttons for
    the worst, the typical and the best network.
    """

    def __init__(
        self,
        sidebar: Any,
        canvas: Any,
        go_back: Callable[[], object],
        go_to_rank: Callable[[float], object],
    ) -> None:
        style = {"stylesheets": [str(pages.render("style.css"))], "disable_math": True}
        text = partial(pn.pane.HTML, sizing_mode="stretch_width", margin=(4, 10), **style)
        self._heading = text(css_classes=["heading"])
        self._problem = text(css_classes=["problem"])
        self._legend = text()
        self._caption = text(css_classes=["caption"])
        self._code = text(css_classes=["code"])
        self._table = text(css_classes=["table"])

        self.back = pn.widgets.Button(label="← Back", on_click=lambda _: go_back())
        self._ranks: Any = pn.Row(margin=0)
        for rank in _RANKS.values():
            self._ranks.append(pn.widgets.Button(on_click=lambda _, rank=rank: go_to_rank(rank)))
        self._download = pn.widgets.FileDownload(label="Download CSV")
        copy = pn.widgets.Button(label="Copy the xarray line")
        copy.js_on_click(
            args={"pane": self._code}, code="navigator.clipboard.writeText(pane.tags[0])"
        )
        self._buttons = pn.Row(self._download, copy, margin=0)

        figure = [pn.Row(self.back, self._ranks), self._legend, canvas, self._caption]
        parts = [self._heading, self._problem, *figure, self._buttons, self._code, self._table]
        self._main = pn.Column(*parts, sizing_mode="stretch_width", min_width=400, max_width=1300)
        history = pn.pane.HTML(_RELOAD_ON_BACK, margin=0)
        body = pn.Row(sidebar, self._main, history, sizing_mode="stretch_width")
        self.layout = pn.Column(_notice_of_stopping(), body, sizing_mode="stretch_width", margin=10)

    def show(self, figure: Figure, design: Design, store_name: str, ranked_by: str) -> None:
        """Fill in all that goes with a figure. `ranked_by` is the score that ranks its networks."""
        chart = figure.chart
        study = design.study.title or store_name
        self._heading.object = _element("p", study, "aside") + _element("h2", figure.title)
        self._legend.object = str(pages.legend(chart))
        caption = figure.caption
        if any(panel.opens for panel in chart.panels):
            caption += " Click on what is drawn to look closer."
        self._caption.object = _element("p", caption, "aside" if chart.panels else "message")
        self._code.param.update(object=_element("pre", chart.code), tags=[chart.code])
        self._table.object = str(pages.table(_brief_table(figure, design), _MOST_ROWS))
        self._download.callback = lambda: io.StringIO(as_csv(chart.table))
        self._download.filename = f"{store_name}-{figure.view.plot}.csv"
        self._buttons.visible = self._code.visible = self._table.visible = bool(chart.panels)
        self._ranks.visible = figure.view.holds("network")
        score = ranked_by.upper() if ranked_by in ("f1", "mcc", "auprc") else ranked_by
        for button, word in zip(self._ranks, _RANKS, strict=True):
            button.label = f"{word} network by {score}"

    def say(self, problem: str) -> None:
        """Show a problem above the figure, or with "" take it away."""
        self._problem.object = _element("p", problem, "message") if problem else ""

    def set_busy(self, is_busy: bool) -> None:
        """Fade the figure while the next is being drawn."""
        self._main.styles = _BUSY if is_busy else _IDLE


def _brief_table(figure: Figure, design: Design) -> pd.DataFrame:
    """Return a figure's table without the labels that the caption gives, or that others imply."""
    view, table = figure.view, figure.table
    implied = {*design.settings, *view.at, "scenario", "score", "se", "q05", "q95"}
    implied -= {*view.placed.values(), "claim", "species", "partner", "host"}
    if len(view.scores) > 1:
        implied.discard("score")
    if "not_run" in table and not table.not_run.any():
        implied.add("not_run")
    return table.drop(columns=list(implied), errors="ignore")


def _notice_of_stopping() -> Any:
    """Return a notice that the browser itself shows, since by then the server can do nothing."""
    notice = Div(text=_STOPPED, render_as_text=True, visible=False, styles=dict(_STOPPED_STYLE))
    if document := pn.state.curdoc:
        document.js_on_event(
            "connection_lost", CustomJS(args={"notice": notice}, code=_ON_STOPPING)
        )
    return pn.pane.Bokeh(notice, margin=0)


def _element(tag: str, text: str, css_class: str = "") -> str:
    return f'<{tag} class="{css_class}">{html.escape(text)}</{tag}>'
