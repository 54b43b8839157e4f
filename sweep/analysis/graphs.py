"""`sweep.graphs` and the measures of the graph analysis.

They tell how well inferred graphs have the shape of the true ones, and where false edges lie.
"""

import numpy as np
import xarray as xr

from sweep.analysis.arithmetic import fit_line, ratio
from sweep.analysis.checks import require_analysis
from sweep.analysis.networks import as_dataset
from sweep.analysis.pooling import blank_dropped, dims_to_reduce
from sweep.arrays import Floats
from sweep.catalog.measures import CLASSIFIER

_COUNTS = [
    "distant_pairs",
    "distant_edges",
    "two_step_pairs",
    "two_step_edges",
    "true_degrees",
    "inferred_degrees",
]
_NEEDS = [*_COUNTS, "true_graph", "inferred_graph"]


def graphs(results: xr.Dataset, pool: bool = False) -> xr.Dataset:
    """Return the shapes of the true and inferred graphs, and where false edges lie, over networks.

    Both graphs are taken over the same networks: those for which the estimator has a result.

    Args:
        results: The results of a study with `analyses = ["graph"]`, from `sweep.open`,
            `sweep.run` or `sweep.cube`. Scenarios, networks, times and estimators may be selected.
        pool: Whether to take the networks of all the study's scenarios together.

    Returns:
        A Dataset without the dimension `network`, which is lazy if `results` is.

        - `true_graph`, `inferred_graph`, `r2`: by `feature`, the two means and their squared
          correlation over networks.
        - `true_degrees`, `inferred_degrees`: the share of species with each `degree`.
        - `false_positive_rate`, `distant_pairs`: by `distance` in the true graph, the share of
          pairs that have an edge, and the number of those pairs.
        - `two_step_rate`, `two_step_pairs`: the same for pairs that are two steps apart, by the
          true `degree` of either species.
    """
    require_analysis(results, "graphs", "graph", _NEEDS)
    dims = dims_to_reduce(results, pool)
    results = blank_dropped(results[_NEEDS], pool)
    results = results.where(results.distant_pairs.notnull().any("distance"))
    totals = results[_COUNTS].sum(dims, min_count=1)
    true, inferred = results.true_graph, results.inferred_graph
    summary = {
        "true_graph": ratio(true.sum(dims), true.count(dims)),
        "inferred_graph": ratio(inferred.sum(dims), inferred.count(dims)),
        "r2": fit_line(true, inferred, dims).correlation ** 2,
        "true_degrees": ratio(totals.true_degrees, totals.true_degrees.sum("degree")),
        "inferred_degrees": ratio(totals.inferred_degrees, totals.inferred_degrees.sum("degree")),
        "false_positive_rate": false_positive_rate(totals),
        "distant_pairs": totals.distant_pairs,
        "two_step_rate": two_step_share(totals),
        "two_step_pairs": totals.two_step_pairs,
    }
    return as_dataset(summary, results)


def both_graphs(results: xr.Dataset, name: str) -> xr.DataArray:
    """Return the variables `inferred_NAME` and `true_NAME` as one, along the dimension `graph`."""
    labels = list(CLASSIFIER["graph"])
    variables = xr.broadcast(*(results[f"{graph}_{name}"] for graph in labels))
    return xr.concat(variables, "graph").assign_coords(graph=labels)


def false_positive_rate(results: xr.Dataset) -> xr.DataArray:
    """Return the share of pairs that have an edge, at each distance in the true graph."""
    return ratio(results.distant_edges, results.distant_pairs)


def near_false_edges(results: xr.Dataset) -> xr.DataArray:
    """Return the share of false edges whose species are two or three steps apart."""
    edges = results.distant_edges
    return ratio(edges.sel(distance=[2, 3]).sum("distance"), edges.sum("distance"))


def two_step_share(results: xr.Dataset) -> xr.DataArray:
    """Return the false positive rate among pairs two steps apart, by a species' true degree."""
    return ratio(results.two_step_edges, results.two_step_pairs)


def two_step_slope(results: xr.Dataset) -> xr.DataArray:
    """Return the slope of `two_step_share` on degree, in which each pair has the same weight."""
    rate = two_step_share(results)
    return fit_line(results.degree, rate, ["degree"], weight=results.two_step_pairs).slope


def two_step_count_slope(results: xr.Dataset) -> xr.DataArray:
    """Return the slope on degree of a species' number of false edges at two steps."""
    per_species = ratio(results.two_step_edges, results.true_degrees)
    return fit_line(results.degree, per_species, ["degree"], weight=results.true_degrees).slope


def degree_tail(results: xr.Dataset) -> xr.DataArray:
    """Return the share of species with at least each degree, in both graphs."""
    species = both_graphs(results, "degrees")
    total = species.sum("degree")
    return ratio(total - species.cumsum("degree") + species.fillna(0), total)


def degree_mismatch(results: xr.Dataset) -> xr.DataArray:
    """Return the largest gap between the true and inferred cumulative degree distributions."""
    gaps = (results.inferred_degrees - results.true_degrees).cumsum("degree")
    return ratio(abs(gaps).max("degree"), results.inferred_degrees.sum("degree"))


def r2(results: xr.Dataset) -> Floats:
    """Return a value for each network, whose mean and standard error are those of r².

    r² is the squared correlation of an inferred feature with the true one, over the networks of
    all the scenarios given. The values are the jackknife's, which leaves out one network index at
    a time, and they are centred on the estimate.
    """
    x = results.true_graph.transpose("scenario", "network").to_numpy()
    y = results.inferred_graph.transpose("scenario", "network").to_numpy()
    is_defined = ~np.isnan(x + y)
    is_used = is_defined.any(axis=0)
    values = np.full(len(is_used), np.nan)
    if is_used.sum() < 4:
        return values
    # Measuring from one of the points keeps the sums of squares accurate.
    x = np.where(is_defined, x - x[is_defined][0], 0)
    y = np.where(is_defined, y - y[is_defined][0], 0)
    sums_by_network = np.array([is_defined, x, y, x * x, y * y, x * y]).sum(axis=1)[:, is_used]
    sums = sums_by_network.sum(axis=1, keepdims=True)
    leaving_one_out = _r2_from_sums(*(sums - sums_by_network))
    deviations = leaving_one_out.mean() - leaving_one_out
    values[is_used] = _r2_from_sums(*sums) + (is_used.sum() - 1) * deviations
    return values


def _r2_from_sums(n: Floats, x: Floats, y: Floats, xx: Floats, yy: Floats, xy: Floats) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        return (n * xy - x * y) ** 2 / ((n * xx - x**2) * (n * yy - y**2))
