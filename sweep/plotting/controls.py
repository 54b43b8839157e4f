"""The explorer's selectors, which follow from the view."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import panel as pn

from sweep.catalog.plots import PLOTS, ROLES
from sweep.plotting import steps
from sweep.plotting.captions import called, is_named
from sweep.plotting.defaults import dropped_labels, fit, other_label
from sweep.study.design import Count, Design
from sweep.study.figures.fitting import baselines, placeable, plots, scores, shown
from sweep.study.figures.view import NOTHING, View

_ROLES = {"x": "X axis", "y": "Y axis", "colour": "Colour", "facet": "Facets"}


@dataclass(frozen=True)
class Control:
    title: str
    value: Any  # A label, a list of labels, or a whole number.
    options: Mapping[str, str] | int  # Labels by their words, or the largest number.
    step: Callable[[Any], View]  # Where a new value leads.


def controls(design: Design, view: View, earlier: steps.Held) -> Iterator[Control]:
    def selector(name: str) -> Control:
        known, is_placed = design[name].values, name in view.placed.values()

        def step(value: Any) -> View:
            some = tuple(value) if is_placed else (str(value),)
            return steps.with_labels(design, view, name, some, earlier)

        if isinstance(known, Count) and not is_placed and not is_named(design, view, name):
            return Control(design[name].title, int(view.at[name][0]), len(known) - 1, step)
        labels = scores(design, view.plot) if name == "score" else known
        if isinstance(known, Count):
            labels = [*map(str, range(min(len(known), ROLES["x"]))), *view.at.get(name, ())]
        options = dict(zip(called(design, view, name, labels), labels, strict=True))
        options = _marked(design, name, options)
        if is_placed:
            return Control(
                f"{design[name].title} shown", list(shown(design, view, name)), options, step
            )
        return Control(design[name].title, view.at[name][0], options, step)

    def role_selector(role: str) -> Control:
        names = [n for n in placeable(design, view) if len(design[n].values) > 1]
        names = [*names, *view.placed.values()]
        titles = [design[name].title for name in dict.fromkeys(names)]
        options = {NOTHING: NOTHING} if role in ("colour", "facet") else {}
        for name, title in zip(dict.fromkeys(names), titles, strict=True):
            options[title if titles.count(title) == 1 else f"{title} ({name})"] = name
        names_points = role == "x" and PLOTS[view.plot].function.endswith("pairs")
        return Control(
            "Points" if names_points else _ROLES[role],
            view.roles.get(role, NOTHING),
            options,
            lambda name: steps.with_role(design, view, role, name, earlier),
        )

    kinds = {PLOTS[name].title: name for name in plots(design)}
    yield Control("Plot", view.plot, kinds, lambda to: steps.with_plot(design, view, to, earlier))
    if "score" in view.at:
        yield selector("score")
    yield from map(role_selector, PLOTS[view.plot].roles)
    yield from _baseline(design, view)
    placed = dict.fromkeys(view.placed.values())
    for name in (*(n for n in view.at if n not in placed), *placed):
        if name != "score" and len(design[name].values) > 1:
            yield selector(name)


def _marked(design: Design, name: str, options: Mapping[str, str]) -> dict[str, str]:
    """Say in a selector's options which of them the study no longer has."""
    dropped = dropped_labels(design, name)
    return {text + " (dropped)" * (label in dropped): label for text, label in options.items()}


def _baseline(design: Design, view: View) -> Iterator[Control]:
    def moved(name: str, label: str) -> View:
        return fit(design, replace(view, baseline={name: label}, title=""))

    for name, label in view.baseline.items():
        along = {design[other].title: other for other in baselines(design, view)}
        yield Control(
            "Baseline along", name, along, lambda to: moved(to, other_label(design, view, to))
        )
        labels = _marked(design, name, {label: label for label in design[name].values})
        yield Control("Baseline", label, labels, lambda to, name=name: moved(name, to))  # type: ignore[misc]


class Sidebar:
    """Widgets for controls.

    One whose value must change is replaced. A new value would cross with any choice that the user
    makes meanwhile, and leave the page and the server each with the other's.
    """

    def __init__(self, go: Callable[[Callable[[], View]], object]) -> None:
        self.column, self._go = pn.Column(width=240), go
        self._widgets: dict[str, tuple[Any, Control]] = {}

    def show(self, wanted: list[Control]) -> None:
        before, self._widgets = self._widgets, {}
        for control in wanted:
            key = repr((control.title, control.options))
            is_right = key in before and before[key][0].value == control.value
            self._widgets[key] = before[key][0] if is_right else self._widget(key, control), control
        if (widgets := [widget for widget, _ in self._widgets.values()]) != self.column.objects:
            self.column.objects = widgets

    def _widget(self, key: str, control: Control) -> Any:
        common = {"label": control.title, "value": control.value, "width": 220}
        widget: Any
        if isinstance(control.options, int):
            widget = pn.widgets.IntInput(start=0, end=control.options, **common)
        elif isinstance(control.value, list):
            size = min(len(control.options), 7)  # Not MultiChoice, which takes labels for HTML.
            widget = pn.widgets.MultiSelect(options=control.options, size=size, **common)
        else:
            widget = pn.widgets.Select(options=control.options, **common)

        def changed(event: Any) -> None:
            _, now = self._widgets.get(key, (None, None))
            if now and event.new not in (None, now.value):
                self._go(lambda: now.step(event.new))

        widget.param.watch(changed, "value")
        return widget
