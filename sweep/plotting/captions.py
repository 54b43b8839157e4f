"""What goes with a plot: its caption, and its table as others read it."""

import math
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from sweep.catalog.variables import SCORES, Status
from sweep.plotting.axes import words
from sweep.plotting.slices import QUANTILES, SHARES, baseline_rows, chosen
from sweep.plotting.source import Source
from sweep.study.design import Design
from sweep.study.figures.view import View

WORTH_A_LABEL = 0.05  # A larger share of networks is written beside its point.
NO_SCENARIO = "No scenario of this store has that combination of settings."
_MOST_LISTED = 10
_FIRST = ["mean", "se", "low", "high", *QUANTILES]


def phrase(design: Design, name: str, label: str) -> str:
    """A label that says what it is a label of, unless that is plain."""
    is_plain = name in ("score", "scenario", "estimator", "feature") or label == "equilibrium"
    text = words(name, label)
    if name == "graph" and name not in design.columns:
        return f"{label} graph"
    return text if is_plain else f"{design[name].title}: {text}"


def _species_names(design: Design, view: View, name: str) -> list[tuple[str, ...]]:
    """Give each list of names that the scenarios shown have, if this dimension is of species."""
    if name not in ("species", "partner"):
        return []
    scenarios = (design.study.scenarios[row] for row in chosen(design, view)[0])
    lists = dict.fromkeys(scenario.settings.community.names for scenario in scenarios)
    return [names for names in lists if names]


def is_named(design: Design, view: View, name: str) -> bool:
    """Say whether this dimension is of species that have names."""
    return bool(_species_names(design, view, name))


def called(design: Design, view: View, name: str, labels: Iterable[str]) -> list[str]:
    """Give labels as a reader should see them. Species that have names are called by those."""
    lists, texts = _species_names(design, view, name), []
    for label in labels:
        own = dict.fromkeys(names[int(label)] for names in lists if int(label) < len(names))
        texts.append(" or ".join(own) or words(name, label))
    return texts


def held(design: Design, view: View) -> Iterator[str]:
    """Sentences on what the plot holds fixed, or leaves out."""
    placed = list(view.placed.values())
    fixed = [n for n in view.at if n not in (*placed, "score")]
    fixed = [n for n in fixed if n != "scenario" or len(design[n].values) > 1]
    if fixed:
        parts = (f"{design[n].title}: {called(design, view, n, view.at[n])[0]}" for n in fixed)
        yield "; ".join(parts) + "."
    yield from _what_changes(design, view)
    yield from _dropped(design, view)
    for name, label in view.baseline.items():
        if view.at.get(name) == (label,):
            yield f"The baseline is the {design[name].title.lower()} shown, so nothing differs."
    for name in dict.fromkeys(placed):
        some, every = len(chosen(design, view)[1][name]), len(design[name].values)
        if name not in view.at and some < every:
            yield f"Only the first {some} of {every:,} labels of {name} are shown."


def _dropped(design: Design, view: View) -> Iterator[str]:
    """Name the dropped scenarios among those that are shown, and among their baselines."""
    if not (dropped := {*design.study.dropped}):
        return
    rows = chosen(design, view)[0]
    if view.baseline.keys() & design.columns.keys():
        rows = sorted({*rows, *baseline_rows(design, view, rows)} - {-1})
    labels = (design.study.scenarios[row].label for row in rows)
    if own := [label for label in labels if label in dropped]:
        yield f"Dropped from the study, but used here: {listed(own)}."


def listed(scenarios: Sequence[str]) -> str:
    """Join the labels of scenarios, which may have commas. Of very many, the rest are counted."""
    rest = len(scenarios) - _MOST_LISTED
    return "; ".join(scenarios[:_MOST_LISTED]) + f"; and {rest:,} more" * (rest > 0)


def _what_changes(design: Design, view: View) -> Iterator[str]:
    """Sentences on the settings that differ between the scenarios shown, but are on no role.

    They go by those scenarios' own settings, so they hold however the study was written.
    """
    rows = chosen(design, view)[0]
    placed = [name for name in dict.fromkeys(view.placed.values()) if name in design.columns]
    if not (rows and placed):
        return
    scenarios = pd.DataFrame(design.columns).iloc[rows]
    unseen = [n for n in design.settings if n not in placed and scenarios[n].nunique() > 1]

    def titles(names: Iterable[str]) -> str:
        *others, last = (design[name].title.lower() for name in names)
        return f"{', '.join(others)} and {last}" if others else last

    for name in (name for name in placed if name != "scenario"):
        others = [other for other in placed if other != name]
        if others:  # What follows another role does not change with this one.
            counts = scenarios.groupby(others)[unseen].nunique().max()
        else:
            counts = scenarios[unseen].nunique()
        if moving := [other for other in unseen if counts[other] > 1]:
            yield f"Scenarios that differ in {titles([name])} also differ in {titles(moving)}."

    if not (loose := design.loose(placed)):
        return
    if unseen:
        yield f"The scenarios shown also differ in {titles(unseen)}."
        return
    differing = titles(name for name in placed if name in design.settings)
    yield f"Shown are the scenarios that differ from the chosen one only in {differing}."
    if scenarios[loose[0]].nunique() == 1:
        yield f"None differs in {titles(loose[:1])} alone."
        yield "With the scenario on colour, all are shown."


