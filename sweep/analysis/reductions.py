"""What is computed over networks, and how much of a store is taken at a time to compute it.

Every summary, comparison and plot uses these. They need only NumPy: `networks.py` applies them to
xarray objects, and `overview.py` straight to a store.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sweep.analysis.statistics import count, mean_and_error, nan_quantiles
from sweep.arrays import Array, Floats
from sweep.catalog.variables import HOST_COUNTS, MEANS, SCORES, Status

Statistics = dict[str, Array]  # By name.
QUARTILES = {"q25": 0.25, "median": 0.5, "q75": 0.75}
_VALUES_AT_ONCE = 2**22


@dataclass(frozen=True)
class Reduction:
    """A way to turn stored variables into statistics over networks."""

    needs: tuple[str, ...]  # The names of the variables.
    # It takes their values in that order, each with the networks on its last axis.
    function: Callable[..., Statistics]


def batch_shape(chunks: Mapping[Any, int], networks: int) -> dict[Any, int]:
    """Return how much to take at a time along each dimension other than `network`.

    Exact quantiles need all networks together. So a batch is as large as `chunks`, where that
    holds at most about four million values, and otherwise shrinks from its first dimension on.
    """
    room = max(1, _VALUES_AT_ONCE // networks)
    shape = {}
    for dim in reversed(list(chunks)):
        if dim != "network":
            shape[dim] = min(chunks[dim], room)
            room //= shape[dim]
    return shape


def describe_values(values: Floats, quantiles: Mapping[str, float]) -> Statistics:
    """Return a score's `mean`, standard error `se`, these quantiles by name, and its count `n`."""
    values = np.ascontiguousarray(values, float)
    estimate = mean_and_error(values)
    statistics = {"mean": estimate.mean, "se": estimate.se}
    if quantiles:  # Without any, the sort is saved.
        statistics |= zip(quantiles, nan_quantiles(values, list(quantiles.values())), strict=True)
    return statistics | {"n": estimate.n}


def _sum_per(values: Array, total: Array) -> Floats:
    """Return the sum over networks divided by a total, or NaN where the total is 0."""
    return np.asarray(np.nansum(values, axis=-1) / np.where(total > 0, total, np.nan))


def _edges(tp: Floats, fp: Floats) -> Statistics:
    edges = tp + fp
    n = count(edges)
    return {
        "n": n,
        "pooled_precision": _sum_per(tp, np.nansum(edges, axis=-1)),
        "empty": _sum_per(edges == 0, n),
    }


def _score(name: str, values: Floats) -> Statistics:
    statistics = describe_values(values, QUARTILES)
    mean = statistics.pop("mean")
    return {name: mean} | {f"{name}_{suffix}": value for suffix, value in statistics.items()}


def _redrawn(attempts: Floats) -> Statistics:
    return {"redrawn": _sum_per(attempts > 1, count(attempts))}


def _hosts_per_network(name: str, hosts: Floats, attempts: Floats) -> Statistics:
    return {name: _sum_per(hosts, count(attempts))}


def _mean(name: str, values: Floats) -> Statistics:
    return {name: _sum_per(values, count(values))}


def _not_found(status: Array) -> Statistics:
    return {"not_found": (status == Status.NO_NETWORK_FOUND.value).sum(axis=-1)}


def _networks_by_status(status: Array) -> Statistics:
    return {state.name.lower(): (status == state.value).sum(axis=-1) for state in Status}


REDRAWN = Reduction(("attempts",), _redrawn)  # The share of networks that took several attempts.
PROGRESS = Reduction(("status",), _networks_by_status)  # Counts `not_run`, `done` and so on.


def summary_reductions(variables: Collection[object]) -> list[Reduction]:
    """Return the reductions that make up the summary of results with these variables."""
    reductions = [
        Reduction(("tp", "fp"), _edges),
        *(Reduction((name,), partial(_score, name)) for name in SCORES),
        REDRAWN,
        *(Reduction((name, "attempts"), partial(_hosts_per_network, name)) for name in HOST_COUNTS),
        *(Reduction((name,), partial(_mean, name)) for name in MEANS),
        Reduction(("status",), _not_found),
    ]
    return [reduction for reduction in reductions if set(reduction.needs) <= set(variables)]
