"""The line of Python that goes with a plot. It needs nothing but `import sweep`."""

import keyword
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sweep.catalog.measures import PLOTTED
from sweep.catalog.variables import VARIABLES
from sweep.plotting.slices import baseline_rows, chosen
from sweep.plotting.source import Labels, Source
from sweep.study.design import Design
from sweep.study.figures.view import View


def selection(source: Source, view: View, names: Sequence[str] = ()) -> str:
    """Select these stored variables, or else those behind the view's scores, or its differences."""
    if view.baseline:
        return _differences(source, view)
    design, (rows, at) = source.design, chosen(source.design, view)
    names = names or list(dict.fromkeys(n for s in view.scores for n in PLOTTED[s].needs))
    dims = {"network", *(dim for name in names for dim in VARIABLES[name].dims)}
    for score in (PLOTTED[score] for score in view.scores if PLOTTED[score].function):
        # A derived score sums over its variables' other dimensions, so those stay whole.
        dims -= {dim for n in score.needs for dim in VARIABLES[n].dims} - {"time", "estimator"}
    results, scenarios = _scenarios(source, rows, _fits_cube(design, view))
    return results + _variables(names) + _sel(scenarios | _within(design, at, dims))


def _differences(source: Source, view: View) -> str:
    """Give the mean differences: a DataArray for one score, and a Dataset for several."""
    design, (rows, at) = source.design, chosen(source.design, view)
    ((name, label),) = view.baseline.items()
    as_cube = _fits_cube(design, view) and (name in design.directions or name not in design.columns)
    comparisons = [({name: design[name].values[label]}, rows)]
    if name in design.columns and not as_cube:
        # The baseline is no dimension of the results, so each scenario's own has to be named.
        by_baseline = defaultdict(list)
        for row, baseline in zip(rows, baseline_rows(design, view, rows), strict=True):
            if baseline >= 0:
                by_baseline[source.study.scenarios[baseline].label].append(row)
        comparisons = [({"scenario": other}, some) for other, some in by_baseline.items()]
    if not comparisons:
        return ""

    lines = {}
    for score in view.scores:
        parts = []
        for labels, some in comparisons:
            results, scenarios = _scenarios(source, some, as_cube)
            if len(comparisons) > 1:  # As lists, so that there is a dimension to join along.
                scenarios = {"scenario": [source.study.scenarios[row].label for row in some]}
            place = _sel(scenarios | _within(design, at, {*PLOTTED[score].dims}))
            parts.append(
                f"sweep.compare({results}, {score!r}, {_literal(labels)}).difference{place}"
            )
        lines[score] = parts[0] + "".join(f".combine_first({part})" for part in parts[1:])
    first, *others = view.scores
    if not others:
        return lines[first]
    assigned = ", ".join(f"{score}={lines[score]}" for score in others)
    return f"{lines[first]}.to_dataset(name={first!r}).assign({assigned})"


def replayed(source: Source, row: int, at: Mapping[str, str], names: Sequence[str]) -> str:
    """Select these variables of a network whose detail the store does not have."""
    dims = {dim for name in names for dim in VARIABLES[name].dims}
    place = _within(source.design, {name: [label] for name, label in at.items()}, dims)
    return (
        f"sweep.replay({_network(source, row, int(at['network']))}){_variables(names)}{_sel(place)}"
    )


def path(source: Source, row: int, network: int, host: int, end: float, steps: int) -> str:
    """Give one host's abundances at even steps from 0 to `end`."""
    options = f"[{end!r} * n / {steps} for n in range({steps + 1})], infer=False"
    if source.study.scenarios[row].settings.dynamics.sampling_window:
        options += ", window=False"
    return f"sweep.replay({_network(source, row, network)}, {options}).state.sel(host={host})"


def first_networks(source: Source, row: int, name: str, count: int) -> str:
    """Select a stored variable of one scenario's first networks."""
    results, scenario = _scenarios(source, [row], as_cube=False)
    return f"{results}.{name}{_sel(scenario)}.head(network={count})"


def together(lines: Sequence[str]) -> str:
    """Join the lines of several facets into one that gives a list."""
    return lines[0] if len(lines) == 1 else f"[{', '.join(lines)}]"


def _network(source: Source, row: int, network: int) -> str:
    return f"{source.location.path!r}, {source.study.scenarios[row].label!r}, {network}"


def _fits_cube(design: Design, view: View) -> bool:
    """Say whether the scenarios shown are a block of `sweep.cube`, under these same labels."""
    kinds = ({type(v) for v in design[name].values.values()} for name in design.directions)
    is_plain = all(some <= {int, float} or some == {str} for some in kinds)
    return is_plain and bool(design.study.axes) and not design.loose(view.placed.values())


def _scenarios(source: Source, rows: Sequence[int], as_cube: bool) -> tuple[str, dict[str, Any]]:
    """Give the code that opens the results, and the keywords that select these scenarios there."""
    design, opened = source.design, f"sweep.open({source.location.path!r})"
    if not as_cube:
        labels = [source.study.scenarios[row].label for row in rows]
        return opened, _keyword("scenario", labels, len(source.study.scenarios))
    at = {n: list(dict.fromkeys(design.columns[n][row] for row in rows)) for n in design.directions}
    return f"sweep.cube({opened})", _within(design, at, {*at})


def _within(design: Design, at: Labels, dims: set[str]) -> dict[str, Any]:
    """Give the keywords that select these labels, along those of `dims` that they narrow."""
    keywords: dict[str, Any] = {}
    for name in (name for name in at if name in dims):
        values = [design[name].values[label] for label in at[name]]
        if name == "species" and "partner" not in dims:  # Both of a pair lie along `species`.
            values = list(dict.fromkeys([*values, *map(int, at.get("partner", ()))]))
        if name == "species" and len(values) > 1:  # Their order says which is which.
            keywords[name] = values
        else:
            keywords |= _keyword(name, values, len(design[name].values))
    return keywords


def _keyword(name: str, values: Sequence[Any], every: int) -> dict[str, Any]:
    if len(values) == 1:
        return {name: values[0]}
    return {name: list(values)} if len(values) < every else {}


def _variables(names: Sequence[str]) -> str:
    return f".{names[0]}" if len(names) == 1 else f"[{list(names)!r}]"


def _sel(keywords: dict[str, Any]) -> str:
    if not keywords:
        return ""
    if all(name.isidentifier() and not keyword.iskeyword(name) for name in keywords):
        return f".sel({', '.join(f'{name}={_literal(some)}' for name, some in keywords.items())})"
    return f".sel({_literal(keywords)})"


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_literal(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return 'float("inf")' if value == math.inf else repr(value)
