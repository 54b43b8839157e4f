"""What goes with a plot: its caption, its table as others read it, and its line of xarray."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from sweep.catalog.measures import PLOTTED
from sweep.catalog.variables import SCORES, VARIABLES, Status
from sweep.study.design import Design
from sweep.study.view import View
from sweep.views.axes import words
from sweep.views.slices import QUANTILES, SHARES, chosen
from sweep.views.source import Source

WORTH_A_LABEL = 0.05  # A larger share of networks is written beside its point.
NO_SCENARIO = "No scenario of this store has that combination of settings."
_FIRST = ["mean", "se", "low", "high", *QUANTILES]


def phrase(design: Design, name: str, label: str) -> str:
    """A label that says what it is a label of, unless that is plain."""
    is_plain = name in ("score", "scenario", "estimator", "feature") or label == "equilibrium"
    text = words(name, label)
    if name == "graph" and name not in design.columns:
        return f"{label} graph"
    return text if is_plain else f"{design[name].title}: {text}"


def held(design: Design, view: View) -> Iterator[str]:
    """Sentences on what the plot holds fixed, or leaves out."""
    placed = list(view.placed.values())
    fixed = [n for n in view.at if n not in (*placed, "score")]
    fixed = [n for n in fixed if n != "scenario" or len(design[n].values) > 1]
    if fixed:
        yield "; ".join(f"{design[n].title}: {words(n, view.at[n][0])}" for n in fixed) + "."
    if loose := design.loose(placed):
        titles = " and ".join(design[name].title.lower() for name in loose)
        yield f"Shown are the scenarios that differ from the chosen one only in {titles}."
        if len({design.columns[loose[0]][row] for row in chosen(design, view)[0]}) == 1:
            yield "No other does. With the scenario on colour, all are shown."
    for name, label in view.baseline.items():
        if view.at.get(name) == (label,):
            yield f"The baseline is the {design[name].title.lower()} shown, so nothing differs."
    for name in dict.fromkeys(placed):
        axis = design.stands_for.get(name)
        if others := [n for n, its in design.stands_for.items() if its == axis and n != name]:
            titles = " and ".join(design[other].title.lower() for other in others)
            yield f"With {design[name].title.lower()} also changes {titles}."
        some, every = len(chosen(design, view)[1][name]), len(design[name].values)
        if name not in view.at and some < every:
            yield f"Only the first {some} of {every:,} labels of {name} are shown."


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


def selection(source: Source, view: View, names: Iterable[str] = ()) -> str:
    """A line of Python that selects the stored variables behind a view."""
    design, (rows, at) = source.design, chosen(source.design, view)
    names = list(names or dict.fromkeys(n for s in view.scores for n in PLOTTED[s].needs))
    opened, placed = f"sweep.open({source.location.path!r})", view.placed.values()
    chosen_values: dict[str, list[Any]] = {}
    if is_cube := source.study.axes and not design.loose(placed) and _is_whole(design):
        opened = f"sweep.cube({opened})"
        for name in design.directions:
            labels = dict.fromkeys(design.columns[name][row] for row in rows)
            chosen_values[name] = [design[name].values[label] for label in labels]
    else:
        chosen_values["scenario"] = [source.study.scenarios[row].label for row in rows]
    own = {"network", *(dim for name in names for dim in VARIABLES[name].dims)}
    # A derived score sums over its variables' other dimensions, so those stay whole.
    is_derived = any(PLOTTED[score].function for score in view.scores)
    for name in (n for n in at if n in own and (n in ("time", "estimator") or not is_derived)):
        chosen_values[name] = [design[name].values[label] for label in at[name]]
    if "partner" in at and "partner" not in own and "species" in own:
        chosen_values["species"] += [int(label) for label in at["partner"]]

    arguments = {}
    for name, some in chosen_values.items():
        is_flat = name == "scenario" and not is_cube
        every = len(source.study.scenarios) if is_flat else len(design[name].values)
        if len(some) == 1 or len(some) < every:
            arguments[name] = _literal(some[0] if len(some) == 1 else some)
    inner = ", ".join(f"{name}={text}" for name, text in arguments.items())
    if not all(name.isidentifier() for name in arguments):
        inner = "{" + ", ".join(f"{name!r}: {text}" for name, text in arguments.items()) + "}"
    variables = f".{names[0]}" if len(names) == 1 else f"[{names!r}]"
    for name, label in view.baseline.items():
        is_dimension = name not in design.columns or name in design.directions
        is_dimension &= bool(is_cube or not source.study.axes)
        if len(view.scores) == 1 and not is_derived and is_dimension:
            baseline = f"{{{name!r}: {_literal(design[name].values[label])}}}"
            opened, variables = f"sweep.compare({opened}, {names[0]!r}, {baseline})", ".difference"
    return f"{opened}{variables}" + (f".sel({inner})" if inner else "")


def _is_whole(design: Design) -> bool:
    """Whether `sweep.cube` labels each axis with these same values."""
    kinds = ({type(v) for v in design[name].values.values()} for name in design.directions)
    return all(some <= {int, float} or some == {str} for some in kinds)


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return 'float("inf")' if value == math.inf else repr(value)
