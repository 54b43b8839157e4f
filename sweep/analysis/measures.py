"""What can be compared between scenarios: one number for each network."""

import xarray as xr

from sweep.catalog.values import suggest
from sweep.catalog.variables import BY_TYPE, EDGE_SIGNS, INTERACTION_TYPES, MEASURES
from sweep.errors import InputError


def shares(recovery: xr.DataArray) -> dict[str, xr.DataArray]:
    """Each of BY_TYPE, from counts of pairs by interaction type and edge sign."""

    def has_arc(sign: int) -> xr.DataArray:
        arcs = [sign in signs for signs in INTERACTION_TYPES.values()]
        by_type = xr.DataArray(arcs, {"interaction_type": list(INTERACTION_TYPES)})
        return by_type.sel(interaction_type=recovery.interaction_type)

    negative, none, positive = (recovery.sel(edge_sign=sign, drop=True) for sign in EDGE_SIGNS)
    right = negative * has_arc(-1) + positive * has_arc(1)  # As in Pinto's Table 1.
    edges, pairs = (
        total.where(total > 0) for total in (negative + positive, negative + none + positive)
    )
    values = (right / pairs, positive / pairs, negative / pairs, right / edges)
    return dict(zip(BY_TYPE, values, strict=True))


def measure(results: xr.Dataset, name: str) -> xr.DataArray:
    known = [m for m in MEASURES if ("recovery" if m in BY_TYPE else m) in results]
    if name not in known:
        raise InputError(f"{name} is not a score in these results; {suggest(str(name), known)}")
    return shares(results.recovery)[name] if name in BY_TYPE else results[name]
