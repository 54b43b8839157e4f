"""Fitting a view to a study: checking what it names, and choosing what it leaves open."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from sweep.catalog.measures import PLOTTED
from sweep.catalog.plots import PLOTS, ROLES
from sweep.catalog.values import Invalid, abridged, suggest
from sweep.catalog.variables import variables
from sweep.study.design import Design
from sweep.study.entries import Mistakes, named_tables
from sweep.study.figures.view import NOTHING, View
from sweep.study.study import Study

HEADLINE = ("f1", "precision", "sensitivity", "specificity")
COMMON_DIMENSIONS = ("time", "estimator", "rule")  # Most scores have these.
_MOST_FIGURES = 200
_MOST_POINTS = 50_000


def read_figures(file: str, section: Any, mistakes: Mistakes) -> dict[str, View]:
    """Return the views in a study file's [figures], and add to `mistakes` whatever is wrong."""
    section = named_tables(file, "figures", section, "each", mistakes)
    if len({name.lower() for name in section}) < len(section) or len(section) > _MOST_FIGURES:
        mistakes.add(
            f"{file}: figures become files, so there may be {_MOST_FIGURES} at most, whose names "
            "differ in more than letter case; rename or remove some"
        )
    figures = {}
    for name, table in section.items():
        try:
            if not re.fullmatch(r"\w[\w-]{0,99}", name):
                raise Invalid("the name becomes a file's", "use only letters, digits, _ and -")
            figures[name] = View.parse(table)
        except Invalid as error:
            mistakes.add(f"{file} [figures.{name}]: {error}")
    return figures


def misfits(file: str, study: Study) -> list[str]:
    """Return a message for each of a study's figures that asks for what the study lacks."""
    if not study.figures:
        return []
    design = Design(study)
    messages = []
    for name, view in study.figures.items():
        try:
            fit(design, view)
        except Invalid as error:
            messages.append(f"{file} [figures.{name}]: {error}")
    return messages


def available_plots(design: Design) -> list[str]:
    """Return the kinds of plot that this study has the results for."""
    return [name for name in PLOTS if not _missing_for(design, name)]


def _missing_for(design: Design, name: str) -> str | None:
    """Return what the study file would need to have for this kind of plot, if it lacks anything."""
    plot = PLOTS[name]
    needs = {need for score in plot.scores or () for need in PLOTTED[score].needs}
    if "feature" in plot.dims:
        needs.add("true_nodes")
    if not needs <= variables(design.study.analyses).keys():
        analysis = "graph" if needs <= variables(["graph"]).keys() else "keystones"
        return f'analyses = ["{analysis}"]'
    return "[claims]" if "claim" in plot.dims and not design.study.claims else None


def available_scores(design: Design, plot: str) -> list[str]:
    """Return the scores that can be chosen for this kind of plot."""
    known = design["score"].values
    return [name for name in known if not (PLOTS[plot].by_network and PLOTTED[name].pooled)]


def dimensions(design: Design, view: View) -> list[str]:
    """Return the dimensions of what a view shows. Each is on a role, or held at one label."""
    plot = PLOTS[view.plot]
    names = ["score"] if plot.scores is None else []
    if "claim" not in plot.dims:  # A claim chooses its own scenarios.
        names += design.directions
    names += [dim for score in view.scores for dim in PLOTTED[score].dims]
    return list(dict.fromkeys([*names, *plot.dims]))


def placeable(design: Design, view: View) -> list[str]:
    """Return what can go on a role: the view's dimensions, and any setting that varies."""
    return list(dict.fromkeys([*dimensions(design, view), *design.settings]))


def baseline_dimensions(design: Design, view: View) -> list[str]:
    """Return the dimensions along which differences can be taken."""
    measures = [PLOTTED[score] for score in view.scores]
    shared = (name for name in COMMON_DIMENSIONS if all(name in one.dims for one in measures))
    settings = (name for name in view.placed.values() if name in design.settings)
    return list(dict.fromkeys([*design.directions, *settings, *shared]))


def shown_labels(design: Design, view: View, name: str) -> tuple[str, ...]:
    """Return the labels of a dimension that a fitted view shows."""
    return view.at.get(name) or tuple(islice(design[name].values, _most_labels(view, name)))


def _most_labels(view: View, name: str) -> int:
    return min((ROLES[role] for role in view.roles if view.roles[role] == name), default=1)


def fit(design: Design, view: View) -> View:
    """Return a view with a dimension for each role that needs one, and a label for all the others.

    Raises Invalid if the view asks for something that the study lacks.
    """
    if missing := _missing_for(design, view.plot):
        raise Invalid(f'plot = "{view.plot}" needs a study with {missing}')
    view = _with_scores(design, view)
    view = replace(view, roles=_fitted_roles(design, view))
    view = replace(view, at=_fitted_labels(design, view))
    placed = list(view.placed.values())
    sizes = (len(shown_labels(design, view, name)) for name in placed if name not in design.columns)
    if math.prod(sizes) * len(design.rows(view.at, placed)) > _MOST_POINTS:
        raise Invalid(f"the figure has over {_MOST_POINTS:,} points", "show fewer labels")
    return replace(view, baseline=_fitted_baseline(design, view))


