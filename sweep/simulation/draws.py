"""Drawing from a study's distributions. Truncation inverts the CDF, so it never loops or clips."""

from collections.abc import Callable

import numpy as np
from scipy import special

from sweep.arrays import Floats
from sweep.study.distributions import Distribution, Values


def draw_from(generator: np.random.Generator, values: Values, rows: int, size: int) -> Floats:
    """Return a (rows, size) array of these values, with all rows drawn from one generator."""
    return draw(values, rows, size, lambda n: generator.random((rows, n)))


def draw(values: Values, rows: int, size: int, uniform: Callable[[int], Floats]) -> Floats:
    """Return a (rows, size) array of independent draws, or of the values if those are fixed.

    `uniform(n)` supplies the randomness, as n numbers from [0, 1) for each row.
    """
    if not isinstance(values, Distribution):
        return np.full((rows, size), values, float)
    # Strictly inside (0, 1), so that a draw is never at an open end of its range.
    quantile = np.maximum(uniform(size), 2.0**-54)
    first, second = values.parameters
    low, high = values.support
    match values.kind:
        case "uniform":
            drawn = low + (high - low) * quantile
        case "normal":
            drawn = _normal(quantile, first, second, low, high)
        case "lognormal":
            log_low = np.log(low) if low else -np.inf
            drawn = np.exp(_normal(quantile, first, second, log_low, np.log(high)))
        case "beta":
            drawn = _beta(quantile, first, second, low, high)
        case _:  # Bimodal: half from each side. Chance decides which side gets an odd one out.
            shuffled = uniform(size + size % 2).argsort()
            drawn = np.where(
                shuffled[:, :size] % 2 == 0,
                _normal(quantile, first, second, low, high),
                _normal(quantile, -first, second, low, high),
            )
    return _rescale(drawn, *values.rescale) if values.rescale and size else drawn


def _normal(quantile: Floats, mean: float, sd: float, low: float, high: float) -> Floats:
    """Return draws from a normal distribution that is truncated to the range from low to high."""
    if low > mean:  # The CDF keeps its precision only in the lower tail.
        return -_normal(quantile, -mean, sd, -high, -low)
    start, end = special.ndtr((low - mean) / sd), special.ndtr((high - mean) / sd)
    normal: Floats = special.ndtri(start + (end - start) * quantile)
    return mean + sd * normal


def _beta(quantile: Floats, a: float, b: float, low: float, high: float) -> Floats:
    """Return draws from a beta distribution that is truncated to the range from low to high."""
    cdf, inverse = special.betainc, special.betaincinv
    if low > a / (a + b):  # In the upper tail, the complement of the CDF is the precise one.
        cdf, inverse = special.betaincc, special.betainccinv
    start, end = cdf(a, b, low), cdf(a, b, high)
    if start == end:
        raise ArithmeticError(f"beta = [{a}, {b}] has nothing to draw between {low} and {high}")
    drawn: Floats = inverse(a, b, start + (end - start) * quantile)
    return np.maximum(drawn, 1e-30)  # A small `a` can underflow to 0, which is no capacity.


def _rescale(drawn: Floats, low: float, high: float) -> Floats:
    """Stretch each row so that it runs from low to high. A constant row goes to the middle."""
    span = np.ptp(drawn, axis=1, keepdims=True)
    above_least = drawn - drawn.min(axis=1, keepdims=True)
    place = np.divide(above_least, span, out=np.full_like(drawn, 0.5), where=span > 0)
    return np.asarray(low * (1 - place) + high * place)
