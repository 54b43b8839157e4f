"""Plain co-occurrence: a rank correlation that is free of each host's total and depth."""

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.inference.estimators.chance import (
    as_estimate,
    moments_under_shuffling,
    testable_correlations,
)
from sweep.inference.estimators.scores import Scores, standardised
from sweep.inference.estimators.size_bias import without_size_bias


def normalised_spearman(
    table: Floats, scale: str, groups: Indices | None = None
) -> dict[str, Floats]:
    """Return the correlations of the ranks of species' levels, with their p-values and evidence.

    `table` is (host, species), and hosts are compared only within any `groups`.
    """
    if scale == "absolute":  # This estimator is free of totals, whether or not they are known.
        scale = "relative"
    scores = Scores(table, scale, groups, transform=lambda quantiles: quantiles)
    no_gradients = np.empty((scores.values.shape[1], 0))
    residuals, trend_terms = scores.without_trends(scores.values, no_gradients)
    unit = standardised(residuals)

    chance = moments_under_shuffling(unit, scores, no_gradients, trend_terms)
    correlation, uncertainty = without_size_bias(
        testable_correlations(unit, chance), chance.variance, unit, scores.levels, no_gradients
    )
    return as_estimate(correlation, chance.widened(uncertainty))
