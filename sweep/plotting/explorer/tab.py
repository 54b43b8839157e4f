"""One browser tab of `sweep explore`: which store and view it shows, and how it got there."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from urllib.parse import parse_qs

import panel as pn

from sweep.catalog.plots import PLOTS
from sweep.catalog.values import Invalid, suggest
from sweep.catalog.variables import SCORES
from sweep.errors import SweepError
from sweep.plotting.explorer import steps
from sweep.plotting.explorer.canvas import Canvas
from sweep.plotting.explorer.controls import Control, Sidebar, controls
from sweep.plotting.explorer.page import Page
from sweep.plotting.figure import Figure, explain
from sweep.plotting.slices import ranked_network
from sweep.plotting.source import Source
from sweep.study.design import Design
from sweep.study.figures.fitting import COMMON_DIMENSIONS, fit
from sweep.study.figures.view import View

_UNDECLARED = "(your own)"
# Besides the view, these say what the networks are ranked by. The URL keeps them as `ranked.NAME`.
_RANKED_BY = ("score", *COMMON_DIMENSIONS)
_UNREAD = -1  # In place of the version of a store that the page is not up to date with.


class Tab:
    """A tab that opens on the view in a URL's query. Its `page.layout` is what Panel serves."""

    _figure: Figure
    _earlier: steps.Held  # A dimension that comes back into view is held where it last was.
    _trail: list[tuple[View, steps.Held]]  # The views from which clicks led here.

    def __init__(self, sources: Mapping[str, Source], query: str) -> None:
        self._sources = sources
        self._sidebar = Sidebar(self._go)
        self._canvas = Canvas(lambda view: self._go(partial(self._follow_click, view)))
        self.page = Page(
            self._sidebar.column,
            self._canvas.pane,
            go_back=lambda: self._go(self._previous_view),
            go_to_rank=lambda rank: self._go(partial(self._ranked, self._figure.view, rank)),
        )
        self._open_store(next(iter(sources)))
        if problem := self._go(partial(self._view_in_url, query)):
            self._go(self._source.first_view)
            self.page.say(problem)

    @property
    def _source(self) -> Source:
        return self._sources[self._store_name]

    @property
    def _ranked_by(self) -> str:
        """The last score that was looked at, if it has one value for each network."""
        return next((score for score in self._earlier.get("score", ()) if score in SCORES), "f1")

    def _go(self, step: Callable[[], View]) -> str:
        """Show the view that `step` gives. If that fails, stay, and show and return the problem."""
        design, earlier, trail = self._design, self._earlier, self._trail
        try:
            view = step()  # It may open another store.
            self.page.set_busy(_is_slow(self._figure.view, view))
            self._draw(view)
        except Exception as error:  # Whatever went wrong, the tab must go on working.
            if design is self._design:
                self._earlier, self._trail = earlier, trail
            if self._figure.chart.panels:
                self._sidebar.show(list(self._controls()))
            else:  # It may be of another store than the page still shows.
                self._show(self._figure)
            problem = f"That cannot be shown: {explain(error)}"
            self.page.say(problem)
            return problem
        finally:
            self.page.set_busy(False)
        return ""

    def _open_store(self, name: str) -> View:
        """Turn to this store, forget all that was of another, and return its first view."""
        self._store_name = name
        self._version = _UNREAD
        with suppress(SweepError, OSError):  # Drawing will say why.
            self._source.refresh()
        # Tabs share a source, which any of them may refresh. The selectors need the design and
        # the declared figures that go with the figure in this tab.
        self._design = self._source.design
        self._declared = self._source.figures()
        self._earlier = {}
        self._trail = []
        self._figure = Figure.empty(self._source.first_view(), "Nothing is drawn.")
        return self._figure.view

    def _view_in_url(self, query: str) -> View:
        given = parse_qs(query)
        name = given.pop("store", [self._store_name])[-1]
        if name not in self._sources:
            raise Invalid(f"No store called {name} is open", suggest(name, self._sources))
        first = self._open_store(name)
        if not given:
            return first
        ranking = {
            dim: (given[f"ranked.{dim}"][-1],) for dim in _RANKED_BY if f"ranked.{dim}" in given
        }
        self._earlier = _known_labels(self._design, ranking)
        return _titled(fit(self._design, View.from_query(query)), self._declared)

    def _follow_click(self, target: View) -> View:
        """Go from a point to its typical network, or from a network to a pair or a host."""
        self._trail = [*self._trail, (self._figure.view, self._earlier)]
        view = steps.adapted(self._design, target, self._earlier)
        if "network" in view.at and "network" not in target.at:
            self._earlier = {**self._earlier, "score": target.at["score"]}
            return self._ranked(view, 0.5)
        return view

    def _previous_view(self) -> View:
        if not self._trail:
            return self._figure.view
        view, self._earlier = self._trail[-1]
        self._trail = self._trail[:-1]
        return view

    def _ranked(self, view: View, rank: float) -> View:
        """Return a view of one network, moved to the network with this rank from 0 to 1."""
        self._source.refresh()
        if self._source.design is not self._design:  # Its labels may mean nothing to the store.
            return view
        at = {**self._earlier, **{name: labels[:1] for name, labels in view.at.items()}}
        point = steps.adapted(self._design, View("network", at=at), {})
        network = ranked_network(self._source, point, self._ranked_by, rank)
        return replace(view, at={**view.at, "network": (str(network),)}, title="")

    def _draw(self, view: View) -> None:
        """Show a view of the store as it is now, which may not be the one that it was made for."""
        source = self._source
        notice = ""
        self._version = _UNREAD
        source.refresh()
        self._version = source.version
        if source.design is self._design:
            figure = Figure.of(source, view)
        else:
            design, declared = source.design, source.figures()
            if not _fits(design, view):
                view = source.first_view()
                notice = "The store has changed, and no longer has that view. This is its first."
            figure = Figure.of(source, _titled(fit(design, view), declared))
            self._design, self._declared = design, declared
            self._earlier = _known_labels(design, self._earlier)
            self._trail = [
                (old, _known_labels(design, held))
                for old, held in self._trail
                if _fits(design, old)
            ]
        with pn.io.hold():
            self._show(figure)
            self.page.say(notice)

    def _show(self, figure: Figure) -> None:
        view = figure.view
        self._canvas.show(figure.chart)
        self._figure = figure
        held = {name: labels for name, labels in view.at.items() if view.holds(name)}
        self._earlier = {**self._earlier, **held}
        self._sidebar.show(list(self._controls()))
        self.page.show(figure, self._design, self._store_name, self._ranked_by)
        self.page.back.visible = bool(self._trail)
        if location := pn.state.location:
            more = {"store": self._store_name}
            for name in _RANKED_BY:
                if view.holds("network") and name in self._earlier and name not in view.at:
                    more[f"ranked.{name}"] = self._earlier[name][0]
            location.search = f"?{view.query(**more)}"

    def _controls(self) -> Iterator[Control]:
        view, declared = self._figure.view, self._declared
        if len(self._sources) > 1:
            stores = {name: name for name in self._sources}
            yield Control("Store", self._store_name, stores, self._open_store)
        if declared:
            options = {
                f"{one.title} ({name})" if one.title else name: name
                for name, one in declared.items()
            }
            options[_UNDECLARED] = _UNDECLARED
            chosen = _declared_name(view, declared)
            yield Control("Figure", chosen, options, lambda name: declared.get(name, view))
        yield from controls(self._design, view, self._earlier)

    def watch(self) -> None:
        """Draw again if a run has written since. One network stays as it is once it is there."""
        try:
            self._source.refresh()
        except (SweepError, OSError) as error:  # It is out of reach, or being replaced.
            self._version = _UNREAD
            self.page.say(f"This page is out of date, until the store can be read again. {error}")
            return
        is_final = "network" in PLOTS[self._figure.view.plot].dims and self._figure.chart.panels
        is_behind = self._version != self._source.version
        is_replaced = self._version == _UNREAD or self._source.design is not self._design
        if is_behind and (is_replaced or not is_final):
            self._go(lambda: self._figure.view)


def _fits(design: Design, view: View) -> bool:
    try:
        fit(design, view)
    except Invalid:
        return False
    return True


def _known_labels(design: Design, held: steps.Held) -> steps.Held:
    """Leave out the labels that this design does not have."""
    return {
        name: labels
        for name, labels in held.items()
        if name in design.dimensions and all(label in design[name].values for label in labels)
    }


def _declared_name(view: View, declared: Mapping[str, View]) -> str:
    """Return the name of the declared figure that shows the same as a view, whatever its title."""
    same = (name for name, one in declared.items() if one == replace(view, title=one.title))
    return next(same, _UNDECLARED)


def _titled(view: View, declared: Mapping[str, View]) -> View:
    """Give a view the title of the declared figure that it is, or else none."""
    return declared.get(_declared_name(view, declared), replace(view, title=""))


def _is_slow(old: View, new: View) -> bool:
    """Say whether to fade the page meanwhile. That takes time, which a new slice is spared."""
    return (old.plot, old.roles) != (new.plot, new.roles) or "network" in new.at
