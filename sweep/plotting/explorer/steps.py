"""From one view to the next in the explorer, keeping as much of the last as still applies."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from sweep.catalog.plots import PLOTS
from sweep.catalog.values import Invalid
from sweep.study.design import Design
from sweep.study.figures.fitting import available_scores, baseline_dimensions, fit, placeable
from sweep.study.figures.suggesting import suggested
from sweep.study.figures.view import NOTHING, View

Held = Mapping[str, tuple[str, ...]]  # The label at which each dimension is, or was last, held.


def adapted(design: Design, view: View, earlier: Held) -> View:
    """Fit a view without what no longer applies. What it leaves open is as it was `earlier`."""
    plot, at = PLOTS[view.plot], dict(view.at)

    # The scores decide which dimensions there are, and those decide which roles can stay. So an
    # outline of the view is fitted first, with no labels but the scores.
    scores = tuple(
        name for name in at.pop("score", ()) if name in available_scores(design, view.plot)
    )
    if "score" not in view.roles.values():
        scores = scores[:1]
    outline = View(view.plot, at={"score": scores} if scores and plot.scores is None else {})
    known = [NOTHING, *placeable(design, fit(design, outline))]
    roles = {
        role: name for role, name in view.roles.items() if role in plot.roles and name in known
    }
    outline = fit(design, replace(outline, roles=roles))

    labels = {name: some[:1] for name, some in {**earlier, **at}.items() if name in outline.at}
    # A dimension that has only now been given a role shows all of its labels.
    labels |= {
        name: at[name] for name in outline.placed.values() if name in at and name in roles.values()
    }
    if plot.scores is None:
        labels["score"] = outline.scores
    is_possible = set(view.baseline) <= set(baseline_dimensions(design, outline))
    baseline = view.baseline if view.plot == "difference" and is_possible else {}
    return fit(design, View(view.plot, outline.roles, labels, baseline))


def with_plot(design: Design, view: View, plot: str, earlier: Held) -> View:
    """Change the kind of plot. The roles stay if the two kinds are alike."""
    old, new = PLOTS[view.plot], PLOTS[plot]
    if not (old.usual_roles or new.usual_roles) and ("x" in old.roles) == ("x" in new.roles):
        roles = dict(view.roles)
        if "y" in new.roles and roles.get("colour", roles["x"]) != roles["x"]:
            roles["y"] = roles["colour"]
        with suppress(Invalid):
            return adapted(design, View(plot, roles, view.at), earlier)
    roles = dict(suggested(design, plot, view.at.get("score", ())).roles)
    held = {name: labels for name, labels in view.at.items() if name not in roles.values()}
    return adapted(design, View(plot, roles, held), earlier)


def with_role(design: Design, view: View, role: str, name: str, earlier: Held) -> View:
    """Put a dimension on a role. If it had another, the two swap, but a colour may repeat one."""
    roles = {**view.roles, role: name}
    for other_role, other_name in view.placed.items():
        if other_name == name and other_role != role and "colour" not in (other_role, role):
            roles[other_role] = view.roles.get(role, NOTHING)
    # A dimension that gains its first role, or loses its last, forgets its labels.
    before = set(view.placed.values())
    forgotten = ({name} - before) | (before - {*roles.values(), "score"})
    at = {other: labels for other, labels in view.at.items() if other not in forgotten}
    return adapted(design, View(view.plot, roles, at, view.baseline), earlier)


def with_labels(
    design: Design, view: View, name: str, labels: tuple[str, ...], earlier: Held
) -> View:
    """Show these labels of a dimension. None at all means every one."""
    at = {other: some for other, some in {**view.at, name: labels}.items() if some}
    return adapted(design, replace(view, at=at), earlier)
