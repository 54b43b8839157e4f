"""What to show of a study when the user has asked for little or nothing."""

from collections.abc import Sequence

from sweep.catalog.plots import PLOTS
from sweep.study.design import CountingLabels, Design
from sweep.study.figures.fitting import (
    COMMON_DIMENSIONS,
    available_scores,
    by_interest,
    fit,
    is_series,
)
from sweep.study.figures.view import View

_MOST_COLOURS = 8  # That can be told apart at a glance.


def suggested(design: Design, plot: str, scores: Sequence[str] = ()) -> View:
    """Return a view that shows as much as this kind of plot can of what the study varies.

    It has the first of `scores`, if the plot can show that.
    """
    at: dict[str, tuple[str, ...]] = {}
    if PLOTS[plot].scores is None and scores and scores[0] in available_scores(design, plot):
        at["score"] = (scores[0],)
    view = fit(design, View(plot, at=at))
    roles = dict(view.roles)
    candidates = [
        name
        for name in by_interest(design, view)
        if name not in (*roles.values(), "score", "rule")
        and not isinstance(design[name].values, CountingLabels)
        and 1 < len(design[name].values) <= _MOST_COLOURS
    ]
    if candidates and "colour" in PLOTS[plot].roles:
        # What the study itself varies comes before the estimator, and that before the time.
        best = min(candidates, key=lambda name: (name in COMMON_DIMENSIONS, name == "time"))
        roles.setdefault("colour", best)
    return fit(design, View(plot, roles, at))


def opening(design: Design) -> View:
    """Return the view on which a study with no declared figures opens."""
    view = suggested(design, "means")
    if view.roles["x"] == "rule":  # Nothing else varies.
        return fit(design, View("distribution", {"x": "score"}))
    return view if is_series(design, view.roles["x"]) else suggested(design, "distribution")
