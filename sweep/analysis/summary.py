"""`sweep.summarize`: statistics over networks."""

import xarray as xr

from sweep.analysis.checks import require_results
from sweep.analysis.measures import requested_measure
from sweep.analysis.networks import as_dataset, reduce_variables
from sweep.analysis.reductions import summary_reductions
from sweep.catalog.measures import BY_TYPE
from sweep.catalog.variables import EDGE_SIGNS


def summarize(results: xr.Dataset) -> xr.Dataset:
    """Return the statistics of each score over networks.

    Quartiles are exact, so all networks of a scenario are read together. Scenarios are taken a
    few at a time, and memory does not grow with their number.

    Args:
        results: What `sweep.open`, `sweep.run` or `sweep.cube` returns, or a selection of it.

    Returns:
        A Dataset without the dimension `network`, which is lazy if `results` is. It has those of
        these variables that follow from what `results` holds:

        - `f1`, `f1_se`, `f1_q25`, `f1_median`, `f1_q75`, `f1_n`: the mean, its Monte Carlo
          standard error, the quartiles, and the number of networks for which F1 is defined. Every
          other score has the same six.
        - `n`: the number of networks scored.
        - `pooled_precision`: precision over the edges of all networks together.
        - `empty`: the share of networks with no edge.
        - `redrawn`: the share of networks that took more than one attempt.
        - `not_found`: the number of networks that ran out of attempts.
        - `tried`, `replaced`, `unsettled`, `diverged`, `left_out`: such hosts per network.
        - `host_richness`, `host_similarity`, `undecided`: their means.
        - `recovery`: its sum, with the shares by interaction type that follow from that sum, such
          as `recovered`.
    """
    require_results(results, "summarize", "network")
    summary = reduce_variables(results, summary_reductions(results.data_vars))
    if "recovery" in results and results.sizes.get("edge_sign") == len(EDGE_SIGNS):
        totals = results[["recovery"]].sum("network")
        summary["recovery"] = totals.recovery
        summary |= {name: requested_measure(totals, name) for name in BY_TYPE}
    return as_dataset(summary, results)
