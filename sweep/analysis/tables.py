"""Results as tables with one row for each combination of labels."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from sweep.analysis.summary import summarize
from sweep.catalog.variables import BY_TYPE, HOST_COUNTS, ROOT, SCORES, Status

ROW = ["scenario", "time", "estimator", "rule"]
_CELLS_AT_ONCE = 2**18


def summary_table(results: xr.Dataset) -> pd.DataFrame:
    """One row for each scenario, time, estimator and rule."""
    columns = ["n", *(score + part for score in SCORES for part in ("", "_se", "_median"))]
    columns += ["pooled_precision", "empty", *(f"{score}_n" for score in SCORES)]
    columns += ["redrawn", "not_found", *HOST_COUNTS]
    return _table(summarize(results)[columns].compute(), ROW)


def recovery_table(results: xr.Dataset) -> pd.DataFrame:
    """One row for each scenario, time, estimator and interaction type."""
    summary = summarize(results[["recovery"]]).compute()
    summary["pairs"] = summary.recovery.sum("edge_sign").astype(int)
    return _table(summary[["pairs", *BY_TYPE]], [*ROW[:3], "interaction_type"])


def network_tables(results: xr.Dataset) -> Iterator[pd.DataFrame]:
    """Every network that has been run, in order, a part of bounded size at a time."""
    names = [name for name in ROOT if name != "recovery"]
    results = results[names]
    networks = max(1, _CELLS_AT_ONCE // (results.tp[0, 0].size))
    scenarios = max(1, networks // results.sizes["network"])
    for top in range(0, results.sizes["scenario"], scenarios):
        for left in range(0, results.sizes["network"], networks):
            part = results.isel(
                scenario=slice(top, top + scenarios), network=slice(left, left + networks)
            )
            table = _table(part.compute(), ["scenario", "network", *ROW[1:]])
            counts = [name for name in names if name not in SCORES]
            yield table[table.status != Status.NOT_RUN].astype(dict.fromkeys(counts, "Int64"))


def status_table(results: xr.Dataset) -> pd.DataFrame:
    """For each scenario and estimator, the number of networks in each state."""
    counts = {flag.name.lower(): (results.status == flag.value).sum("network") for flag in Status}
    table = _table(xr.Dataset(counts).compute(), ["scenario", "estimator"])
    return table[["scenario", "estimator", *counts]]


def _table(values: xr.Dataset, dims: list[str]) -> pd.DataFrame:
    unwanted = ("scenario", "key", "scenario_name")
    varied = [n for n, c in values.coords.items() if c.dims == ("scenario",) and n not in unwanted]
    table = values.to_dataframe(dims).reset_index()
    return table[[dims[0], *varied, *dims[1:], *values.data_vars]]
