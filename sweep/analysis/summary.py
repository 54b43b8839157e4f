"""`sweep.summarize`: statistics over networks."""

import xarray as xr

from sweep.analysis.measures import measure
from sweep.analysis.networks import (
    described,
    over_networks,
    require_results,
)
from sweep.analysis.statistics import COUNTS, SUMMARY
from sweep.catalog.measures import BY_TYPE
from sweep.catalog.variables import EDGE_SIGNS


def summarize(results: xr.Dataset) -> xr.Dataset:
    """Reduce over `network`, lazily if `results` is lazy.

    Each score gives its mean (`f1`), Monte Carlo standard error (`f1_se`), quartiles (`f1_q25`,
    `f1_median`, `f1_q75`), and the number of networks for which it is defined (`f1_n`). `n` counts
    the networks scored, `empty` is the share with no edge, and `pooled_precision` is over all their
    edges. `redrawn` is the share that took more than one attempt, `not_found` counts those that ran
    out of attempts, and `tried`, `replaced`, `unsettled`, `diverged` and `left_out` are hosts per
    network. `host_richness`, `host_similarity` and `undecided` are means.
    `recovery` is summed, and gives pooled shares by interaction type, such as `recovered`.

    Quartiles are exact, so memory grows with the networks, but not with the scenarios.
    """
    require_results(results, "summarize", "network")
    summary: dict[str, xr.DataArray] = {}
    for needs, names, function in SUMMARY:
        if results.keys() >= {*needs}:
            summary |= over_networks(function, names, *(results[name] for name in needs))
    summary |= {name: summary[name].astype(int) for name in summary.keys() & COUNTS}
    if "recovery" in results and results.sizes.get("edge_sign") == len(EDGE_SIGNS):
        pooled = results[["recovery"]].sum("network")
        summary |= {"recovery": pooled.recovery} | {name: measure(pooled, name) for name in BY_TYPE}
    return described(summary, results)
