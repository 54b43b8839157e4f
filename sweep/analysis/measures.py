"""What can be compared between scenarios: one number for each network."""

import xarray as xr

from sweep.catalog.values import suggest
from sweep.catalog.variables import BY_TYPE, MEASURES
from sweep.errors import InputError

# The edges that match one of a pair's arcs, as in Pinto's Table 1.
_MATCHING = xr.DataArray(
    [[0, 0, 0], [0, 0, 1], [1, 0, 0], [0, 0, 1], [1, 0, 0], [1, 0, 1]],
    {
        "interaction_type": [
            "none",
            "mutualism",
            "competition",
            "commensalism",
            "amensalism",
            "exploitation",
        ],
        "edge_sign": ["negative", "none", "positive"],
    },
)


def shares(recovery: xr.DataArray) -> dict[str, xr.DataArray]:
    """Each of BY_TYPE, from counts of pairs by interaction type and edge sign."""
    negative, none, positive = (
        recovery.sel(edge_sign=sign, drop=True) for sign in _MATCHING.edge_sign.to_numpy()
    )
    matching = _MATCHING.sel(interaction_type=recovery.interaction_type)
    right = negative * matching.isel(edge_sign=0, drop=True) + positive * matching.isel(
        edge_sign=2, drop=True
    )
    edges, pairs = (
        total.where(total > 0) for total in (negative + positive, negative + none + positive)
    )
    values = (right / pairs, positive / pairs, negative / pairs, right / edges)
    return dict(zip(BY_TYPE, values, strict=True))


def measure(results: xr.Dataset, name: str) -> xr.DataArray:
    if name in BY_TYPE and "recovery" in results:
        return shares(results.recovery)[name]
    if name not in results.data_vars or "network" not in results[name].dims:
        known = [*(m for m in MEASURES if m in results), *BY_TYPE]
        raise InputError(f"{name} is not a score in these results; {suggest(str(name), known)}")
    return results[name]
