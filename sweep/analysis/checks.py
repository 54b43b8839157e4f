"""Checking that what a user passes as results can answer what is asked of it."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from sweep.catalog.variables import LABELS, VARIABLES
from sweep.errors import InputError


def require_results(results: object, function: str, *dims: str) -> None:
    """Raise unless the results are a Dataset that has these dimensions, and none that is empty.

    `function` is the name of what the user called, for the message.
    """
    if not isinstance(results, xr.Dataset):
        raise InputError(
            f'{function} takes a Dataset, like sweep.open\'s; for one score, ds[["f1"]]'
        )
    for dim in (*dims, *results.dims):
        if not results.sizes.get(dim):
            raise InputError(f"{function} got no values along {dim}; check the selection")


def require_analysis(
    results: xr.Dataset, function: str, analysis: str, variables: Sequence[str]
) -> None:
    """Raise unless the results have these variables of an analysis, with all of their labels."""
    require_results(results, function, "network")
    if not all(name in results for name in variables):
        raise InputError(
            f"These results have no {analysis} analysis; run the study with "
            f'analyses = ["{analysis}"], into another store'
        )
    require_all_labels(results, function, variables, except_along=("time", "estimator"))


def require_all_labels(
    results: xr.Dataset, function: str, variables: Sequence[str], except_along: Sequence[str]
) -> None:
    """Raise if the user has selected along one of these variables' dimensions.

    The dimensions are about to be summed over, and a sum over a part would be silently wrong.
    """
    for name in variables:
        for dim in VARIABLES[name].dims:
            if dim not in except_along and not _has_all_labels(results, dim):
                raise InputError(f"{function} needs all of {dim}; select from its result instead")


def _has_all_labels(results: xr.Dataset, dim: str) -> bool:
    """Say whether a dimension is whole. Along `species`, any list of labels will do."""
    if not results.sizes.get(dim):
        return False
    degrees = range(max(results.sizes.get("partner", 0), results.sizes[dim]))
    return dim == "species" or np.array_equal(results[dim], LABELS.get(dim, degrees))
