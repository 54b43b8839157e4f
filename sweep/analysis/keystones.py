"""`sweep.keystones` and the measures of the keystone analysis.

They tell what the removal of a species costs, and whether a graph shows which species matter.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import xarray as xr

from sweep.analysis.arithmetic import Line, fit_line, ratio
from sweep.analysis.checks import require_analysis
from sweep.analysis.classifier import classify
from sweep.analysis.graphs import both_graphs
from sweep.analysis.networks import as_dataset
from sweep.analysis.pooling import blank_dropped, dims_to_reduce
from sweep.analysis.statistics import mean_and_error
from sweep.arrays import Floats
from sweep.catalog.measures import CLASSIFIER, KEYSTONENESS, THRESHOLDS
from sweep.errors import InputError

_FEATURES = ["degree", "transitivity", "betweenness", "closeness"]  # What the classifier sees.
_NEEDS = ["keystoneness", "true_nodes", "inferred_nodes", "lost"]


def keystones(
    results: xr.Dataset, thresholds: Sequence[float] = THRESHOLDS, pool: bool = False
) -> xr.Dataset:
    """Return how many species are keystones, how well a graph shows which, and what they support.

    Args:
        results: The results of a study with `analyses = ["keystones"]`, from `sweep.open`,
            `sweep.run` or `sweep.cube`. Scenarios, networks, times and estimators may be selected.
        thresholds: The values of keystoneness from which a species counts as a keystone. Each is
            tried on its own, and must be above 0.
        pool: Whether to take the networks of all the study's scenarios together.

    Returns:
        A Dataset without the dimension `network`, already computed.

        - `accuracy`, `accuracy_se`: the share of species that are rightly classified as keystones
          or not, and its standard error, by `graph`, `split` and `threshold`.
        - `keystones`: the number of species whose keystoneness is at least `threshold`.
        - `examined`: the number of species that have a keystoneness.
        - `lost`: the mean number of species lost on a removal, by `route` and `path_sign`.
    """
    require_analysis(results, "keystones", "keystones", _NEEDS)
    levels = np.ravel(thresholds)
    if levels.dtype.kind not in "if" or not levels.size or not (levels > 0).all():
        raise InputError(f"thresholds = {thresholds!r} must be numbers above 0, like [2, 3]")
    threshold = _coordinate("threshold", levels.astype(float))
    dims = [*dims_to_reduce(results, pool), "species"]
    results = blank_dropped(results[_NEEDS], pool).compute()

    mean_accuracy, accuracy_se = xr.apply_ufunc(
        _accuracy_and_error,
        both_graphs(results, "nodes").sel(feature=_FEATURES),
        results.keystoneness,
        _coordinate("split", CLASSIFIER["split"]),
        threshold,
        input_core_dims=[[*dims, "feature"], dims, [], []],
        output_core_dims=[[], []],
        vectorize=True,
    )
    examined = results.keystoneness.count(dims)
    summary = {
        "accuracy": mean_accuracy.transpose(..., "graph", "split", "threshold"),
        "accuracy_se": accuracy_se.transpose(..., "graph", "split", "threshold"),
        "keystones": (results.keystoneness >= threshold).sum(dims),
        "examined": examined,
        "lost": ratio(results.lost.sum(dims), examined),
    }
    return as_dataset(summary, results)


def _coordinate(dim: str, labels: Iterable[object]) -> xr.DataArray:
    """Return labels as an array along a dimension that they also label."""
    return xr.DataArray(list(labels), {dim: list(labels)})


def _accuracy_and_error(
    features: Floats, keystoneness: Floats, split: str, threshold: float
) -> tuple[Floats, Floats]:
    estimate = mean_and_error(classify(features, keystoneness, threshold, split))
    return estimate.mean, estimate.se


def accuracy(results: xr.Dataset, graph: str, split: str, threshold: float) -> Floats:
    """Return a value for each network, whose mean and standard error are the accuracy's."""
    dims = ("scenario", "network", "species")
    features = results[f"{graph}_nodes"].sel(feature=_FEATURES).transpose(*dims, "feature")
    keystoneness = results.keystoneness.transpose(*dims)
    return classify(features.to_numpy(), keystoneness.to_numpy(), threshold, split)


def correlation(results: xr.Dataset) -> xr.DataArray:
    """Return the correlation of keystoneness with each feature, over a network's species."""
    return fit_line(results.keystoneness, both_graphs(results, "nodes"), ["species"]).correlation


def losses(results: xr.Dataset) -> xr.DataArray:
    """Return the mean number of species lost on a removal, at each level of keystoneness."""
    return _mean_by_keystoneness(results.lost, results.keystoneness)


def node_feature(results: xr.Dataset) -> xr.DataArray:
    """Return the mean of each feature in both graphs, at each level of keystoneness."""
    return _mean_by_keystoneness(both_graphs(results, "nodes"), results.keystoneness)


def _mean_by_keystoneness(values: xr.DataArray, keystoneness: xr.DataArray) -> xr.DataArray:
    """Average over the species nearest to each level. The top level takes all that are above it."""
    step = KEYSTONENESS[1]
    nearest = ((keystoneness / step).round() * step).clip(0, KEYSTONENESS[-1])
    is_at_level = (nearest == _coordinate("keystoneness", KEYSTONENESS)).astype(float)
    total = xr.dot(values.fillna(0), is_at_level, dim="species", optimize=True)
    species = xr.dot(values.notnull().astype(float), is_at_level, dim="species", optimize=True)
    return ratio(total, species)


def loss_slope(results: xr.Dataset) -> xr.DataArray:
    """Return the slope of each route's losses on keystoneness. The two slopes add up to 1."""
    return _losses_on_keystoneness(results).slope


def loss_r2(results: xr.Dataset) -> xr.DataArray:
    """Return the squared correlation of each route's losses with keystoneness."""
    return _losses_on_keystoneness(results).correlation ** 2


def _losses_on_keystoneness(results: xr.Dataset) -> Line:
    by_route = results.lost.sum("path_sign", skipna=False)
    return fit_line(by_route.sum("route", skipna=False), by_route, ["species"])


def positive_losses(results: xr.Dataset) -> xr.DataArray:
    """Return the share of each route's losses that the removed species had helped."""
    lost = results.lost.sum("species")
    return ratio(lost.sel(path_sign="positive", drop=True), lost.sum("path_sign"))
