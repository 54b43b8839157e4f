"""Taking several scenarios together.

A store keeps the scenarios that were dropped from its study, and they do not count towards a pool.
"""

import xarray as xr

from sweep.errors import InputError


def dims_to_reduce(results: xr.Dataset, pool: bool) -> list[str]:
    """Return `network`, after the dimensions of the scenarios if those are to be pooled."""
    if pool not in (True, False):
        raise InputError(f"pool = {pool!r} must be True or False; to pool some, select them first")
    axes = results.attrs.get("axes", "").split()  # In a cube, these are dimensions.
    pooled = ["scenario", *axes] if pool else []
    return [dim for dim in (*pooled, "network") if dim in results.dims]


def in_study(results: xr.Dataset | xr.DataArray) -> xr.DataArray:
    """Flag the scenarios that count towards a pool. If only dropped ones are selected, all do."""
    if "in_study" in results.coords and (results.in_study == 1).any():
        return (results["in_study"] == 1).reset_coords(drop=True)
    return xr.DataArray(True)


def blank_dropped(results: xr.Dataset, pool: bool) -> xr.Dataset:
    """Return the results, with NaN for the dropped scenarios if scenarios are to be pooled."""
    return results.where(in_study(results)) if pool else results
