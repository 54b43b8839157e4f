"""The explorer's selectors, which follow from the view."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import panel as pn

from sweep.catalog.plots import PLOTS, ROLES
from sweep.plotting.captions import display_labels, species_labels
from sweep.plotting.explorer import steps
from sweep.study.design import CountingLabels, Design
from sweep.study.figures import fitting
from sweep.study.figures.view import NOTHING, View

_ROLE_TITLES = {"x": "X axis", "y": "Y axis", "colour": "Colour", "facet": "Facets"}
_MOST_HIDDEN = 30  # Widgets. That is enough for the whole sidebar to be replaced twice.


@dataclass(frozen=True)
class Control:
    """A selector, before it becomes a widget."""

    title: str
    value: Any  # A label, a list of labels, or a whole number.
    options: Mapping[str, str] | int  # Labels by their words, or the largest number.
    step: Callable[[Any], View]  # Gives the view that a new value leads to.
    dimension: str = ""  # Whose labels it chooses, if any. Two dimensions can have one title.


def controls(design: Design, view: View, earlier: steps.Held) -> Iterator[Control]:
    """Give the selectors of a fitted view, from the top down."""
    kinds = {PLOTS[name].title: name for name in fitting.available_plots(design)}
    yield Control("Plot", view.plot, kinds, partial(steps.with_plot, design, view, earlier=earlier))
    if "score" in view.at:
        yield _label_selector(design, view, "score", earlier)
    for role in PLOTS[view.plot].roles:
        yield _role_selector(design, view, role, earlier)
    if view.baseline:
        yield from _baseline_selectors(design, view)
    placed = list(dict.fromkeys(view.placed.values()))
    held = [name for name in view.at if name not in placed]
    for name in held + placed:
        if name != "score" and len(design[name].values) > 1:
            yield _label_selector(design, view, name, earlier)


def _label_selector(design: Design, view: View, name: str, earlier: steps.Held) -> Control:
    """Choose the label at which a dimension is held, or those that it shows on its role."""
    dimension = design[name]
    is_placed = name in view.placed.values()

    def step(value: Any) -> View:
        chosen = tuple(value) if is_placed else (str(value),)
        return steps.with_labels(design, view, name, chosen, earlier)

    if name == "score":
        labels = fitting.available_scores(design, view.plot)
    elif not isinstance(dimension.values, CountingLabels):
        labels = list(dimension.values)
    elif is_placed or species_labels(design, view, name):
        labels = [*islice(dimension.values, ROLES["x"]), *view.at.get(name, ())]
    else:
        largest = len(dimension.values) - 1
        return Control(dimension.title, int(view.at[name][0]), largest, step, name)
    options = dict(zip(display_labels(design, view, name, labels), labels, strict=True))
    options = _mark_dropped(design, name, options)
    if is_placed:
        shown = list(fitting.shown_labels(design, view, name))
        return Control(f"{dimension.title} shown", shown, options, step, name)
    return Control(dimension.title, view.at[name][0], options, step, name)


def _role_selector(design: Design, view: View, role: str, earlier: steps.Held) -> Control:
    """Choose the dimension that goes on a role."""
    varying = [name for name in fitting.placeable(design, view) if len(design[name].values) > 1]
    titles = {name: design[name].title for name in (*varying, *view.placed.values())}
    options = {NOTHING: NOTHING} if role in ("colour", "facet") else {}
    for name, title in titles.items():
        is_shared = list(titles.values()).count(title) > 1
        options[f"{title} ({name})" if is_shared else title] = name
    names_points = role == "x" and PLOTS[view.plot].is_score_against_score
    step = partial(steps.with_role, design, view, role, earlier=earlier)
    title = "Points" if names_points else _ROLE_TITLES[role]
    return Control(title, view.roles.get(role, NOTHING), options, step)


def _baseline_selectors(design: Design, view: View) -> Iterator[Control]:
    def moved(name: str, label: str | None = None) -> View:
        baseline = {name: label or fitting.usual_baseline(design, view, name)}
        return fitting.fit(design, replace(view, baseline=baseline, title=""))

    name, label = view.baseline_label
    along = {design[other].title: other for other in fitting.baseline_dimensions(design, view)}
    yield Control("Baseline along", name, along, moved)
    options = _mark_dropped(design, name, {other: other for other in design[name].values})
    yield Control("Baseline", label, options, partial(moved, name))


def _mark_dropped(design: Design, name: str, options: Mapping[str, str]) -> dict[str, str]:
    """Say in a selector's options which of them the study no longer has."""
    dropped = fitting.dropped_labels(design, name)
    return {
        f"{text} (dropped)" if label in dropped else text: label for text, label in options.items()
    }


class Sidebar:
    """The widgets of the controls. When one changes, `go` gets a function that gives the new view.

    A widget whose value must change is replaced. A new value would cross with any choice that the
    user makes meanwhile, and leave the page and the server each with the other's. The old widget
    stays in the page, hidden, since a choice that was made with it may still be on its way.
    """

    def __init__(self, go: Callable[[Callable[[], View]], object]) -> None:
        self.column = pn.Column(width=240)
        self._go = go
        self._controls: dict[tuple[str, str], Control] = {}  # By title and dimension.
        self._widgets: dict[str, Any] = {}  # Those that are shown, by their options too.

    def show(self, wanted: list[Control]) -> None:
        """Show these controls, and no others."""
        self._controls = {(control.title, control.dimension): control for control in wanted}
        before, self._widgets = self._widgets, {}
        for control in wanted:
            key = repr((control.title, control.dimension, control.options))
            is_current = key in before and before[key].value == control.value
            self._widgets[key] = before[key] if is_current else self._new_widget(control)
        shown = list(self._widgets.values())
        hidden = [widget for widget in self.column if widget not in shown][:_MOST_HIDDEN]
        for widget in hidden:
            widget.param.update(visible=False, label="")
        if shown + hidden != self.column.objects:
            self.column.objects = shown + hidden

    def _new_widget(self, control: Control) -> Any:
        common = {"label": control.title, "value": control.value, "width": 220}
        widget: Any
        if isinstance(control.options, int):
            widget = pn.widgets.IntInput(start=0, end=control.options, **common)
        elif isinstance(control.value, list):
            size = min(len(control.options), 7)  # Not MultiChoice, which takes labels for HTML.
            widget = pn.widgets.MultiSelect(options=control.options, size=size, **common)
        else:
            widget = pn.widgets.Select(options=control.options, **common)
        widget.param.watch(partial(self._on_change, control), "value")
        return widget

    def _on_change(self, made_for: Control, event: Any) -> None:
        """Apply a choice to the view as it is now, which may be newer than the widget."""
        control = self._controls.get((made_for.title, made_for.dimension))
        if control and event.new not in (None, control.value):
            self._go(partial(control.step, event.new))
