"""Results as tables with one row for each combination of labels."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import pandas as pd
import xarray as xr

from sweep.analysis.graphs import graphs
from sweep.analysis.keystones import keystones
from sweep.analysis.overview import ROW
from sweep.analysis.summary import summarize
from sweep.catalog.measures import BY_TYPE
from sweep.catalog.variables import LABELS, ROOT, VARIABLES, Status

LOSSES = [f"lost_{route}_{sign}" for route in LABELS["route"] for sign in LABELS["path_sign"]]
POOLED = "(pooled)"
_CELLS_AT_ONCE = 2**18


def recovery_table(results: xr.Dataset) -> pd.DataFrame:
    """One row for each scenario, time, estimator and interaction type."""
    summary = summarize(results[["recovery"]]).compute()
    summary["pairs"] = summary.recovery.sum("edge_sign").astype(int)
    return _table(summary[["pairs", *BY_TYPE]], [*ROW[:3], "interaction_type"])


def graph_table(results: xr.Dataset) -> pd.DataFrame:
    """One row for each scenario, time, estimator and feature."""
    return _with_pooled(graphs, results, ["true_graph", "inferred_graph", "r2"], ["feature"])


def false_edge_table(results: xr.Dataset) -> pd.DataFrame:
    """False positive rates at each distance, and then at two steps by degree."""
    names = ["distant_pairs", "false_positive_rate"]
    by_distance = _with_pooled(graphs, results, names, ["distance"])
    by_degree = _with_pooled(graphs, results, ["two_step_pairs", "two_step_rate"], ["degree"])
    by_degree = by_degree.rename(columns={"two_step_pairs": names[0], "two_step_rate": names[1]})
    table = pd.concat([by_distance, by_degree.assign(distance=2.0)])
    table = table[[*by_distance.columns[:-2], "degree", *names]].rename(columns={names[0]: "pairs"})
    return table[table.pairs > 0].astype({"degree": "Int64", "pairs": int})


def keystone_table(results: xr.Dataset, thresholds: Sequence[float]) -> pd.DataFrame:
    """One row for each scenario, time, estimator, graph, split and threshold."""
    kinds = list(product(LABELS["route"], LABELS["path_sign"]))

    def reduce(results: xr.Dataset, pool: bool = False) -> xr.Dataset:
        summary = keystones(results, thresholds, pool)
        lost = (summary.lost.sel(route=route, path_sign=sign, drop=True) for route, sign in kinds)
        return summary.assign(dict(zip(LOSSES, lost, strict=True)))

    names = ["examined", "keystones", "accuracy", "accuracy_se", *LOSSES]
    return _with_pooled(reduce, results, names, ["graph", "split", "threshold"])


def _with_pooled(
    reduce: Callable[..., xr.Dataset], results: xr.Dataset, names: list[str], dims: list[str]
) -> pd.DataFrame:
    """Each scenario's rows, and then, if there are several, those of all together."""
    parts = [reduce(results)]
    if results.sizes["scenario"] > 1:
        parts.append(reduce(results, pool=True).expand_dims(scenario=[POOLED]))
    return pd.concat(_table(part[names].compute(), [*ROW[:3], *dims]) for part in parts)


def network_tables(results: xr.Dataset) -> Iterator[pd.DataFrame]:
    """Every network that has been run, in order, a part of bounded size at a time."""
    names = [name for name in ROOT if {*VARIABLES[name].dims} <= {*ROW}]
    results = results[names]
    networks = max(1, _CELLS_AT_ONCE // (results.tp[0, 0].size))
    scenarios = max(1, networks // results.sizes["network"])
    for top in range(0, results.sizes["scenario"], scenarios):
        for left in range(0, results.sizes["network"], networks):
            part = results.isel(
                scenario=slice(top, top + scenarios), network=slice(left, left + networks)
            )
            table = _table(part.compute(), ["scenario", "network", *ROW[1:]])
            counts = [name for name in names if VARIABLES[name].dtype.startswith("int")]
            yield table[table.status != Status.NOT_RUN].astype(dict.fromkeys(counts, "Int64"))


def _table(values: xr.Dataset, dims: list[str]) -> pd.DataFrame:
    unwanted = ("scenario", "key", "scenario_name")
    varied = [n for n, c in values.coords.items() if c.dims == ("scenario",) and n not in unwanted]
    table = values.to_dataframe(dims).reset_index()
    return table[[dims[0], *varied, *dims[1:], *values.data_vars]]
