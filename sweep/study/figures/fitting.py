"""Fitting a view to a study: checking what it names, and choosing what it leaves open."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from sweep.catalog.measures import PLOTTED
from sweep.catalog.plots import PLOTS, ROLES
from sweep.catalog.values import Invalid, brief, suggest
from sweep.catalog.variables import variables
from sweep.study.design import Count, Design
from sweep.study.entries import Mistakes
from sweep.study.figures.view import NOTHING, View
from sweep.study.study import Study

MAX_FIGURES, MAX_POINTS = 200, 50_000
HEADLINE = ("f1", "precision", "sensitivity", "specificity")
_COMMON = ("time", "estimator", "rule")
_FEW = 8  # Labels that colours tell apart at a glance.


def read_figures(file: str, section: Any, mistakes: Mistakes) -> dict[str, View]:
    if not (isinstance(section, Mapping) and all(isinstance(t, Mapping) for t in section.values())):
        mistakes.add(
            f"{file}: figures = {brief(section)} must be tables; write [figures.NAME] above each"
        )
        return {}
    if len({name.lower() for name in section}) < len(section) or len(section) > MAX_FIGURES:
        mistakes.add(
            f"{file}: figures become files, so there may be {MAX_FIGURES} at most, whose names "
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
    """A message for each figure that asks for what the study lacks."""
    found, design = [], Design(study) if study.figures else None
    for name, view in study.figures.items():
        try:
            assert design
            fit(design, view)
        except Invalid as error:
            found.append(f"{file} [figures.{name}]: {error}")
    return found


def plots(design: Design) -> list[str]:
    """Those that this study has the results for."""
    return [name for name in PLOTS if not _lacks(design, name)]


def _lacks(design: Design, name: str) -> str | None:
    plot, stored = PLOTS[name], variables(design.study.analyses).keys()
    needs = {need for score in plot.scores or () for need in PLOTTED[score].needs}
    if "feature" in plot.dims:
        needs.add("true_nodes")
    if not needs <= stored:
        return f'analyses = ["{"graph" if needs <= variables(["graph"]).keys() else "keystones"}"]'
    return "[claims]" if "claim" in plot.dims and not design.study.claims else None


def scores(design: Design, plot: str) -> list[str]:
    """Those that can be chosen for this plot."""
    known = design["score"].values
    return [name for name in known if not (PLOTS[plot].by_network and PLOTTED[name].pooled)]


def dimensions(design: Design, view: View) -> list[str]:
    """Those of the results that a view shows. Each is on a role, or held at one label."""
    plot = PLOTS[view.plot]
    own = (dim for score in view.scores for dim in PLOTTED[score].dims)
    names = ["score"] * (plot.scores is None) + design.directions * ("claim" not in plot.dims)
    return list(dict.fromkeys([*names, *own, *plot.dims]))


def placeable(design: Design, view: View) -> list[str]:
    return list(dict.fromkeys([*dimensions(design, view), *design.settings]))


def baselines(design: Design, view: View) -> list[str]:
    """The dimensions along which differences can be taken."""
    shared = (n for n in _COMMON if all(n in PLOTTED[score].dims for score in view.scores))
    settings = (name for name in view.placed.values() if name in design.settings)
    return list(dict.fromkeys([*design.directions, *settings, *shared]))


def shown(design: Design, view: View, name: str) -> tuple[str, ...]:
    """The labels of a dimension that a fitted view shows."""
    most = min((ROLES[role] for role in view.roles if view.roles[role] == name), default=None)
    return view.at.get(name) or tuple(islice(design[name].values, most))


def fit(design: Design, view: View) -> View:
    """The view with a dimension for each role that needs one, and a label for all the others."""
    if missing := _lacks(design, view.plot):
        raise Invalid(f'plot = "{view.plot}" needs a study with {missing}')
    view = _with_scores(design, view)
    view = replace(view, roles=_roles(design, view))
    placed, at = list(view.placed.values()), {}
    covered = {*placed, *(design.stands_for.get(name) for name in placed)}
    held = [name for name in dimensions(design, view) if name not in covered]
    for given, some in view.at.items():
        name = _named("at", given, [*held, *placed])
        at[name] = tuple(dict.fromkeys(_label(design, f"at.{name}", name, one) for one in some))
        most = min((ROLES[role] for role in view.roles if view.roles[role] == name), default=1)
        if len(at[name]) > most:
            remedy = "choose fewer" if most > 1 else f"put {name} on a role like facet, or give one"
            raise Invalid(f"{len(at[name])} labels of {name} are more than {most}", remedy)
    view = replace(view, at={name: (design.usual(name),) for name in held} | at)
    points = math.prod(len(shown(design, view, n)) for n in placed if n not in design.columns)
    if points * len(design.rows(view.at, placed)) > MAX_POINTS:
        raise Invalid(f"the figure has over {MAX_POINTS:,} points", "show fewer labels")
    return replace(view, baseline=_baseline(design, view))


def _with_scores(design: Design, view: View) -> View:
    if PLOTS[view.plot].scores is not None:
        if view.at.get("score"):
            raise Invalid(f'plot = "{view.plot}" takes no score', "remove it")
        return view
    is_placed = "score" in (name.lower() for name in view.roles.values())
    given = view.scores or HEADLINE[: None if is_placed else 1]
    chosen = tuple(_label(design, "score", "score", one) for one in given)
    if pooled := [name for name in chosen if name not in scores(design, view.plot)]:
        raise Invalid(f"{pooled[0]} has no value for each network", 'use plot = "means"')
    return replace(view, at={**view.at, "score": chosen})


def _roles(design: Design, view: View) -> dict[str, str]:
    plot, known, roles = PLOTS[view.plot], placeable(design, view), {}
    for role, given in view.roles.items():
        if role not in plot.roles:
            raise Invalid(f'plot = "{view.plot}" has no {role}', "remove it")
        roles[role] = given if given == NOTHING else _named(role, given, known)
    for role, name in plot.usual.items():
        if name not in roles.values() and len(view.at.get(name, ())) != 1:
            roles.setdefault(role, name)
    if len(view.scores) > 1 and plot.scores is None and "score" not in roles.values():
        roles.setdefault("facet", "score")
    for role in (role for role in ("x", "y") if role in plot.roles):
        if roles.get(role, NOTHING) == NOTHING:
            taken = {*roles.values(), *map(design.stands_for.get, roles.values())}
            left = [name for name in _by_interest(design, view) if name not in taken]
            # One label in `at` says that the dimension is to be held.
            roles[role] = min(left or ["score"], key=lambda name: len(view.at.get(name, ())) == 1)
    for one, other in (("y", "x"), ("facet", "x"), ("facet", "y")):
        if roles.get(one, NOTHING) == roles.get(other) != NOTHING:
            raise Invalid(f"{roles[one]} is on both {other} and {one}", "choose another for one")
    return {role: roles[role] for role in ROLES if role in roles}


def _by_interest(design: Design, view: View) -> list[str]:
    """First what varies: a score's own dimensions, then series of numbers, then the others."""

    def dullness(name: str) -> tuple[bool, ...]:
        labels = design[name].values
        is_series = len(labels) > 2 and design[name].is_numeric(labels)
        is_own = name not in (*design.directions, *_COMMON, "score")
        return name == "score", len(labels) < 2, name == "rule", not is_own, not is_series

    return sorted(dimensions(design, view), key=dullness)


