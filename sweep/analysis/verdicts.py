"""`sweep.claims`: a verdict on each claim of a store's study."""

import json
import math
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from dask.base import compute

from sweep.analysis.measures import evaluate_pooled, requested_measure, require_stored
from sweep.analysis.statistics import mean_and_error
from sweep.arrays import Floats
from sweep.catalog.measures import MEASURES, measures
from sweep.catalog.variables import VARIABLES
from sweep.errors import InputError
from sweep.study.claim import Case, Cell, Claim

_BYTES_TO_READ_AT_ONCE = 2**27
_COLUMN_TYPES = {
    "claim": str,
    "case": str,
    "verdict": str,
    "measured": float,
    "low": float,
    "high": float,
    "n": int,
    "expected": str,
    "says": str,
}


def claims(results: xr.Dataset) -> pd.DataFrame:
    """Return a verdict on each case of each claim that the study makes.

    A verdict rests on the mean over networks and its 95% interval. A claim `holds` if the whole
    interval lies where it says, and is `contradicted` if none of it does. Otherwise it is
    `unclear`, as it is when there are no results for it.

    Args:
        results: All that `sweep.open` or `sweep.run` returns. Claims name their own labels, so a
            selection or a cube is refused.

    Returns:
        A DataFrame with a row for each case, and these columns:

        - `claim`, `case`, `verdict`: the claim's name, the labels of the case, and the verdict.
        - `measured`, `low`, `high`, `n`: the mean, its interval, and the number of networks.
        - `expected`, `says`: where the mean should lie, and the claim in words.
    """
    if not _is_whole_store(results):
        raise InputError("claims takes the whole of sweep.open(store), not a selection or a cube")
    study = results.attrs["study"]
    if isinstance(study, str):  # The results have been through netCDF.
        study = json.loads(study)
    stated = [Claim.from_json(claim) for claim in study["claims"]]
    cells = {cell for claim in stated for case in claim.cases for cell in case.cells}
    values = _measure_cells(results, cells, study["analyses"])
    rows = [_judge(claim, case, values) for claim in stated for case in claim.cases]
    return pd.DataFrame(rows, columns=list(_COLUMN_TYPES)).astype(_COLUMN_TYPES)


def _is_whole_store(results: object) -> bool:
    """Say whether these are a store's results, with no dimension selected away or rearranged."""
    return (
        isinstance(results, xr.Dataset)
        and "study" in results.attrs
        and "status" in results
        and all(
            results[name].dims == ("scenario", "network", *variable.dims)
            for name, variable in VARIABLES.items()
            if name in results
        )
    )


def _measure_cells(
    results: xr.Dataset, cells: Collection[Cell], analyses: Collection[str]
) -> dict[Cell, Floats]:
    """Return each network's value of each cell, computing what they share only once."""
    scores = {cell.score for cell in cells} & measures(analyses).keys()
    for score in sorted(scores):
        require_stored(results, score)
    needed = results[list({name for score in scores for name in MEASURES[score].needs})]
    if needed.nbytes < _BYTES_TO_READ_AT_ONCE:  # Dask's cost for each case would outweigh the work.
        results = results.assign(needed.compute().data_vars)
    measured = {
        score: requested_measure(results, score) for score in scores if not MEASURES[score].pooled
    }

    lazy = {cell: _cell_values(results, measured, cell) for cell in cells}
    return dict(zip(lazy, compute(*lazy.values()), strict=True))


def _cell_values(results: xr.Dataset, measured: dict[str, xr.DataArray], cell: Cell) -> Any:
    """Return one cell's value for each network, lazily if its measure is lazy."""
    labels = dict(cell.labels, scenario=list(cell.scenarios))
    try:
        if MEASURES[cell.score].pooled:
            return evaluate_pooled(results, cell.score, labels | {"time": cell.times[0]})
        if "time" in MEASURES[cell.score].dims:
            labels["time"] = list(cell.times)
        values = measured[cell.score].sel(labels)
    except KeyError:  # A run with --set left out the cell's analysis, time or estimator.
        return np.full(results.sizes["network"], np.nan)
    return values.mean([dim for dim in values.dims if dim != "network"], skipna=False).data


def _judge(claim: Claim, case: Case, values: dict[Cell, Floats]) -> dict[str, object]:
    """Return one case's row of the table."""
    subject, *baselines = case.cells
    estimate = mean_and_error(values[subject] - sum(values[cell] for cell in baselines))
    low, high, _ = estimate.interval()
    if not baselines and MEASURES[subject.score].pooled:  # The pooled measures are shares.
        low, high = np.clip([low, high], 0, 1)
    return {
        "claim": claim.name,
        "case": case.label,
        "verdict": _verdict(claim, float(low), float(high)),
        "measured": estimate.mean,
        "low": low,
        "high": high,
        "n": estimate.n,
        "expected": claim.expected,
        "says": claim.says,
    }


def _verdict(claim: Claim, low: float, high: float) -> str:
    above = -math.inf if claim.above is None else claim.above
    below = math.inf if claim.below is None else claim.below
    if above < low and high < below:
        return "holds"
    return "contradicted" if high <= above or below <= low else "unclear"
