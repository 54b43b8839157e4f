"""The line of Python that goes with a plot. It needs nothing but `import sweep`."""

import keyword
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sweep.catalog.measures import PLOTTED
from sweep.plotting.slices import baseline_rows, slice_of
from sweep.plotting.source import Labels, Source
from sweep.study.design import Design
from sweep.study.figures.view import View

Keywords = dict[str, Any]  # For xarray's `sel`.


def slice_line(source: Source, view: View, names: Sequence[str] = ()) -> str:
    """Select these stored variables, or else those behind the view's scores, or its differences."""
    if view.baseline:
        return _differences_line(source, view)
    rows, at = slice_of(source.design, view)
    measures = [PLOTTED[score] for score in view.scores]
    names = names or list(dict.fromkeys(name for measure in measures for name in measure.needs))
    dims = {"network"} | _dims(source, names)
    for measure in measures:
        if measure.function:  # It sums over its variables' other dimensions, so those stay whole.
            dims -= _dims(source, measure.needs) - {"time", "estimator"}
    as_cube = _fits_cube(source.design, view)
    keywords = _scenario_keywords(source, rows, as_cube) | _keywords(source.design, at, dims)
    return _opened(source, as_cube) + _variables(names) + _sel(keywords)


def _differences_line(source: Source, view: View) -> str:
    """Compute the mean differences: a DataArray for one score, and a Dataset for several."""
    design = source.design
    rows, at = slice_of(design, view)
    name, label = view.baseline_label
    as_cube = _fits_cube(design, view) and (name in design.directions or name not in design.columns)
    comparisons = [({name: design[name].values[label]}, rows)]  # Baselines with their scenarios.
    if name in design.columns and not as_cube:
        # The baseline is no dimension of the results, so each scenario's own has to be named.
        by_baseline = defaultdict(list)
        for row, baseline_row in zip(rows, baseline_rows(design, view, rows), strict=True):
            if baseline_row >= 0:
                by_baseline[source.study.scenarios[baseline_row].label].append(row)
        comparisons = [({"scenario": other}, some) for other, some in by_baseline.items()]
    if not comparisons:
        return ""

    def differences(score: str) -> str:
        parts = []
        for baseline, compared in comparisons:
            keywords = _scenario_keywords(source, compared, as_cube)
            if len(comparisons) > 1:  # As lists, so that there is a dimension to join along.
                keywords = {"scenario": [source.study.scenarios[row].label for row in compared]}
            keywords |= _keywords(design, at, PLOTTED[score].dims)
            call = f"sweep.compare({_opened(source, as_cube)}, {score!r}, {_literal(baseline)})"
            parts.append(f"{call}.difference{_sel(keywords)}")
        return parts[0] + "".join(f".combine_first({part})" for part in parts[1:])

    first, *others = view.scores
    if not others:
        return differences(first)
    assigned = ", ".join(f"{score}={differences(score)}" for score in others)
    return f"{differences(first)}.to_dataset(name={first!r}).assign({assigned})"


def replay_line(source: Source, row: int, at: Mapping[str, str], names: Sequence[str]) -> str:
    """Select these variables of a network whose detail the store does not have."""
    labels = {name: [label] for name, label in at.items()}
    keywords = _keywords(source.design, labels, _dims(source, names))
    arguments = _replay_arguments(source, row, int(at["network"]))
    return f"sweep.replay({arguments}){_variables(names)}{_sel(keywords)}"


def trajectory_line(
    source: Source, row: int, network: int, host: int, end: float, steps: int
) -> str:
    """Replay one host's abundances at even steps from 0 to `end`."""
    arguments = _replay_arguments(source, row, network)
    arguments += f", [{end!r} * n / {steps} for n in range({steps + 1})], infer=False"
    if source.study.scenarios[row].settings.dynamics.sampling_window:
        arguments += ", window=False"
    return f"sweep.replay({arguments}).state.sel(host={host})"


def first_networks_line(source: Source, row: int, name: str, count: int) -> str:
    """Select a stored variable of one scenario's first networks."""
    scenario = _sel(_scenario_keywords(source, [row], as_cube=False))
    return f"{_opened(source, as_cube=False)}.{name}{scenario}.head(network={count})"


def list_line(lines: Sequence[str]) -> str:
    """Join the lines of several facets into one that gives a list."""
    return lines[0] if len(lines) == 1 else f"[{', '.join(lines)}]"


def _dims(source: Source, names: Sequence[str]) -> set[str]:
    return {dim for name in names for dim in source.store.variables[name].dims}


def _replay_arguments(source: Source, row: int, network: int) -> str:
    return f"{source.location.path!r}, {source.study.scenarios[row].label!r}, {network}"


def _fits_cube(design: Design, view: View) -> bool:
    """Say whether the scenarios shown are a block of `sweep.cube`, under these same labels."""
    types = (set(map(type, design[name].values.values())) for name in design.directions)
    is_plain = all(some <= {int, float} or some == {str} for some in types)
    return (
        is_plain and bool(design.study.axes) and not design.settings_off_grid(view.placed.values())
    )


def _opened(source: Source, as_cube: bool) -> str:
    opened = f"sweep.open({source.location.path!r})"
    return f"sweep.cube({opened})" if as_cube else opened


def _scenario_keywords(source: Source, rows: Sequence[int], as_cube: bool) -> Keywords:
    design, scenarios = source.design, source.study.scenarios
    if not as_cube:
        return _keyword("scenario", [scenarios[row].label for row in rows], len(scenarios))
    at = {
        name: list(dict.fromkeys(design.columns[name][row] for row in rows))
        for name in design.directions
    }
    return _keywords(design, at, design.directions)


def _keywords(design: Design, at: Labels, dims: Collection[str]) -> Keywords:
    """Return the keywords that select these labels, along those of `dims` that they narrow."""
    keywords: Keywords = {}
    for name, labels in at.items():
        if name not in dims:
            continue
        values = [design[name].values[label] for label in labels]
        if name == "species" and "partner" not in dims:  # Both of a pair lie along `species`.
            values = list(dict.fromkeys([*values, *map(int, at.get("partner", ()))]))
        if name == "species" and len(values) > 1:  # Their order says which is which.
            keywords[name] = values
        else:
            keywords |= _keyword(name, values, len(design[name].values))
    return keywords


def _keyword(name: str, values: list[Any], total: int) -> Keywords:
    """Select one value, or some of a dimension's `total`. All of them need no keyword."""
    if len(values) == 1:
        return {name: values[0]}
    return {name: values} if len(values) < total else {}


def _variables(names: Sequence[str]) -> str:
    return f".{names[0]}" if len(names) == 1 else f"[{list(names)!r}]"


def _sel(keywords: Keywords) -> str:
    if not keywords:
        return ""
    if all(name.isidentifier() and not keyword.iskeyword(name) for name in keywords):
        return f".sel({', '.join(f'{name}={_literal(some)}' for name, some in keywords.items())})"
    return f".sel({_literal(keywords)})"


def _literal(value: Any) -> str:
    """Return a value as Python. Unlike `repr`, this writes infinity so that it can be read back."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_literal(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return 'float("inf")' if value == math.inf else repr(value)
