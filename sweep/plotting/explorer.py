"""One browser tab of `sweep explore`."""

import html
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import parse_qs

import pandas as pd
import panel as pn
from bokeh.models import CustomJS
from bokeh.models.widgets.markups import Div

from sweep.analysis.wording import as_csv
from sweep.catalog.plots import PLOTS
from sweep.catalog.values import Invalid, suggest
from sweep.catalog.variables import SCORES
from sweep.errors import SweepError
from sweep.plotting import markup, steps
from sweep.plotting.canvas import Canvas
from sweep.plotting.controls import Control, Sidebar, controls
from sweep.plotting.defaults import fit
from sweep.plotting.figure import Figure, explain, first
from sweep.plotting.slices import typical_network
from sweep.plotting.source import Source
from sweep.study.design import Design
from sweep.study.figures.view import View

_OWN_VIEW = "(your own)"
_BUSY = {"opacity": "0.35", "transition": "opacity 0.2s 0.4s"}  # Only a slow redraw shows.
_IDLE = {"opacity": "1", "transition": "none"}
_RANKS = {"Worst": 0.0, "Typical": 0.5, "Best": 1.0}
# Besides the view, these say what the networks are ranked by. The URL keeps them as `ranked.NAME`.
_RANKED_BY = ("score", "time", "estimator", "rule")
_UNREAD = -1  # In place of the version of a store that the page is not up to date with.
_STOPPED = (
    "The connection to sweep explore is lost, so this page can no longer change. "
    "Start it again if it has stopped, and then reload the page."
)
_ON_STOPPING = """
notice.setv({visible: true}, {sync: false})
for (const model of notice.document.all_models) {
  if ("disabled" in model.properties) model.setv({disabled: true}, {sync: false})
}
"""


