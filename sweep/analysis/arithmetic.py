"""Ratios and straight lines on DataArrays, which are NaN wherever they are undefined."""

from collections.abc import Sequence
from typing import NamedTuple

import xarray as xr


class Line(NamedTuple):
    """The least-squares slope of y on x, and Pearson's correlation between them."""

    slope: xr.DataArray
    correlation: xr.DataArray


def ratio(top: xr.DataArray, bottom: xr.DataArray) -> xr.DataArray:
    """Return top / bottom, or NaN where the bottom is not above 0."""
    return top / bottom.where(bottom > 0)


def fit_line(
    x: xr.DataArray, y: xr.DataArray, dims: Sequence[str], weight: xr.DataArray | float = 1.0
) -> Line:
    """Fit y to x along these dimensions, using the points at which both are defined."""
    weight = (x + y).notnull() * weight

    def centred(values: xr.DataArray) -> xr.DataArray:
        deviation = values - ratio((values * weight).sum(dims), weight.sum(dims))
        # Rounding must not give a constant some spread.
        return deviation.where(abs(deviation) > 1e-12 * abs(values), 0)

    x, y = centred(x), centred(y)
    xx = (weight * x * x).sum(dims)
    yy = (weight * y * y).sum(dims)
    xy = (weight * x * y).sum(dims)
    return Line(slope=ratio(xy, xx), correlation=ratio(xy, (xx * yy) ** 0.5))