def share(value: float) -> str:
    """Never 0% or 100% for what is not."""
    if math.isnan(value):
        return "-"
    return "<1%" if 0 < value < 0.005 else ">99%" if 0.995 <= value < 1 else f"{value:.0%}"


def span(shares: pd.Series) -> str:
    low, high = share(shares.min()), share(shares.max())
    return high if low == high else f"up to {high}"


def attrition_label(points: pd.DataFrame) -> str:
    kinds = {"redrawn": "redrawn", "no_result": "no result", "not_run": "not run"}
    return ", ".join(
        f"{span(points[name])} {text}"
        for name, text in kinds.items()
        if points[name].max() >= WORTH_A_LABEL
    )


def attrition(source: Source, table: pd.DataFrame) -> Iterator[str]:
    """Sentences on the networks that the scores leave out, or that were selected."""
    if table.redrawn.max() > 0:
        yield f"Networks redrawn because their hosts failed: {span(table.redrawn)}."
    if table.no_result.max() > 0:
        yield f"Networks with no result: {span(table.no_result)}."
        yield from _reasons(source, table[table.no_result > 0])
    if table.not_run.max() > 0:
        yield f"Networks not run yet: {span(table.not_run)}."


def _reasons(source: Source, table: pd.DataFrame) -> Iterator[str]:
    study, rows = source.study, sorted({*table.row})[:64]
    table = table[table.row.isin(rows)]
    reasons: dict[str, None] = {}
    methods = {method.label: method for method in study.estimators}
    for point in table.drop_duplicates(table.columns.intersection(_CELL)).to_dict("records"):
        settings, method = (
            study.scenarios[point["row"]].settings,
            methods.get(point.get("estimator")),
        )
        time = source.design["time"].values.get(point.get("time", ""), math.inf)
        if method and (objection := method.objection(settings)):
            reasons[f"{method.label} does not apply, since {objection.partition(';')[0]}."] = None
        elif time < settings.dynamics.sampling_window / 2:
            reasons["A time whose sampling window would start before 0 is not sampled."] = None
        elif point["score"] == "precision":
            reasons["A network with no edge has no precision."] = None
        elif point["score"] in SCORES and point["n"]:
            reasons["A score is undefined where its denominator is 0."] = None
    flags = source.kept(("flags", *rows), lambda: _flags(source, rows))
    if Status.NO_NETWORK_FOUND in flags:
        reasons = {r: None for r in reasons if "denominator" not in r}
        reasons["Where no network was found, too many hosts failed in every attempt."] = None
    if Status.ERROR in flags:
        reasons["Some failed; `sweep status` says why."] = None
    yield from reasons


_CELL = ["row", "score", "estimator", "time"]


def _flags(source: Source, rows: Sequence[int]) -> set[Status]:
    found = set()
    for start in range(0, len(rows), 16):
        status = source.read(["status"], rows[start : start + 16], {}).status.to_numpy()
        found |= {flag for flag in Status if (status == flag.value).any()}
    return found


def why_empty(source: Source, table: pd.DataFrame) -> list[str]:
    if table.empty:
        return [NO_SCENARIO]
    if table.not_run.min() == 1:
        return ["None of these networks has been run yet."]
    reasons = list(_reasons(source, table)) or ["The score is undefined for each network here."]
    return ["There are no results in this slice.", *reasons]


def published(source: Source, table: pd.DataFrame) -> pd.DataFrame:
    """With each scenario's whole label, as `sweep summary` has it, and the numbers last."""
    labels = [source.study.scenarios[row].label for row in table.row]
    text = [name for name in source.design.dimensions if name in table and name != "scenario"]
    text.sort(key=lambda name: (name not in source.design.columns, name not in ("time",)))
    numbers = [*_FIRST, *table.columns.difference([*text, *_FIRST, *SHARES], sort=False), *SHARES]
    numbers = [name for name in numbers if name in table and name not in ("row", "scenario")]
    table = table[[*text, *numbers]].copy()
    table.insert(0, "scenario", labels)
    for name in (
        n for n in text if n != "score" and source.design[n].is_numeric(table[n].unique())
    ):
        values = table[name].map(source.design[name].values.get)
        table[name] = table[name] if values.isin([math.inf]).any() else values
    return table