class Explorer:
    def __init__(self, sources: Mapping[str, Source], query: str) -> None:
        self._sources = sources
        self._sidebar, self._canvas = Sidebar(self._go), Canvas(self._follow)
        self.page = self._lay_out()
        self._open(next(iter(sources)))
        if not self._go(partial(self._asked, query)):
            problem = self._problem.object
            self._go(lambda: first(self._source))
            self._problem.object = problem

    def _open(self, name: str) -> View:
        """Turn to this store, and forget all that was of another."""
        self._name, self._version = name, _UNREAD
        with suppress(SweepError, OSError):  # Drawing will say why.
            self._source.refresh()
        # Tabs share a source, which any of them may refresh. The selectors need the design and
        # the declared figures that go with the figure in this tab.
        self._design, self._declared = self._source.design, self._source.figures()
        self._earlier: steps.Held = {}  # The last label of each dimension held.
        self._trail: list[tuple[View, steps.Held]] = []  # Where clicks led here from.
        self._figure = Figure.empty(first(self._source), "Nothing is drawn.")
        return self._figure.view

    @property
    def _source(self) -> Source:
        return self._sources[self._name]

    @property
    def _ranked_by(self) -> str:
        """The last score that was looked at, if it has one value for each network."""
        return next((score for score in self._earlier.get("score", ()) if score in SCORES), "f1")

    def _lay_out(self) -> Any:
        style = {"stylesheets": [str(markup.render("style.css"))], "disable_math": True}
        text = partial(pn.pane.HTML, sizing_mode="stretch_width", margin=(4, 10), **style)
        self._heading, self._problem, self._caption, self._code, self._table = (
            text(css_classes=[name]) for name in ("heading", "problem", "caption", "code", "table")
        )
        self._back = pn.widgets.Button(label="← Back", on_click=self._go_back)
        self._ranks: Any = pn.Row(margin=0)
        for word, place in _RANKS.items():
            self._ranks.append(pn.widgets.Button(on_click=partial(self._rank, place), label=word))
        self._download = pn.widgets.FileDownload(callback=self._csv, label="Download CSV")
        copy = pn.widgets.Button(label="Copy the xarray line")
        copying = "navigator.clipboard.writeText(pane.tags[0])"
        copy.js_on_click(args={"pane": self._code}, code=copying)
        self._buttons = pn.Row(self._download, copy, margin=0)
        figure = [pn.Row(self._back, self._ranks), self._canvas.pane, self._caption]
        parts = [self._heading, self._problem, *figure, self._buttons, self._code, self._table]
        self._main = pn.Column(*parts, sizing_mode="stretch_width", min_width=400, max_width=1300)
        self._main.styles = _IDLE
        # Each view adds a URL to the history, and going back to one loads it.
        history = pn.pane.HTML(
            "<script>window.onpopstate = () => location.reload()</script>", margin=0
        )
        body = pn.Row(self._sidebar.column, self._main, history, sizing_mode="stretch_width")
        return pn.Column(_notice_of_stopping(), body, sizing_mode="stretch_width", margin=10)

    def _asked(self, query: str) -> View:
        given = parse_qs(query)
        name = given.pop("store", [self._name])[-1]
        if name not in self._sources:
            raise Invalid(f"No store called {name} is open", suggest(name, self._sources))
        self._open(name)
        if not given:
            return self._figure.view
        ranking = {n: (given[f"ranked.{n}"][-1],) for n in _RANKED_BY if f"ranked.{n}" in given}
        self._earlier = _known(self._design, ranking)
        return _titled(fit(self._design, View.from_query(query)), self._declared)

    def _go(self, step: Callable[[], View]) -> bool:
        """Show the view that this gives, or say why not and stay."""
        design, earlier, trail = self._design, self._earlier, self._trail
        try:
            view = step()  # It may open another store.
            if _is_slow(self._figure.view, view):
                self._main.styles = _BUSY
            self._draw(view)
        except Exception as error:  # Whatever went wrong, the tab must go on working.
            if design is self._design:
                self._earlier, self._trail = earlier, trail
            if self._figure.chart.panels:
                self._sidebar.show(list(self._controls()))
            else:  # It may be of another store than the page still shows.
                self._show(self._figure)
            self._say(f"That cannot be shown: {explain(error)}")
            return False
        finally:
            self._main.styles = _IDLE
        return True

    def _draw(self, view: View) -> None:
        """Show a view of the store as it is now, which may not be the one that it was made for."""
        self._version = _UNREAD
        source = self._source
        source.refresh()
        self._version, notice = source.version, ""
        if source.design is self._design:
            figure = Figure.of(source, view)
        else:
            declared = source.figures()
            if not _fits(source.design, view):
                view = first(source)
                notice = "The store has changed, and no longer has that view. This is its first."
            figure = Figure.of(source, _titled(fit(source.design, view), declared))
            self._design, self._declared = source.design, declared
            self._earlier = _known(self._design, self._earlier)
            self._trail = [
                (old, _known(self._design, held))
                for old, held in self._trail
                if _fits(self._design, old)
            ]
        with pn.io.hold():
            self._show(figure)
            self._say(notice)

    def _say(self, problem: str) -> None:
        self._problem.object = _element("p", problem, "message") if problem else ""

    def _show(self, figure: Figure) -> None:
        view, chart = figure.view, figure.chart
        self._canvas.show(chart)
        self._figure, placed = figure, view.placed.values()
        held = {name: some for name, some in view.at.items() if name not in placed}
        self._earlier = {**self._earlier, **held}
        self._sidebar.show(list(self._controls()))
        study = self._design.study.title or self._name
        self._heading.object = _element("p", study, "aside") + _element("h2", figure.title)
        leads = any(mark.lead for panel in chart.panels for mark in panel.marks)
        hint = " Click on what is drawn to look closer." if leads else ""
        self._caption.object = _element(
            "p", figure.caption + hint, "aside" if chart.panels else "message"
        )
        self._code.param.update(object=_element("pre", chart.code), tags=[chart.code])
        self._table.object = str(markup.table(self._brief(chart.table), 50))
        self._buttons.visible = self._code.visible = self._table.visible = bool(chart.panels)
        self._download.filename = f"{self._name}-{view.plot}.csv"
        self._back.visible = bool(self._trail)
        self._ranks.visible = "network" in view.at and "network" not in placed
        for button, word in zip(self._ranks, _RANKS, strict=True):
            button.label = f"{word} network by {_word(self._ranked_by)}"
        if location := pn.state.location:
            more = {"store": self._name}
            for name in _RANKED_BY:
                if self._ranks.visible and name in self._earlier and name not in view.at:
                    more[f"ranked.{name}"] = self._earlier[name][0]
            location.search = f"?{view.query(**more)}"

    def _brief(self, table: pd.DataFrame) -> pd.DataFrame:
        """Without the labels that the caption gives, or that others imply."""
        design, placed = self._design, self._figure.view.placed.values()
        implied = {*design.settings, *self._figure.view.at, "score", "se", "q05", "q95"} - {*placed}
        implied |= set() if "scenario" in placed else {"scenario"}
        implied -= {"claim", "species", "partner", "host"}
        implied -= {"score"} if len(self._figure.view.scores) > 1 else set()
        implied |= set() if table.get("not_run", pd.Series()).any() else {"not_run"}
        return table.drop(columns=[*implied], errors="ignore")

    def _controls(self) -> Iterator[Control]:
        view, declared = self._figure.view, self._declared
        if len(self._sources) > 1:
            yield Control("Store", self._name, {name: name for name in self._sources}, self._open)
        if declared:
            own = next((name for name in declared if _same(declared[name], view)), _OWN_VIEW)
            options = {f"{v.title} ({n})" if v.title else n: n for n, v in declared.items()}
            options[_OWN_VIEW] = _OWN_VIEW
            yield Control("Figure", own, options, lambda name: declared.get(name, view))
        yield from controls(self._design, view, self._earlier)

    def _follow(self, lead: View) -> None:
        """From a point to one of its networks, or from there to a pair or a host."""

        def step() -> View:
            self._trail = [*self._trail, (self._figure.view, self._earlier)]
            view = steps.carried(self._design, lead, self._earlier)
            if "network" in view.at and "network" not in lead.at:
                self._earlier = {**self._earlier, "score": lead.at["score"]}
                view = self._ranked(view, _RANKS["Typical"])
            return view

        self._go(step)

    def _ranked(self, view: View, place: float) -> View:
        self._source.refresh()
        if self._source.design is not self._design:  # Its labels may mean nothing to the store.
            return view
        at = {**self._earlier, **{n: some[:1] for n, some in view.at.items()}}
        point = steps.carried(self._design, View("network", at=at), {})
        network = typical_network(self._source, point, self._ranked_by, place)
        return replace(view, at={**view.at, "network": (str(network),)}, title="")

    def _rank(self, place: float, _: object) -> None:
        self._go(lambda: self._ranked(self._figure.view, place))

    def _go_back(self, _: object) -> None:
        def step() -> View:
            if not self._trail:
                return self._figure.view
            *self._trail, (view, self._earlier) = self._trail
            return view

        self._go(step)

    def _csv(self) -> io.StringIO:
        return io.StringIO(as_csv(self._figure.table))

    def watch(self) -> None:
        """Draw again if a run has written since. One network stays as it is once it is there."""
        try:
            self._source.refresh()
        except (SweepError, OSError) as error:  # It is out of reach, or being replaced.
            self._version = _UNREAD
            self._say(f"This page is out of date, until the store can be read again. {error}")
            return
        is_final = "network" in PLOTS[self._figure.view.plot].dims and self._figure.chart.panels
        is_behind = self._version != self._source.version
        is_replaced = self._version == _UNREAD or self._source.design is not self._design
        if is_behind and (is_replaced or not is_final):
            self._go(lambda: self._figure.view)


