"""How far two species' scores correlate by chance, and the p-values that follow.

Matrices are (species, partner).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sweep.arrays import Floats
from sweep.inference.estimators.scores import Scores
from sweep.inference.pairs import of_pairs, square


@dataclass(frozen=True)
class Chance:
    """The moments of each pair's correlation, if its species are independent. NaN is no test."""

    variance: Floats
    third_moment: Floats

    def inflated(self, factor: Floats | float) -> "Chance":
        """Give the moments that so many times fewer hosts would have."""
        return Chance(self.variance * factor, self.third_moment * factor**2)

    def widened(self, variance: Floats | float) -> "Chance":
        """Add some variance, and keep the skewness."""
        wider = self.variance + variance
        ratio = wider / self.variance
        return Chance(wider, self.third_moment * ratio * np.sqrt(ratio))


def under_shuffling(unit: Floats, scores: Scores, gradients: Floats, lost: Floats) -> Chance:
    """Give the moments of shuffling standardised scores within groups, exact if nothing was fitted.

    `lost` is the number of terms that were fitted to each species. Two species that vary only at
    the same end of one of the (host, gradient) `gradients` meet in fewer hosts than the table has.
    The trends of their squares and cubes along the gradients allow for that.
    """
    sizes, squares = scores.group_sizes, unit * unit
    cubes = squares * unit

    def products(powers: Floats, weights: Floats) -> Floats:
        sums = np.hstack([scores.group_sums(powers) * np.sqrt(weights), powers @ gradients])
        return np.asarray(sums @ sums.T)

    weights = 1 / np.maximum(sizes - 1, 1)
    variance = products(squares, weights)
    third = products(cubes, weights * sizes / np.maximum(sizes - 2, 1))
    freedom = max(int((sizes - 1).sum()), 1)
    variance *= freedom / np.maximum(freedom - np.maximum.outer(lost, lost), 1)
    variance[variance < 1e-12] = np.nan  # No group has both species varying.
    np.fill_diagonal(variance, np.nan)
    return Chance(variance, third)


def correlations(unit: Floats, chance: Chance) -> Floats:
    """Correlate the standardised scores of the pairs that can be tested."""
    products = (unit @ unit.T).clip(-1, 1)  # Only rounding can pass these.
    return np.where(np.isnan(chance.variance), np.nan, products)


def two_sided(r: Floats, variance: Floats, third_moment: Floats) -> Floats:
    """Give correlations' p-values, from the beta distribution that has these moments.

    With no skewness that is the usual t test. Two species that are mostly 0 can correlate by chance
    far more than it allows. Skewness is used only on the side on which it makes the tail heavier.
    """
    error = np.sqrt(variance)
    skewness = np.maximum(np.sign(r) * third_moment, 0) / (variance * error)
    freedom = np.maximum(1 / variance - 1, 1)
    # Few hosts can be in few orders, so even a perfect agreement may be chance.
    z = np.minimum(abs(r), 1 - 1 / (freedom + 1)) / error

    tilt = skewness * (freedom + 2)
    mean = (1 - tilt / np.sqrt(16 * (freedom + 1) + tilt**2)) / 2
    observed = mean + z * np.sqrt(mean * (1 - mean) / (freedom + 1))
    tail = special.betainc(freedom * (1 - mean), freedom * mean, np.maximum(1 - observed, 0))
    return np.asarray(np.clip(2 * tail, np.finfo(float).tiny, 1))


def as_estimate(correlation: Floats, chance: Chance) -> dict[str, Floats]:
    """Test the correlations. Their evidence is the normal z-score that has the same p-value."""
    r = of_pairs(correlation)
    p = two_sided(r, of_pairs(chance.variance), of_pairs(chance.third_moment))
    evidence = -special.ndtri(p / 2) + 1e-6 * abs(r)  # The second term only breaks ties.
    return {"association": square(r), "p_value": square(p), "evidence": square(evidence)}
