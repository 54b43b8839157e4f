"""Words for the networks that a point lacks: those redrawn, with no result, or not run yet."""

import math
from collections.abc import Iterator

import pandas as pd

from sweep.catalog.variables import SCORES
from sweep.plotting.slices import progress
from sweep.plotting.source import Source
from sweep.plotting.wording import whole_percent

LARGE_SHARE = 0.05  # A larger share of networks is written beside its point.
NO_SCENARIO = "No scenario of this store has that combination of settings."
_UNDEFINED = "A score is undefined where its denominator is 0."
_MOST_EXAMINED = 64  # Scenarios in which to look for reasons.


def _largest(shares: pd.Series) -> str:
    low, high = whole_percent(shares.min()), whole_percent(shares.max())
    return high if low == high else f"up to {high}"


def large_shares(points: pd.DataFrame) -> str:
    """Return the shares that are large enough to write beside these points, like "7% redrawn"."""
    kinds = {"redrawn": "redrawn", "no_result": "no result", "not_run": "not run"}
    large = [name for name in kinds if points[name].max() >= LARGE_SHARE]
    return ", ".join(f"{_largest(points[name])} {kinds[name]}" for name in large)


def shares_or_reason(source: Source, points: pd.DataFrame) -> str:
    """Return the points' `large_shares`, or say that their estimators do not apply."""
    if "estimator" in points and not points.n.any():
        cells = zip(points.estimator, points.row, strict=True)
        if all(objection(source, estimator, row) for estimator, row in cells):
            return "does not apply"
    return large_shares(points)


def objection(source: Source, estimator: str, row: int) -> str:
    """Return a sentence on why an estimator does not apply to a scenario, or "" if it does."""
    study = source.study
    reason = source.methods[estimator].objection(study.scenarios[row].settings, study.times)
    return f"{estimator} does not apply, since {reason.partition(';')[0]}." if reason else ""


def sentences(source: Source, table: pd.DataFrame) -> Iterator[str]:
    """Give a caption's sentences on the networks that are left out, or that were redrawn."""
    if table.redrawn.max() > 0:
        yield f"Networks redrawn because their hosts failed: {_largest(table.redrawn)}."
    if table.no_result.max() > 0:
        yield f"Networks with no result: {_largest(table.no_result)}."
        yield from _reasons(source, table[table.no_result > 0])
    if table.not_run.max() > 0:
        yield f"Networks not run yet: {_largest(table.not_run)}."


def why_empty(source: Source, table: pd.DataFrame) -> list[str]:
    """Return sentences on why no point of a table has a result."""
    if table.empty:
        return [NO_SCENARIO]
    if table.not_run.min() == 1:
        return ["None of these networks has been run yet."]
    reasons = _reasons(source, table) or ["The score is undefined for each network here."]
    return ["There are no results in this slice.", *reasons]


def _reasons(source: Source, table: pd.DataFrame) -> list[str]:
    """Return the distinct reasons why networks of these points have no result."""
    rows = sorted(set(table.row))[:_MOST_EXAMINED]
    labels = table.columns.intersection(["row", "score", "estimator", "time"])
    reasons = []
    for point in table[table.row.isin(rows)].drop_duplicates(labels).to_dict("records"):
        settings = source.study.scenarios[point["row"]].settings
        estimator = point.get("estimator")
        time = source.design["time"].values.get(point.get("time", ""), math.inf)
        if estimator in source.methods and (reason := objection(source, estimator, point["row"])):
            reasons.append(reason)
        elif time < settings.dynamics.sampling_window / 2:
            reasons.append("A time whose sampling window would start before 0 is not sampled.")
        elif point["score"] == "precision":
            reasons.append("A network with no edge has no precision.")
        elif point["score"] in SCORES and point["n"]:
            reasons.append(_UNDEFINED)
    counts = progress(source, rows)
    if counts.no_network_found.any():
        reasons = [reason for reason in reasons if reason != _UNDEFINED]
        reasons.append("Where no network was found, too many hosts failed in every attempt.")
    if counts.error.any():
        reasons.append("Some failed; `sweep status` says why.")
    return list(dict.fromkeys(reasons))
