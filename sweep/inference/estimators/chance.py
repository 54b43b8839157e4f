"""How strongly two species' scores correlate by chance, and the p-values that follow from that.

Shuffling the hosts gives a correlation a mean of 0, and a variance and a third moment that can be
calculated. A beta distribution with those moments then stands in for a permutation test. The rank
estimators `normalised-spearman` and `adjusted-ranks` are tested in this way.

Matrices are (species, partner). Standardised scores are (species, host), and each row has a mean of
0 and a length of 1, so that the product of two rows is their correlation.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sweep.arrays import Floats
from sweep.inference.estimators.scores import Scores
from sweep.inference.pairs import matrix_to_pairs, pairs_to_matrix


@dataclass(frozen=True)
class NullMoments:
    """The moments that each pair's correlation has if its two species are independent."""

    variance: Floats  # It is NaN for a pair that cannot be tested.
    third_moment: Floats

    def inflated(self, factor: Floats | float) -> "NullMoments":
        """Return the moments that a table with `factor` times fewer hosts would have."""
        return NullMoments(self.variance * factor, self.third_moment * factor**2)

    def widened(self, extra_variance: Floats | float) -> "NullMoments":
        """Return moments with this much more variance, and the same skewness."""
        variance = self.variance + extra_variance
        ratio = variance / self.variance
        return NullMoments(variance, self.third_moment * ratio * np.sqrt(ratio))


def moments_under_shuffling(
    standardised: Floats, scores: Scores, gradients: Floats, fitted_terms: Floats
) -> NullMoments:
    """Return the moments of the correlations when hosts are shuffled within the groups of `scores`.

    `fitted_terms` counts the trends and gradients that were taken out of each species, each of
    which costs a degree of freedom. The moments are exact if there were none.

    Two species that vary only at the same end of one of the (host, gradient) `gradients` meet in
    fewer hosts than the table has. The trends of their squares and cubes along the gradients allow
    for that.
    """

    def moment(powers: Floats, group_weights: Floats) -> Floats:
        sums = np.hstack([scores.group_sums(powers) * np.sqrt(group_weights), powers @ gradients])
        return sums @ sums.T

    sizes = scores.group_sizes
    weights = 1 / np.maximum(sizes - 1, 1)
    squares = standardised * standardised
    variance = moment(squares, weights)
    third_moment = moment(squares * standardised, weights * sizes / np.maximum(sizes - 2, 1))
    freedom = max(int((sizes - 1).sum()), 1)
    variance *= freedom / np.maximum(freedom - np.maximum.outer(fitted_terms, fitted_terms), 1)
    variance[variance < 1e-12] = np.nan  # There is no group in which both species vary.
    np.fill_diagonal(variance, np.nan)
    return NullMoments(variance, third_moment)


def testable_correlations(standardised: Floats, chance: NullMoments) -> Floats:
    """Return the correlations of standardised scores, with NaN for pairs that cannot be tested."""
    products = (standardised @ standardised.T).clip(-1, 1)  # Rounding can pass these limits.
    return np.where(np.isnan(chance.variance), np.nan, products)


def two_sided_p_values(r: Floats, variance: Floats, third_moment: Floats) -> Floats:
    """Return the two-sided p-values of correlations, from beta distributions with these moments.

    With no skewness, that is the usual t test. Two species that are mostly 0 can correlate by
    chance far more than the t test allows. Skewness is used only on the side on which it makes the
    tail heavier.
    """
    standard_error = np.sqrt(variance)
    skewness = np.maximum(np.sign(r) * third_moment, 0) / (variance * standard_error)
    freedom = np.maximum(1 / variance - 1, 1)
    # Few hosts can be put in only a few orders, so even a perfect agreement may be chance.
    z = np.minimum(abs(r), 1 - 1 / (freedom + 1)) / standard_error

    # The beta distribution's two parameters add up to `freedom`, and this mean gives it the right
    # skewness. The observed correlation lies z standard deviations above the mean.
    tilt = skewness * (freedom + 2)
    mean = (1 - tilt / np.sqrt(16 * (freedom + 1) + tilt**2)) / 2
    observed = mean + z * np.sqrt(mean * (1 - mean) / (freedom + 1))
    tail = special.betainc(freedom * (1 - mean), freedom * mean, np.maximum(1 - observed, 0))
    return np.asarray(np.clip(2 * tail, np.finfo(float).tiny, 1))


def as_estimate(correlation: Floats, chance: NullMoments) -> dict[str, Floats]:
    """Test the correlations, and return them with their p-values and their evidence.

    The evidence, by which pairs are ranked, is the normal z-score that has the same p-value.
    """
    r = matrix_to_pairs(correlation)
    p = two_sided_p_values(
        r, matrix_to_pairs(chance.variance), matrix_to_pairs(chance.third_moment)
    )
    evidence = -special.ndtri(p / 2) + 1e-6 * abs(r)  # The second term only breaks ties.
    return {
        "association": pairs_to_matrix(r),
        "p_value": pairs_to_matrix(p),
        "evidence": pairs_to_matrix(evidence),
    }
