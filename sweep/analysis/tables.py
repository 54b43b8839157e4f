"""The tables behind the options of `sweep summary`, with a row for each combination of labels."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import pandas as pd
import xarray as xr

from sweep.analysis.graphs import graphs
from sweep.analysis.keystones import keystones
from sweep.analysis.overview import SUMMARY_DIMS
from sweep.analysis.summary import summarize
from sweep.catalog.measures import BY_TYPE
from sweep.catalog.variables import LABELS, VARIABLES, Status

# The keystone table's columns of losses, and the labels of `lost` that each shows.
LOSSES = {
    f"lost_{route}_{sign}": {"route": route, "path_sign": sign}
    for route, sign in product(LABELS["route"], LABELS["path_sign"])
}
# The dimensions that the rows of every analysis begin with.
LEADING = ["scenario", "time", "estimator"]
_ROWS_AT_ONCE = 2**18


def pooled_recovery(results: xr.Dataset) -> xr.Dataset:
    """Return the number of `pairs` of each interaction type in all networks, and their shares."""
    summary = summarize(results[["recovery"]])
    summary["pairs"] = summary.recovery.sum("edge_sign").astype(int)
    return summary[["pairs", *BY_TYPE]]


def recovery_table(results: xr.Dataset) -> pd.DataFrame:
    """Return the shares of pairs that are recovered, with a row for each interaction type."""
    return _as_table(pooled_recovery(results).compute(), [*LEADING, "interaction_type"])


def graph_table(results: xr.Dataset) -> pd.DataFrame:
    """Return the means of the true and inferred graphs, with a row for each feature."""
    return _each_and_pooled(graphs, results, ["true_graph", "inferred_graph", "r2"], ["feature"])


def false_edge_table(results: xr.Dataset) -> pd.DataFrame:
    """Return the false positive rates at each distance, and then at two steps by degree."""
    by_distance = _each_and_pooled(
        graphs, results, ["distant_pairs", "false_positive_rate"], ["distance"]
    ).rename(columns={"distant_pairs": "pairs"})
    by_degree = _each_and_pooled(
        graphs, results, ["two_step_pairs", "two_step_rate"], ["degree"]
    ).rename(columns={"two_step_pairs": "pairs", "two_step_rate": "false_positive_rate"})
    table = pd.concat([by_distance, by_degree.assign(distance=2.0)])
    table.insert(table.columns.get_loc("pairs"), "degree", table.pop("degree"))
    return table[table.pairs > 0].astype({"degree": "Int64", "pairs": int})


def keystone_table(results: xr.Dataset, thresholds: Sequence[float]) -> pd.DataFrame:
    """Return the classifier's accuracy, with a row for each graph, split and threshold."""

    def reduce(results: xr.Dataset, pool: bool) -> xr.Dataset:
        summary = keystones(results, thresholds, pool)
        return summary.assign({n: summary.lost.sel(at, drop=True) for n, at in LOSSES.items()})

    names = ["examined", "keystones", "accuracy", "accuracy_se", *LOSSES]
    return _each_and_pooled(reduce, results, names, ["graph", "split", "threshold"])


def _each_and_pooled(
    reduce: Callable[..., xr.Dataset], results: xr.Dataset, names: list[str], dims: list[str]
) -> pd.DataFrame:
    """Tabulate these variables for each scenario, and if there are several, for all together."""
    parts = [reduce(results, pool=False)]
    if results.sizes["scenario"] > 1:
        parts.append(reduce(results, pool=True).expand_dims(scenario=["(pooled)"]))
    return pd.concat(_as_table(part[names].compute(), [*LEADING, *dims]) for part in parts)


def network_tables(results: xr.Dataset) -> Iterator[pd.DataFrame]:
    """Yield the scores of every network that has been run, in order, in parts of bounded size."""
    names = [
        name for name in VARIABLES if name in results and {*VARIABLES[name].dims} <= {*SUMMARY_DIMS}
    ]
    counts = [name for name in names if VARIABLES[name].dtype.startswith("int")]
    networks = max(1, _ROWS_AT_ONCE // results.tp.isel(scenario=0, network=0).size)
    scenarios = max(1, networks // results.sizes["network"])
    for first_scenario in range(0, results.sizes["scenario"], scenarios):
        for first_network in range(0, results.sizes["network"], networks):
            part = results[names].isel(
                scenario=slice(first_scenario, first_scenario + scenarios),
                network=slice(first_network, first_network + networks),
            )
            table = _as_table(part.compute(), ["scenario", "network", "time", "estimator", "rule"])
            yield table[table.status != Status.NOT_RUN].astype(dict.fromkeys(counts, "Int64"))


def _as_table(values: xr.Dataset, dims: list[str]) -> pd.DataFrame:
    """Return columns for the scenario, its varied settings, the other labels, and the values."""
    varied = [
        name
        for name, coordinate in values.coords.items()
        if coordinate.dims == ("scenario",) and name not in ("scenario", "key", "scenario_name")
    ]
    table = values.to_dataframe(dims).reset_index()
    return table[["scenario", *varied, *dims[1:], *values.data_vars]]