def _with_scores(design: Design, view: View) -> View:
    if PLOTS[view.plot].scores is not None:
        if view.at.get("score"):
            raise Invalid(f'plot = "{view.plot}" takes no score', "remove it")
        return view
    is_placed = "score" in (name.lower() for name in view.roles.values())
    given = view.scores or (HEADLINE if is_placed else HEADLINE[:1])
    scores = tuple(_find_label(design, "score", "score", one) for one in given)
    if pooled := [name for name in scores if name not in available_scores(design, view.plot)]:
        raise Invalid(f"{pooled[0]} has no value for each network", 'use plot = "means"')
    return replace(view, at={**view.at, "score": scores})


def _fitted_roles(design: Design, view: View) -> dict[str, str]:
    def is_held(name: str) -> bool:
        return len(view.at.get(name, ())) == 1  # One label in `at` asks for that.

    plot = PLOTS[view.plot]
    roles = {}
    for role, given in view.roles.items():
        if role not in plot.roles:
            raise Invalid(f'plot = "{view.plot}" has no {role}', "remove it")
        roles[role] = (
            given if given == NOTHING else _find_dimension(role, given, placeable(design, view))
        )
    for role, name in plot.usual_roles.items():
        if name not in roles.values() and not is_held(name):
            roles.setdefault(role, name)
    if len(view.scores) > 1 and plot.scores is None and "score" not in roles.values():
        roles.setdefault("facet", "score")
    for role in ("x", "y"):
        if role in plot.roles and roles.get(role, NOTHING) == NOTHING:
            taken = {*roles.values(), *map(design.stands_for.get, roles.values())}
            left = [name for name in by_interest(design, view) if name not in taken]
            # This is the first that is not held, or else the first of all.
            roles[role] = min(left or ["score"], key=is_held)
    for one, other in (("y", "x"), ("facet", "x"), ("facet", "y")):
        if one in roles and roles[one] == roles.get(other):
            raise Invalid(f"{roles[one]} is on both {other} and {one}", "choose another for one")
    return {role: roles[role] for role in ROLES if role in roles}


def _fitted_labels(design: Design, view: View) -> dict[str, tuple[str, ...]]:
    placed = list(view.placed.values())
    covered = {*placed, *map(design.stands_for.get, placed)}
    held = [name for name in dimensions(design, view) if name not in covered]
    at: dict[str, tuple[str, ...]] = {name: (design.usual_label(name),) for name in held}
    for given, labels in view.at.items():
        name = _find_dimension("at", given, held + placed)
        at[name] = tuple(
            dict.fromkeys(_find_label(design, f"at.{name}", name, one) for one in labels)
        )
        most = _most_labels(view, name)
        if len(at[name]) > most:
            remedy = "choose fewer" if most > 1 else f"put {name} on a role like facet, or give one"
            raise Invalid(f"{len(at[name])} labels of {name} are more than {most}", remedy)
    return at


def by_interest(design: Design, view: View) -> list[str]:
    """Return a view's dimensions, with those first that are most worth a role.

    Of those that vary, a score's own come first, then series of numbers, and then the others.
    """

    def drawbacks(name: str) -> tuple[bool, ...]:
        is_constant = len(design[name].values) < 2
        is_general = name in (*design.directions, *COMMON_DIMENSIONS, "score")
        return name == "score", is_constant, name == "rule", is_general, not is_series(design, name)

    return sorted(dimensions(design, view), key=drawbacks)


def is_series(design: Design, name: str) -> bool:
    """Say whether a dimension's labels are three or more numbers."""
    return len(design[name].values) > 2 and design[name].is_numeric(design[name].values)


def _fitted_baseline(design: Design, view: View) -> dict[str, str]:
    if view.plot != "difference":
        if view.baseline:
            raise Invalid(f'plot = "{view.plot}" takes no baseline', 'use plot = "difference"')
        return {}
    known = baseline_dimensions(design, view)
    if view.baseline:
        given, label = view.baseline_label
        name = _find_dimension("baseline", given, known)
        return {name: _find_label(design, f"baseline.{name}", name, label)}
    name = next((name for name in view.placed.values() if name in known), known[0])
    return {name: usual_baseline(design, view, name)}


def usual_baseline(design: Design, view: View, name: str) -> str:
    """Return a baseline along this dimension, which if possible is not the one label shown.

    Among those, a scenario that was dropped from the study is taken only if no other is left.
    """
    dropped = dropped_labels(design, name)
    labels = (design.usual_label(name), *design[name].values)
    return min(labels, key=lambda label: (view.at.get(name) == (label,), label in dropped))


def dropped_labels(design: Design, name: str) -> set[str]:
    """Return the labels of a dimension that only dropped scenarios have."""
    if name not in design.columns:
        return set()
    dropped, column = set(design.study.dropped), design.columns[name]
    scenarios = zip(design.study.scenarios, column, strict=True)
    return set(column) - {label for scenario, label in scenarios if scenario.label not in dropped}


def _find_dimension(part: str, given: str, known: Sequence[str]) -> str:
    """Return the dimension that this `part` of a figure names, whatever its letter case."""
    if given in known:
        return given
    for name in known:
        if name.lower() == given.lower():
            return name
    raise Invalid(f"{part} names {given}, which this plot does not have", suggest(given, known))


def _find_label(design: Design, part: str, name: str, given: str) -> str:
    try:
        return design[name].find(given)
    except Invalid as error:
        raise Invalid(f"{part} = {abridged(given)} {error}") from None
