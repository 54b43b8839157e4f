"""The numbers behind a plot of many networks: a row of statistics for each point."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis.comparison import interval
from sweep.analysis.measures import evaluate
from sweep.analysis.statistics import mean_and_error, quantiles
from sweep.catalog.measures import PLOTTED
from sweep.catalog.variables import SCORES, Status
from sweep.plotting.source import Labels, Source
from sweep.study.design import Design
from sweep.study.figures.fitting import dimensions, shown
from sweep.study.figures.view import View

QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}
SHARES = ["redrawn", "no_result", "not_run"]
_CELLS_AT_ONCE = 2**22
_readers = ThreadPoolExecutor(2, "sweep-slice")

# (score, rows, labels) -> statistics, along `scenario` and the score's dimensions
Reduce = Callable[[str, Sequence[int], Labels], xr.Dataset]


def chosen(design: Design, view: View) -> tuple[list[int], dict[str, tuple[str, ...]]]:
    """The rows of the scenarios that a fitted view shows, and its labels of each dimension."""
    placed = list(view.placed.values())
    names = (n for n in (*dimensions(design, view), *placed) if n in view.at or n in placed)
    at = {name: shown(design, view, name) for name in names}
    return design.rows(at, placed), at


def values(source: Source, score: str, rows: Sequence[int], at: Labels) -> xr.DataArray:
    """Each network's score."""
    record, design = PLOTTED[score], source.design
    wanted = {dim: [design[dim].values[label] for label in at[dim]] for dim in record.dims}
    stored = source.read(record.needs, rows, {dim: at[dim] for dim in record.dims})
    if record.pooled:
        stored = stored.assign_coords({d: v for d, v in wanted.items() if d not in stored.dims})
    left = {dim: some for dim, some in wanted.items() if dim not in ("time", "estimator", "rule")}
    return evaluate(stored, score).sel(left).transpose("scenario", *record.dims, "network")


def statistics(source: Source, view: View) -> pd.DataFrame:
    """Means with their 95% intervals: of the scores, or of their differences from a baseline."""

    def reduce(score: str, rows: Sequence[int], at: Labels) -> xr.Dataset:
        each = values(source, score, rows, at)
        numbers = np.ascontiguousarray(each, float)
        if view.baseline:
            numbers = numbers - _baseline(source, view, score, rows, at)
        mean, error, n = mean_and_error(numbers)
        columns = {"mean": mean, "se": error, "n": n}
        columns["low"], columns["high"], _ = interval(mean, error, n - 1)
        if view.plot == "distribution":
            columns |= zip(QUANTILES, quantiles(numbers, n, [*QUANTILES.values()]), strict=True)
        return xr.Dataset({name: (each.dims[:-1], column) for name, column in columns.items()})

    return tabulate(source, view, reduce)


def _baseline(
    source: Source, view: View, score: str, rows: Sequence[int], at: Labels
) -> np.ndarray:
    design, ((name, label),) = source.design, view.baseline.items()
    if name not in design.columns:
        return values(source, score, rows, {**at, name: [label]}).to_numpy()
    partners = baseline_rows(design, view, rows)
    found = values(source, score, sorted({max(row, 0) for row in partners}), at)
    return found.reindex(scenario=partners).to_numpy()


def baseline_rows(design: Design, view: View, rows: Sequence[int]) -> list[int]:
    """Give the row of the scenario that each of these is compared with, or -1 if there is none."""
    ((name, label),) = view.baseline.items()
    direction = design.stands_for.get(name, name)
    if direction in design.directions:
        fixed = [other for other in design.directions if other != direction]
    else:
        fixed = [other for other in design.settings if other != name]
    places = [
        tuple(design.columns[n][row] for n in fixed) for row in range(len(design.columns[name]))
    ]
    row_at = {place: row for row, place in enumerate(places) if design.columns[name][row] == label}
    return [row_at.get(places[row], -1) for row in rows]


