"""Shares by interaction type, from the stored counts of pairs by type and by the sign of edge."""

import xarray as xr

from sweep.analysis.arithmetic import ratio
from sweep.catalog.variables import EDGE_SIGNS, INTERACTION_TYPES


def recovered(results: xr.Dataset) -> xr.DataArray:
    """Return the share of a type's pairs that have an edge with the sign of one of their arcs."""
    return ratio(_pairs_with_right_sign(results), _pairs(results, *EDGE_SIGNS))


def positive_edges(results: xr.Dataset) -> xr.DataArray:
    """Return the share of a type's pairs that have a positive edge."""
    return ratio(_pairs(results, "positive"), _pairs(results, *EDGE_SIGNS))


def negative_edges(results: xr.Dataset) -> xr.DataArray:
    """Return the share of a type's pairs that have a negative edge."""
    return ratio(_pairs(results, "negative"), _pairs(results, *EDGE_SIGNS))


def right_sign(results: xr.Dataset) -> xr.DataArray:
    """Return the share of a type's edges that have the sign of one of the pair's arcs.

    It is NaN for exploitation, which has an arc of each sign, so that no edge could be wrong.
    """
    share = ratio(_pairs_with_right_sign(results), _pairs(results, "negative", "positive"))
    return share.where(results.interaction_type != "exploitation")


def _pairs(results: xr.Dataset, *edge_signs: str) -> xr.DataArray:
    """Count the pairs whose edge has one of these signs."""
    return results["recovery"].sel(edge_sign=list(edge_signs)).sum("edge_sign", skipna=False)


def _pairs_with_right_sign(results: xr.Dataset) -> xr.DataArray:
    """Count the pairs whose edge has the sign of one of their arcs, as Pinto's Table 1 does."""

    def has_arc(sign: int) -> xr.DataArray:
        flags = [sign in signs for signs in INTERACTION_TYPES.values()]
        by_type = xr.DataArray(flags, {"interaction_type": list(INTERACTION_TYPES)})
        return by_type.sel(interaction_type=results.interaction_type)

    return _pairs(results, "negative") * has_arc(-1) + _pairs(results, "positive") * has_arc(1)