def _notice_of_stopping() -> Any:
    """Give a notice that the browser itself shows, since by then the server can do nothing."""
    notice = Div(text=_STOPPED, render_as_text=True, visible=False, css_classes=["stopped"])
    notice.styles = {"position": "fixed", "inset": "0 0 auto 0", "z-index": "100", "margin": "0"}
    notice.styles |= {"padding": "12px 20px", "background": "#882255", "color": "white"}
    notice.styles |= {"font-size": "14px"}
    if document := pn.state.curdoc:
        document.js_on_event(
            "connection_lost", CustomJS(args={"notice": notice}, code=_ON_STOPPING)
        )
    return pn.pane.Bokeh(notice, margin=0)


def _fits(design: Design, view: View) -> bool:
    try:
        fit(design, view)
    except Invalid:
        return False
    return True


def _known(design: Design, held: steps.Held) -> steps.Held:
    """Leave out the labels that this design does not have."""
    return {
        name: some
        for name, some in held.items()
        if name in design.dimensions and all(label in design[name].values for label in some)
    }


def _titled(view: View, declared: Mapping[str, View]) -> View:
    """Give a view the title of the declared figure that it is, or else none."""
    return next((own for own in declared.values() if _same(own, view)), replace(view, title=""))


def _is_slow(old: View, new: View) -> bool:
    """Saying that the page is busy takes time itself, which a mere change of slice is spared."""
    return (old.plot, old.roles) != (new.plot, new.roles) or "network" in new.at


def _same(one: View, other: View) -> bool:
    return replace(one, title="") == replace(other, title="")


def _word(score: str) -> str:
    return score.upper() if score in ("f1", "mcc", "auprc") else score


def _element(tag: str, text: str, kind: str = "") -> str:
    return f'<{tag} class="{kind}">{html.escape(text)}</{tag}>'
