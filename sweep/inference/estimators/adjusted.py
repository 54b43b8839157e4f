"""A rank correlation that allows for hidden structure among the hosts, with no metadata.

Real samples share habitats, diseases, sequencing runs and people. What many samples share is found
as gradients, and removed. What a few share, as one person's do, is left in, and the test allows for
there being fewer independent samples than the table has.
"""

import numpy as np
from scipy import special

from sweep.arrays import Floats, Indices
from sweep.inference.estimators.chance import (
    NullMoments,
    as_estimate,
    moments_under_shuffling,
    testable_correlations,
)
from sweep.inference.estimators.gradients import find_gradients
from sweep.inference.estimators.inflation import find_inflation
from sweep.inference.estimators.scores import Scores, standardised
from sweep.inference.estimators.size_bias import subtract_bias, without_size_bias
from sweep.inference.structure import Structure


def adjusted_ranks(
    table: Floats, scale: str, groups: Indices | None = None
) -> dict[str, Floats | Structure]:
    """Return the correlations of species' normal scores, among hosts that are otherwise alike.

    `table` is (host, species), and hosts are compared only within any `groups`. The result also has
    p-values, evidence, and the hidden structure that was found.
    """
    scores = Scores(table, scale, groups, transform=special.ndtri)
    gradients = find_gradients(scores.values, int((scores.group_sizes - 1).sum()))
    residuals, trend_terms = scores.without_trends(gradients.residuals, gradients.directions)
    unit = standardised(residuals)
    count = gradients.directions.shape[1]
    terms = trend_terms + count  # Each costs a species one degree of freedom.

    # Species from opposite ends of a gradient hardly meet, and a straight line can put the
    # variance of their correlation too low. So it never counts as less than without gradients.
    even = uneven = moments_under_shuffling(unit, scores, np.empty((len(table), 0)), terms)
    if count:
        uneven = moments_under_shuffling(unit, scores, gradients.directions, terms)
    chance = NullMoments(
        np.where(uneven.variance > even.variance, uneven.variance, even.variance),
        uneven.third_moment,
    )

    correlation = subtract_bias(testable_correlations(unit, chance), gradients.bias)
    uncertainty: Floats | float = 0.0
    if scale != "absolute":  # Dividing hosts by their estimated sizes correlates species.
        lengths = np.maximum(np.linalg.norm(gradients.residuals, axis=1), 1e-6)
        correlation, uncertainty = without_size_bias(
            correlation,
            chance.variance,
            scores.values,
            scores.levels,
            gradients.directions,
            lengths,
        )

    # Only pairs that vary in the same hosts show how much correlations vary by chance.
    do_meet = uneven.variance > 0.8 * even.variance
    squared_z = correlation**2 / np.where(do_meet, uneven.variance, np.nan)
    typical_inflation, inflation = find_inflation(squared_z, unit, count)
    chance = chance.inflated(inflation).widened(uncertainty)
    structure = Structure(count, gradients.share, typical_inflation)
    return {**as_estimate(correlation, chance), "structure": structure}