def _baseline(design: Design, view: View) -> dict[str, str]:
    if view.plot != "difference":
        if view.baseline:
            raise Invalid(f'plot = "{view.plot}" takes no baseline', 'use plot = "difference"')
        return {}
    known = baselines(design, view)
    for given, label in view.baseline.items():
        name = _named("baseline", given, known)
        return {name: _label(design, f"baseline.{name}", name, label)}
    name = next((name for name in view.placed.values() if name in known), known[0])
    return {name: other_label(design, view, name)}


def other_label(design: Design, view: View, name: str) -> str:
    """A baseline along this dimension that is not all that the view shows of it."""
    labels = (design.usual(name), *design[name].values)
    return next((label for label in labels if view.at.get(name) != (label,)), labels[0])


def _named(part: str, given: str, known: Sequence[str]) -> str:
    for name in (given, *(name for name in known if name.lower() == given.lower())):
        if name in known:
            return name
    raise Invalid(f"{part} names {given}, which this plot does not have", suggest(given, known))


def _label(design: Design, part: str, name: str, given: str) -> str:
    try:
        return design[name].find(given)
    except Invalid as error:
        raise Invalid(f"{part} = {brief(given)} {error}") from None


def suggested(design: Design, plot: str, at: Mapping[str, tuple[str, ...]] | None = None) -> View:
    """A plot that shows as much as it can of what the study varies, and otherwise is near `at`."""
    kept, view = dict(at or {}), View(plot)
    if PLOTS[plot].scores is None and kept.get("score", ("",))[0] in scores(design, plot):
        view = replace(view, at={"score": kept["score"][:1]})
    view = fit(design, view)
    roles, left = dict(view.roles), _by_interest(design, view)
    if "colour" in PLOTS[plot].roles and "colour" not in roles:
        left = [name for name in left if name not in (*roles.values(), "score", "rule")]
        left.sort(key=lambda name: (name in _COMMON, name == "time"))
        roles.update(zip(["colour"], _few(design, left), strict=False))
    held = [n for n in dimensions(design, view) if n not in roles.values() and n != "score"]
    at = {name: kept[name] for name in held if len(kept.get(name, ())) == 1}
    score = {"score": view.scores} if PLOTS[plot].scores is None else {}
    return fit(design, View(plot, roles, at | score))


def _few(design: Design, names: Iterable[str]) -> list[str]:
    sizes = {n: len(design[n].values) for n in names if not isinstance(design[n].values, Count)}
    return [name for name, size in sizes.items() if 1 < size <= _FEW]


def opening(design: Design) -> View:
    """What to show of a study when nothing was asked for."""
    view = suggested(design, "means")
    along = design[view.roles["x"]]
    if view.roles["x"] == "rule":  # Nothing else varies.
        return fit(design, View("distribution", {"x": "score"}))
    is_series = len(along.values) > 2 and along.is_numeric(along.values)
    return view if is_series else suggested(design, "distribution")
