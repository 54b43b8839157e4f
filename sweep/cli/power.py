"""What `power` prints. Its answer is first put as JSON, and the text is made from that."""

import math
from operator import itemgetter
from typing import Any

from sweep.analysis.statistics import count, mean_and_error
from sweep.analysis.wording import with_error
from sweep.cli.fitted_study import print_fit
from sweep.cli.text import print_columns, print_json
from sweep.sample_size.curves import Curve
from sweep.sample_size.search import Answer
from sweep.study.study import show_time

Json = dict[str, Any]
_SCORES = ("sensitivity", "precision", "false_edges")
_OTHER_TARGET = {"sensitivity": "precision", "precision": "sensitivity"}


def answer_as_json(answer: Answer, fitted: Json | None) -> Json:
    """Return a search's answer as strict JSON. `fitted` is from `write_fitted_study`, if any."""
    sensitivity, precision = next(iter(answer.curves.values())).targets
    targets = {"sensitivity": sensitivity, "precision": precision}
    results = []
    for (scenario, estimator), whole_curve in answer.curves.items():
        # The study's own number of hosts is always tried, even if it is above --max-hosts.
        curve = whole_curve.up_to(answer.most)
        points = _points(curve)
        by_hosts = {point["hosts"]: point for point in _points(whole_curve)}
        low, high = curve.interval() if curve.needed else (None, None)
        results.append(
            {
                "scenario": scenario,
                "estimator": estimator,
                "has_arcs": scenario not in answer.without_arcs,
                "hosts": curve.needed,
                "low": low,
                "high": high,
                "too_many": curve.too_many,
                "ceiling": {score: _ceiling(points, score, targets) for score in targets},
                "own": by_hosts.get(answer.own_hosts[scenario]),
                "curve": points,
            }
        )
    return targets | {
        "time": show_time(answer.time),
        "store": str(answer.location),
        "like": fitted,
        "results": results,
    }


def _points(curve: Curve) -> list[Json]:
    """Return each score's mean and standard error, for each number of hosts that was tried."""
    points = []
    for row, hosts in enumerate(curve.hosts.tolist()):
        point: Json = {"hosts": hosts, "networks": int(count(curve.false_edges[row]))}
        for score in _SCORES:
            estimate = mean_and_error(getattr(curve, score)[row])
            point[score] = None if math.isnan(estimate.mean) else float(estimate.mean)
            point[f"{score}_se"] = None if math.isnan(estimate.se) else float(estimate.se)
        points.append(point)
    return points


def _ceiling(points: list[Json], score: str, targets: dict[str, float]) -> Json | None:
    """Return where a score is best: while the other meets its target, or failing that anywhere."""
    other = _OTHER_TARGET[score]
    defined = [point for point in points if None not in (point[score], point[other])]
    if not defined:
        return None
    meeting_target = [point for point in defined if point[other] >= targets[other]]
    best = max(meeting_target or defined, key=itemgetter(score))
    return {key: best[key] for key in ("hosts", score, other)}


def print_answer(answer: Json, as_json: bool) -> None:
    """Print what `answer_as_json` returned, as it is or as text."""
    if as_json:
        print_json(answer)
        return
    if answer["like"]:
        print_fit(answer["like"])
    header = ["scenario", "estimator", "hosts", "sensitivity", "precision", "false edges"]
    with_arcs = [result for result in answer["results"] if result["has_arcs"]]

    print(f"The curves, at {answer['time']}: means over networks ± their standard errors.\n")
    rows = [_row(result, point) for result in with_arcs for point in result["curve"]]
    print_columns([header, *rows], left=2, indent="  ")

    whose = "your" if answer["like"] else "the study's"
    print(f"\nWhat to expect from {whose} own number of samples:\n")
    rows = [_row(result, result["own"]) for result in answer["results"] if result["own"]]
    print_columns([header, *rows], left=2, indent="  ")

    print(
        f"\nSamples for a sensitivity of {answer['sensitivity']:g} and a precision of "
        f"{answer['precision']:g}:\n"
    )
    rows = [
        [result["scenario"], result["estimator"], _verdict(result, answer["sensitivity"])]
        for result in with_arcs
    ]
    print_columns(rows, left=3, indent="  ")
    print(f"\n`sweep explore {answer['store']}` plots the curves.")


def _row(result: Json, point: Json) -> list[object]:
    numbers = {key: math.nan if value is None else value for key, value in point.items()}
    scores = (with_error(numbers[score], numbers[f"{score}_se"]) for score in _SCORES)
    return [result["scenario"], result["estimator"], point["hosts"], *scores]


def _verdict(result: Json, target_sensitivity: float) -> str:
    """Say how many samples one estimator needs in one scenario, or why no number will do."""
    if not any(point["networks"] for point in result["curve"]):
        return "has no results: it does not apply, or no network was found"
    most = result["curve"][-1]["hosts"]
    if result["hosts"]:
        high = result["high"] or f"over {most}, or never"
        verdict = f"{result['hosts']} (95% interval {result['low']} to {high})"
        if result["too_many"]:
            verdict += f"; by {result['too_many']} they are missed again"
        return verdict

    ceilings = [
        f"{score} {point[score]:.3f} (at {point['hosts']}, with {other} {point[other]:.3f})"
        for score, other in _OTHER_TARGET.items()
        if (point := result["ceiling"][score])
    ]
    if not ceilings:
        return f"no number up to {most} reaches both. It finds no edge"
    verdict = f"no number up to {most} reaches both. The ceilings are {' and '.join(ceilings)}"
    # With no samples nothing is found, so even a curve of one point can be rising.
    sensitivities = [0, *(point["sensitivity"] or 0 for point in result["curve"])]
    if sensitivities[-2] < sensitivities[-1] < target_sensitivity:
        verdict += "; sensitivity is still rising, so try a larger --max-hosts"
    return verdict