def tabulate(source: Source, view: View, reduce: Reduce) -> pd.DataFrame:
    """`row` is the scenario's. The other labels are text, and the statistics follow them."""
    rows, at = chosen(source.design, view)
    if not rows:
        return pd.DataFrame({"row": [], "n": []})
    attrition = _readers.submit(
        source.kept, ("attrition", *rows), partial(_attrition, source, rows)
    )
    parts = []
    for score in view.scores:
        batches = _batches(rows, source.cells(PLOTTED[score].needs, at))
        reduced = _readers.map(partial(lambda s, some: reduce(s, some, at), score), batches)
        parts.append(_rows(source, score, rows, at, xr.concat(list(reduced), "scenario")))
    table = pd.concat(
        _with_attrition(source, part, score, attrition.result())
        for score, part in zip(view.scores, parts, strict=True)
    )
    for name, column in source.design.columns.items():
        table[name] = np.array(column, object)[table.row]
    return table.reset_index(drop=True)


def _batches(rows: Sequence[int], cells: int) -> Iterator[Sequence[int]]:
    size = max(1, _CELLS_AT_ONCE // cells)
    if size > 16:  # Reading spans the gaps between rows, and two threads share the work.
        size = max(16, min(size * len(rows) // (rows[-1] - rows[0] + 1), math.ceil(len(rows) / 2)))
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _rows(
    source: Source, score: str, rows: Sequence[int], at: Labels, reduced: xr.Dataset
) -> pd.DataFrame:
    dims = PLOTTED[score].dims
    labels = pd.MultiIndex.from_product([rows, *(at[dim] for dim in dims)], names=["row", *dims])
    ordered = reduced.transpose("scenario", *dims)
    columns = {name: column.to_numpy().ravel() for name, column in ordered.items()}
    table = pd.DataFrame(columns, labels).reset_index().assign(score=score)
    # A score that lacks a dimension of the others has the same value all along it.
    for name in at.keys() - {*table, *source.design.columns}:
        table = table.merge(pd.DataFrame({name: at[name]}), "cross")
    return table


def _attrition(source: Source, rows: Sequence[int]) -> dict[str, np.ndarray]:
    """Counts of networks, by scenario and then by estimator."""
    parts = []
    for some in _batches(rows, source.cells(["status", "attempts"], {})):
        stored = source.read(["status", "attempts"], some, {})
        status, attempts = stored.status.to_numpy(), stored.attempts.to_numpy()[..., None]
        flags = (status != Status.NOT_RUN.value, status == Status.DONE.value)
        flags += (attempts > 0, attempts > 1)  # type: ignore[assignment]
        parts.append(np.broadcast_arrays(*(np.count_nonzero(flag, axis=1) for flag in flags)))
    counts = dict(zip(("run", "done", "drawn", "redrawn"), np.hstack(parts), strict=True))
    return counts | {"rows": np.array(rows)}


def _with_attrition(
    source: Source, table: pd.DataFrame, score: str, counts: dict[str, np.ndarray]
) -> pd.DataFrame:
    places = counts["rows"].searchsorted(table.row)

    def count(name: str) -> pd.Series:
        if "estimator" not in PLOTTED[score].dims:
            return pd.Series(counts[name].max(axis=1)[places])
        columns = pd.Index(source.design["estimator"].values).get_indexer(table.estimator)
        return pd.Series(counts[name][places, columns])

    # A score may be undefined for a network that is done, like the precision of no edges.
    useful = table.n if score in SCORES else count("done")
    return table.assign(
        redrawn=count("redrawn") / count("drawn"),
        no_result=(1 - useful / count("run")).clip(0, 1),
        not_run=1 - count("run") / source.study.networks,
    )


def typical_network(source: Source, view: View, score: str, place: float = 0.5) -> int:
    """In a view of one point, the network whose score is at this place: 0 lowest, 1 highest."""
    rows, at = chosen(source.design, view)
    usual = {dim: [source.design.usual(dim)] for dim in PLOTTED[score].dims}
    each = values(source, score, rows, usual | at).to_numpy().ravel() if rows else np.zeros(1)
    defined = int(np.count_nonzero(~np.isnan(each)))
    return int(np.argsort(each, kind="stable")[int(place * max(defined - 1, 0))])
