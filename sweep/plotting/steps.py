"""From one view to the next in the explorer, keeping as much of the last as still applies."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from sweep.catalog.plots import PLOTS
from sweep.catalog.values import Invalid
from sweep.plotting.defaults import fit
from sweep.study.design import Design
from sweep.study.figures.fitting import baselines, placeable, scores, suggested
from sweep.study.figures.view import NOTHING, View

Held = Mapping[str, tuple[str, ...]]


def carried(design: Design, view: View, earlier: Held) -> View:
    """A view less what no longer fits. What it leaves open is as it was `earlier`."""
    plot, at = PLOTS[view.plot], dict(view.at)
    chosen = [name for name in at.pop("score", ()) if name in scores(design, view.plot)]
    chosen = chosen if "score" in view.roles.values() else chosen[:1]
    bare = View(view.plot, at={"score": tuple(chosen)} if chosen and plot.scores is None else {})
    known = [NOTHING, *placeable(design, fit(design, bare))]
    roles = {role: n for role, n in view.roles.items() if role in plot.roles and n in known}
    bare = fit(design, replace(bare, roles=roles))
    placed = bare.placed.values()
    held = {name: some[:1] for name, some in {**earlier, **at}.items() if name in bare.at}
    # One that has just been given a role shows all of its labels.
    at = held | {name: at[name] for name in placed if name in at and name in roles.values()}
    at |= {"score": bare.scores} if plot.scores is None else {}
    keeps_baseline = view.plot == "difference" and {*view.baseline} <= {*baselines(design, bare)}
    return fit(design, View(view.plot, bare.roles, at, view.baseline if keeps_baseline else {}))


def with_plot(design: Design, view: View, plot: str, earlier: Held) -> View:
    old, new = PLOTS[view.plot], PLOTS[plot]
    if not (old.usual or new.usual) and ("x" in old.roles) == ("x" in new.roles):
        roles = dict(view.roles)
        if "y" in new.roles and roles.get("colour", roles["x"]) != roles["x"]:
            roles["y"] = roles["colour"]
        with suppress(Invalid):
            return carried(design, View(plot, roles, view.at), earlier)
    start = suggested(design, plot, {"score": view.at.get("score", ("",))})
    held = {name: some for name, some in view.at.items() if name not in start.roles.values()}
    return carried(design, View(plot, start.roles, held), earlier)


def with_role(design: Design, view: View, role: str, name: str, earlier: Held) -> View:
    """A dimension that was on another role changes places, except that a colour may repeat one."""
    roles = {**view.roles, role: name}
    for other in (r for r, n in view.placed.items() if n == name and "colour" not in (r, role)):
        if other != role:
            roles[other] = view.roles.get(role, NOTHING)
    kept = {n: some for n, some in view.at.items() if n != name or n in view.placed.values()}
    for left in {*view.placed.values()} - {*roles.values(), "score"}:
        kept.pop(left, None)
    return carried(design, View(view.plot, roles, kept, view.baseline), earlier)


def with_labels(
    design: Design, view: View, name: str, some: tuple[str, ...], earlier: Held
) -> View:
    at = {other: labels for other, labels in {**view.at, name: some}.items() if labels}
    return carried(design, replace(view, at=at), earlier)
