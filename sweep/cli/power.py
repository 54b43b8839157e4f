"""What `power` prints."""

import json
import math
import os
import sys
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from sweep.analysis.statistics import mean_and_error
from sweep.analysis.wording import with_error
from sweep.cli.surveys import as_read
from sweep.cli.text import print_columns
from sweep.errors import InputError
from sweep.formats.tables.table import Table
from sweep.sample_size.curves import Curve
from sweep.sample_size.likeness import fit
from sweep.sample_size.search import Answer
from sweep.study.files import find, shipped
from sweep.study.study import show_time
from sweep.survey.checks import mixed_habitats
from sweep.survey.choices import Choices, choose

_SCORES = ("sensitivity", "precision", "false_edges")


def write_like(table: Table, scale: str | None, base: str | None, out: Path) -> dict[str, Any]:
    """Fit a study to the table, write it, and show how alike they are."""
    choices = choose(table, None, scale, {})
    lines = [as_read(table, choices), *table.notes]
    lines += [f"Warning: {warning}" for warning in table.warnings]
    print(*lines, "Fitting a study to it.", sep="\n", file=sys.stderr)
    if base and find(base) != shipped().get(base):
        base = Path(os.path.relpath(find(base), out.parent)).as_posix()
    likeness = fit(table, choices, base)
    if out.exists() and out.read_text("utf-8", "replace") != likeness.text:
        raise InputError(
            f"{out} exists, with another study; give it to `sweep power`, or choose another --out"
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(likeness.text, encoding="utf-8")
    gap = float(np.abs(np.diff(likeness.prevalence, axis=0)).mean())
    both = {name: {"real": a, "simulated": b} for name, (a, b) in likeness.comparison.items()}
    return {
        "study": str(out),
        "roles": table.roles,
        "comparison": both,
        "prevalence_error": gap,
        "notes": [*likeness.notes, *_habitats(table, choices)],
    }


def _habitats(table: Table, choices: Choices) -> list[str]:
    values = table.values[np.ix_(choices.samples, choices.taxa)]
    samples = [
        name for name, is_used in zip(table.samples, choices.samples, strict=True) if is_used
    ]
    return [
        f"\nWarning: {caution} The simulations have one habitat, so they say nothing of the edges "
        "that habitats make or hide. For a true forecast, fit each habitat's samples alone."
        for caution in mixed_habitats(values, samples, [np.arange(len(values))], choices.scale)
    ]


def described(answer: Answer, like: dict[str, Any] | None) -> dict[str, Any]:
    """As strict JSON."""
    results = []
    for (case, estimator), whole in answer.curves.items():
        points = list(_points(whole))
        own = next((point for point in points if point["hosts"] == answer.own_hosts[case]), None)
        result = {
            "scenario": case,
            "estimator": estimator,
            "has_arcs": case not in answer.without_arcs,
        }
        curve, points = whole.up_to(answer.most), [p for p in points if p["hosts"] <= answer.most]
        result |= {"hosts": curve.needed, "low": None, "high": None, "too_many": curve.too_many}
        if curve.needed:
            result["low"], result["high"] = curve.interval()
        results.append(result | {"ceiling": _ceiling(curve, points), "own": own, "curve": points})
    targets = dict(zip(_SCORES, next(iter(answer.curves.values())).targets, strict=False))
    return targets | {
        "time": show_time(answer.time),
        "store": str(answer.location),
        "like": like,
        "results": results,
    }


def _points(curve: Curve) -> Iterator[dict[str, Any]]:
    statistics = {name: mean_and_error(getattr(curve, name)) for name in _SCORES}
    for n, hosts in enumerate(curve.hosts.tolist()):
        point = {"hosts": hosts, "networks": int(statistics["false_edges"][2][n])}
        for name, (mean, error, _) in statistics.items():
            numbers = (None if math.isnan(x) else float(x) for x in (mean[n], error[n]))
            point |= zip((name, f"{name}_se"), numbers, strict=True)
        yield point


def _ceiling(curve: Curve, points: list[dict[str, Any]]) -> dict[str, Any]:
    """The best of each score: where the other meets its target, or else anywhere."""
    ceiling = {}
    for (name, other), target in zip(
        (_SCORES[:2], _SCORES[1::-1]), curve.targets[::-1], strict=True
    ):
        defined = [
            point for point in points if point[name] is not None and point[other] is not None
        ]
        met = [point for point in defined if point[other] >= target]
        best = max(met or defined, key=itemgetter(name), default=None)
        ceiling[name] = best and {key: best[key] for key in ("hosts", name, other)}
    return ceiling


def print_answer(found: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(found, indent=2, allow_nan=False))
        return
    if like := found["like"]:
        print(f"Wrote {like['study']}, whose tables compare with yours like this:\n")
        rows = ((name, *map(_number, pair.values())) for name, pair in like["comparison"].items())
        print_columns([("", "yours", "simulated"), *rows], left=1, indent="  ")
        print(
            f"\nA taxon's prevalence is off by {like['prevalence_error']:.3f} on average.",
            *like["notes"],
        )
        print(
            "A table cannot tell how dense or strong interactions are, so the answers span a "
            "range.\n"
        )

    results, header = found["results"], ["scenario", "estimator"]
    print(f"The curves, at {found['time']}: means over networks ± their standard errors.\n")
    columns = [*header, "hosts", "sensitivity", "precision", "false edges"]
    print_columns(
        [columns, *(_row(one, p) for one in results if one["has_arcs"] for p in one["curve"])],
        2,
        "  ",
    )
    whose = "your" if like else "the study's"
    print(f"\nWhat to expect from {whose} own number of samples:\n")
    print_columns([columns, *(_row(one, one["own"]) for one in results if one["own"])], 2, "  ")
    print(
        f"\nSamples for a sensitivity of {found['sensitivity']:g} and a precision of "
        f"{found['precision']:g}:\n"
    )
    verdicts = (
        (one["scenario"], one["estimator"], _verdict(one, found["sensitivity"]))
        for one in results
        if one["has_arcs"]
    )
    print_columns(verdicts, 3, "  ")
    print(f"\n`sweep explore {found['store']}` plots the curves.")


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _row(result: dict[str, Any], point: dict[str, Any]) -> list[object]:
    pairs = (
        [math.nan if point[key] is None else point[key] for key in (name, f"{name}_se")]
        for name in _SCORES
    )
    return [
        result["scenario"],
        result["estimator"],
        point["hosts"],
        *(with_error(*pair) for pair in pairs),
    ]


def _verdict(result: dict[str, Any], target: float) -> str:
    if not any(point["networks"] for point in result["curve"]):
        return "has no results: it does not apply, or no network was found"
    most = result["curve"][-1]["hosts"]
    if result["hosts"]:
        interval = f"95% interval {result['low']} to {result['high'] or f'over {most}, or never'}"
        return f"{result['hosts']} ({interval})" + (
            f"; by {result['too_many']} they are missed again" if result["too_many"] else ""
        )
    best = [
        f"{name} {point[name]:.3f} (at {point['hosts']}, with {other} {point[other]:.3f})"
        for name, other in (_SCORES[:2], _SCORES[1::-1])
        if (point := result["ceiling"][name])
    ]
    *_, before, last = [0, *(point["sensitivity"] or 0 for point in result["curve"])]
    rising = "; sensitivity is still rising, so try a larger --max-hosts" * (before < last < target)
    ceilings = f"The ceilings are {' and '.join(best)}{rising}" if best else "It finds no edge"
    return f"no number up to {most} reaches both. {ceilings}"
