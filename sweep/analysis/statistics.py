"""Statistics of NumPy arrays whose last axis is the networks. Each leaves out NaN."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sweep.arrays import Array, Floats


class Interval(NamedTuple):
    """A 95% confidence interval, with the two-sided p-value against a true value of 0."""

    low: Floats
    high: Floats
    p_value: Floats


class MeanWithError(NamedTuple):
    """A mean over networks, its standard error, and the number of networks that it rests on."""

    mean: Floats
    se: Floats
    n: Array

    def interval(self) -> Interval:
        """Return the mean's 95% t interval."""
        return t_interval(self.mean, self.se, self.n - 1)


def count(values: Floats) -> Array:
    """Return the number of networks that have a value."""
    return np.asarray((~np.isnan(values)).sum(axis=-1))


def mean_and_error(values: Floats) -> MeanWithError:
    """Return the mean over networks, its standard error and the number of networks."""
    # The order of a sum follows the layout in memory, and the last bits must not depend on that.
    values = np.ascontiguousarray(values)
    n = count(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(values, axis=-1) / n
        squares = np.nansum((values - mean[..., None]) ** 2, axis=-1)
        return MeanWithError(mean, np.sqrt(squares / (n * (n - 1))), n)


def t_interval(mean: Floats, se: Floats, degrees_of_freedom: Array) -> Interval:
    """Return the 95% t interval around a mean. It has no width if the standard error is 0."""
    from scipy import special  # `sweep summary` needs no interval, and starts sooner without it.

    margin = np.where(se == 0, 0, special.stdtrit(degrees_of_freedom, 0.975) * se)
    with np.errstate(invalid="ignore", divide="ignore"):
        p_value = 2 * special.stdtr(degrees_of_freedom, -abs(mean) / se)
    return Interval(mean - margin, mean + margin, np.where((se == 0) & (mean == 0), 1, p_value))


def nan_quantiles(values: Floats, shares: Sequence[float]) -> Floats:
    """Return what `np.nanquantile(values, shares, axis=-1)` does.

    NumPy's own loops over the rows in Python, which would add up to a quarter of a second to the
    summary of a shipped study.
    """
    ordered = np.sort(values, axis=-1)  # NaN goes last.
    position = np.maximum(count(values)[..., None] - 1, 0) * np.array(shares)
    below = np.take_along_axis(ordered, np.floor(position).astype(int), axis=-1)
    above = np.take_along_axis(ordered, np.ceil(position).astype(int), axis=-1)
    return np.asarray(np.moveaxis(below + (above - below) * (position % 1), -1, 0))
