"""`sweep.summarize`: statistics over networks."""

import numpy as np
import xarray as xr

from sweep.analysis.measures import measure
from sweep.analysis.networks import (
    described,
    mean_and_error,
    over_networks,
    quantiles,
    ratio,
    require_results,
)
from sweep.arrays import Floats
from sweep.catalog.measures import BY_TYPE
from sweep.catalog.variables import EDGE_SIGNS, HOST_COUNTS, MEANS, SCORES, Status

STATISTICS = ("", "_se", "_q25", "_median", "_q75", "_n")


def summarize(results: xr.Dataset) -> xr.Dataset:
    """Reduce over `network`, lazily if `results` is lazy.

    Each score gives its mean (`f1`), Monte Carlo standard error (`f1_se`), quartiles (`f1_q25`,
    `f1_median`, `f1_q75`), and the number of networks for which it is defined (`f1_n`). `n` counts
    the networks scored, `empty` is the share with no edge, and `pooled_precision` is over all their
    edges. `redrawn` is the share that took more than one attempt, `not_found` counts those that ran
    out of attempts, and `tried`, `replaced`, `unsettled`, `diverged` and `left_out` are hosts per
    network. `host_richness`, `host_similarity` and `undecided` are means.
    `recovery` is summed, and gives pooled shares by interaction type, such as `recovered`.
    """
    require_results(results, "summarize", "network")
    summary = {}
    if "tp" in results and "fp" in results:
        edges = results.tp + results.fp
        summary["n"] = n = edges.count("network")
        total = edges.sum("network")
        summary["pooled_precision"] = results.tp.sum("network") / total.where(total > 0)
        summary["empty"] = (edges == 0).sum("network") / n.where(n > 0)
    for score in (name for name in SCORES if name in results):
        summary |= over_networks(_statistics, [score + s for s in STATISTICS], results[score])
        summary[f"{score}_n"] = summary[f"{score}_n"].astype(int)
    if "recovery" in results and results.sizes.get("edge_sign") == len(EDGE_SIGNS):
        summary["recovery"] = results.recovery.sum("network")
        summary |= {name: measure(results[["recovery"]].sum("network"), name) for name in BY_TYPE}
    if "attempts" in results:
        simulated = results.attempts.count("network")
        simulated = simulated.where(simulated > 0)
        summary["redrawn"] = (results.attempts > 1).sum("network") / simulated
        for name in (name for name in HOST_COUNTS if name in results):
            summary[name] = results[name].sum("network") / simulated
    for name in (name for name in MEANS if name in results):
        summary[name] = ratio(results[name].sum("network"), results[name].count("network"))
    if "status" in results:
        summary["not_found"] = (results.status == Status.NO_NETWORK_FOUND.value).sum("network")
    return described(summary, results)


def _statistics(values: Floats) -> Floats:
    mean, error, n = mean_and_error(values)
    return np.stack([mean, error, *quantiles(values, n, [0.25, 0.5, 0.75]), n], axis=-1)
