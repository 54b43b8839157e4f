"""The numbers behind a plot of many networks: a row of statistics for each point."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from sweep.analysis.measures import evaluate, require_stored
from sweep.analysis.networks import reduce_score, reduce_variables
from sweep.analysis.reductions import PROGRESS, REDRAWN, batch_shape
from sweep.arrays import Array
from sweep.catalog.measures import PLOTTED
from sweep.catalog.variables import SCORES
from sweep.plotting.source import NARROWED, Labels, Source
from sweep.study.design import Design
from sweep.study.figures.fitting import dimensions, shown_labels
from sweep.study.figures.view import View

QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}
SHARES = ["redrawn", "no_result", "not_run"]  # Of a point's networks.

# Takes a score, the rows of some scenarios and the labels of the other dimensions. Returns
# statistics along `scenario` and the score's dimensions.
Reduce = Callable[[str, Sequence[int], Labels], xr.Dataset]


class Slice(NamedTuple):
    """The part of a store that a view shows."""

    rows: list[int]  # Of its scenarios, in the store.
    labels: dict[str, tuple[str, ...]]  # By dimension.


def slice_of(design: Design, view: View) -> Slice:
    """Return the slice that a fitted view shows."""
    placed = list(view.placed.values())
    names = [name for name in (*dimensions(design, view), *placed) if name in (*view.at, *placed)]
    labels = {name: shown_labels(design, view, name) for name in names}
    return Slice(design.rows(labels, placed), labels)


def _network_scores(source: Source, score: str, rows: Sequence[int], at: Labels) -> xr.DataArray:
    measure = PLOTTED[score]
    wanted = {dim: [source.design[dim].values[label] for label in at[dim]] for dim in measure.dims}
    require_stored(source.store.variables, score)
    stored = source.read(measure.needs, rows, {dim: at[dim] for dim in measure.dims})
    if measure.pooled:  # It takes its options from the coordinates.
        stored = stored.assign_coords(
            {dim: wanted[dim] for dim in wanted if dim not in stored.dims}
        )
    scores = evaluate(stored, score).sel(
        {dim: wanted[dim] for dim in wanted if dim not in NARROWED}
    )
    return scores.transpose("scenario", *measure.dims, "network")


def score_table(source: Source, view: View) -> pd.DataFrame:
    """Tabulate means with their 95% intervals: of scores, or of differences from a baseline."""

    def reduce(score: str, rows: Sequence[int], at: Labels) -> xr.Dataset:
        scores = _network_scores(source, score, rows, at)
        if view.baseline:
            scores = scores.astype(float) - _baseline_scores(source, view, score, rows, at)
        return reduce_score(scores, QUANTILES if view.plot == "distribution" else None)

    return tabulate(source, view, reduce)


def _baseline_scores(
    source: Source, view: View, score: str, rows: Sequence[int], at: Labels
) -> Array:
    name, label = view.baseline_label
    if name not in source.design.columns:
        return _network_scores(source, score, rows, {**at, name: [label]}).to_numpy()
    baselines = baseline_rows(source.design, view, rows)
    scores = _network_scores(source, score, sorted({max(row, 0) for row in baselines}), at)
    return scores.reindex(scenario=baselines).to_numpy()


def baseline_rows(design: Design, view: View, rows: Sequence[int]) -> list[int]:
    """Return the row of the scenario that each of these is compared with, or -1 if it has none."""
    name, label = view.baseline_label
    direction = design.stands_for.get(name, name)
    if direction in design.directions:
        same = [other for other in design.directions if other != direction]
    else:
        same = [other for other in design.settings if other != name]

    def place(row: int) -> tuple[str, ...]:
        return tuple(design.columns[other][row] for other in same)

    candidates = {place(row): row for row, text in enumerate(design.columns[name]) if text == label}
    return [candidates.get(place(row), -1) for row in rows]


def tabulate(source: Source, view: View, reduce: Reduce) -> pd.DataFrame:
    """Return a row for each point of a view: its labels as text, its statistics and its `SHARES`.

    The column `row` is the place of the point's scenario in the store.
    """
    rows, at = slice_of(source.design, view)
    if not rows:
        return pd.DataFrame({"row": [], "n": []})
    parts = []
    for score in view.scores:
        batches = _batches(source, rows, PLOTTED[score].needs, at)
        reduced = xr.concat([reduce(score, batch, at) for batch in batches], "scenario")
        part = _as_table(source, score, rows, at, reduced)
        parts.append(_with_shares(source, part, score, progress(source, rows)))
    table = pd.concat(parts, ignore_index=True)
    for name, column in source.design.columns.items():
        table[name] = np.array(column, object)[table.row]
    return table


def _batches(
    source: Source, rows: Sequence[int], names: Sequence[str], at: Labels
) -> list[Sequence[int]]:
    """Split scenarios into batches that fit in memory, with the rows between them."""
    chunks = {"scenario": rows[-1] + 1, "rest": source.values_per_network(names, at)}
    size = batch_shape(chunks, source.study.networks)["scenario"]
    return [list(batch) for _, batch in groupby(rows, key=lambda row: row // size)]


def _as_table(
    source: Source, score: str, rows: Sequence[int], at: Labels, reduced: xr.Dataset
) -> pd.DataFrame:
    dims = PLOTTED[score].dims
    labels = [rows, *(at[dim] for dim in dims)]
    index = pd.MultiIndex.from_product(labels, names=["row", *dims])
    ordered = reduced.transpose("scenario", *dims)
    columns = {name: values.to_numpy().ravel() for name, values in ordered.items()}
    table = pd.DataFrame(columns, index).reset_index().assign(score=score)
    # A score that lacks a dimension of the others has the same value all along it.
    for name in at.keys() - {*table, *source.design.columns}:
        table = table.merge(pd.DataFrame({name: at[name]}), "cross")
    return table


def progress(source: Source, rows: Sequence[int]) -> pd.DataFrame:
    """Return the share `redrawn`, and the count of networks in each state, by row and estimator."""
    return source.cached(_read_progress, source, tuple(rows))


def _read_progress(source: Source, rows: Sequence[int]) -> pd.DataFrame:
    names = ["status", "attempts"]
    counts = (
        reduce_variables(source.read(names, batch, {}), [REDRAWN, PROGRESS])
        for batch in _batches(source, rows, names, {})
    )
    return pd.concat(xr.Dataset(part).to_dataframe(["scenario", "estimator"]) for part in counts)


def _with_shares(
    source: Source, table: pd.DataFrame, score: str, counts: pd.DataFrame
) -> pd.DataFrame:
    counts = counts.assign(run=source.study.networks - counts.not_run)
    if "estimator" in PLOTTED[score].dims:
        counts = counts.reindex(pd.MultiIndex.from_frame(table[["row", "estimator"]]))
    else:
        counts = counts.groupby("scenario").max().loc[table.row]
    counts = counts.set_axis(table.index)
    # A score may be undefined for a network that is done, like the precision of no edges.
    with_result = table.n if score in SCORES else counts.done
    return table.assign(
        redrawn=counts.redrawn,
        no_result=(1 - with_result / counts.run).clip(0, 1),
        not_run=1 - counts.run / source.study.networks,
    )


def ranked_network(source: Source, view: View, score: str, rank: float) -> int:
    """Return the network of a view's one point whose score has this rank: 0 lowest, 1 highest."""
    rows, at = slice_of(source.design, view)
    if not rows:
        return 0
    usual = {dim: [source.design.usual_label(dim)] for dim in PLOTTED[score].dims}
    scores = _network_scores(source, score, rows, usual | at).to_numpy().ravel()
    defined = int(np.count_nonzero(~np.isnan(scores)))
    return int(np.argsort(scores, kind="stable")[int(rank * max(defined - 1, 0))])
