"""Drawing from a study's distributions. Truncation inverts the CDF, so it never loops or clips."""

from collections.abc import Callable

import numpy as np
from scipy import special

from sweep.arrays import Floats
from sweep.study.distributions import Distribution, Values


def draw(values: Values, rows: int, size: int, uniform: Callable[[int], Floats]) -> Floats:
    """Independent rows of values. `uniform(n)` gives n numbers from [0, 1) for each row."""
    if not isinstance(values, Distribution):
        return np.full((rows, size), values, float)
    # Strictly inside (0, 1), so that a draw is never at an open end of its range.
    share = np.maximum(uniform(size), 2.0**-54)
    (first, second), (low, high) = values.parameters, values.support
    match values.kind:
        case "uniform":
            drawn = low + (high - low) * share
        case "normal":
            drawn = _normal(share, first, second, low, high)
        case "lognormal":
            log_low = np.log(low) if low else -np.inf
            drawn = np.exp(_normal(share, first, second, log_low, np.log(high)))
        case "beta":
            drawn = _beta(share, first, second, low, high)
        case _:  # Bimodal. A coin decides which side gets the odd one out.
            shuffle = uniform(size + size % 2).argsort()
            upper = shuffle[:, :size] % 2 == 0
            above, below = (_normal(share, mean, second, low, high) for mean in (first, -first))
            drawn = np.where(upper, above, below)
    return _rescale(drawn, *values.rescale) if values.rescale and size else drawn


def _normal(share: Floats, mean: float, sd: float, low: float, high: float) -> Floats:
    if low > mean:  # The CDF keeps its precision only in the lower tail.
        return -_normal(share, -mean, sd, -high, -low)
    start, end = special.ndtr((low - mean) / sd), special.ndtr((high - mean) / sd)
    normal: Floats = special.ndtri(start + (end - start) * share)
    return mean + sd * normal


def _beta(share: Floats, a: float, b: float, low: float, high: float) -> Floats:
    cdf, inverse = special.betainc, special.betaincinv
    if low > a / (a + b):
        cdf, inverse = special.betaincc, special.betainccinv
    start, end = cdf(a, b, low), cdf(a, b, high)
    if start == end:
        raise ArithmeticError(f"beta = [{a}, {b}] has nothing to draw between {low} and {high}")
    drawn: Floats = inverse(a, b, start + (end - start) * share)
    return np.maximum(drawn, 1e-30)  # A small `a` can underflow to 0, which is no capacity.


def _rescale(drawn: Floats, low: float, high: float) -> Floats:
    span, above = np.ptp(drawn, axis=1, keepdims=True), drawn - drawn.min(axis=1, keepdims=True)
    place = np.divide(above, span, out=np.full_like(drawn, 0.5), where=span > 0)
    return np.asarray(low * (1 - place) + high * place)
