"""The test of one arc: a t test on normal scores, which no single outlying host can decide.

Normal scores are ranks put on the scale of a standard normal distribution. Arrays of several
predictors are (predictor, host).
"""

import math
from functools import cache

import numpy as np
from scipy import special

from sweep.arrays import Floats
from sweep.compiled.kernels import dot, kernel
from sweep.inference.estimators.stepwise import COLLINEAR, project_out

_CONFOUNDING_Z = 2.0  # A covariate counts if its correlation with the response has a larger z.


def normal_scores(values: Floats) -> Floats:
    """Return the normal score of each of the n values.

    A standard normal distribution is cut into n slices of equal probability, and each value gets
    the mean of the slice that has its rank. Tied values share the mean of their slices. So the
    scores have a mean of 0, and a variance that falls short of 1 by the variance within slices.
    """
    return _slice_means(values, _normal_integrals(len(values)))


@cache
def _normal_integrals(slices: int) -> Floats:
    """Return the integral of z times the normal density, up to each cut between the slices."""
    cuts = special.ndtri(np.arange(slices + 1) / slices)
    return np.asarray(-np.exp(-(cuts**2) / 2) / math.sqrt(2 * math.pi))


@kernel
def _slice_means(values: Floats, integrals: Floats) -> Floats:
    # This is compiled because every test calls it: NumPy would slow the estimator by up to 28%.
    count = len(values)
    order = np.argsort(values)
    scores = np.empty(count)
    start = 0  # Each run of tied values has the places from `start` to just before `stop`.
    for stop in range(1, count + 1):
        if stop == count or values[order[stop]] != values[order[start]]:
            for place in range(start, stop):
                scores[order[place]] = (integrals[stop] - integrals[start]) * count / (stop - start)
            start = stop
    return scores


def z_of_p_value(p_value: float) -> float:
    """Return the absolute z-score that has this two-sided p-value."""
    return float(abs(special.ndtri(p_value / 2)))


def score_test(
    response: Floats, partner: Floats, others: Floats, weight: Floats, covariates: Floats
) -> float:
    """Return the signed z-score of the partner's effect on the response, given the other partners.

    The response is first regressed on the `others`, which is all that `weight` is used for. Its
    residuals are replaced by their normal scores, so that the t test holds whatever the tails of
    the noise and of the partner.

    A covariate can make a false association if it is left out. It can also make one if it is put
    in, because a total is a sum of the species. So the partner is tested both with and without the
    covariates that matter, and the weaker result counts.
    """
    predictors = np.vstack([np.ones(len(response)), others])
    if len(others):
        root_weight = np.sqrt(weight)
        slopes = np.linalg.lstsq((predictors * root_weight).T, response * root_weight)[0]
        response = response - slopes @ predictors
    scores = normal_scores(response)
    unadjusted = _partial_z(scores, partner, predictors)

    # The z-score of a covariate's partial correlation r with the scores is r √hosts.
    residuals, _ = _residuals(np.vstack([scores, covariates]), predictors)
    squares = (residuals**2).sum(axis=1)
    products = residuals[1:] @ residuals[0]
    is_confounder = len(scores) * products**2 > _CONFOUNDING_Z**2 * squares[1:] * squares[0]
    if not is_confounder.any():
        return unadjusted
    adjusted = _partial_z(scores, partner, np.vstack([predictors, covariates[is_confounder]]))
    if unadjusted * adjusted <= 0:
        return 0.0
    return min(unadjusted, adjusted, key=abs)


def _partial_z(scores: Floats, partner: Floats, predictors: Floats) -> float:
    """Return the partner's t statistic beside the predictors, as the z-score of equal p-value."""
    (y, x), rank = _residuals(np.array([scores, partner]), predictors)
    freedom = len(scores) - rank - 1
    squares = x @ x
    if freedom < 1 or squares <= COLLINEAR * (partner @ partner):
        return 0.0
    slope = y @ x / squares
    # The variance within slices counts as noise. Otherwise two species that are constant but for
    # one shared host would fit perfectly.
    within_slices = len(scores) - scores @ scores
    variance = (y @ y - slope**2 * squares + within_slices) / freedom
    t = slope * math.sqrt(squares / variance)
    tail = max(special.stdtr(freedom, -abs(t)), 1e-300)
    return math.copysign(special.ndtri(tail), t)


@kernel
def _residuals(rows: Floats, predictors: Floats) -> tuple[Floats, int]:
    """Return each row's residuals on the predictors, and the number of independent predictors."""
    table = np.vstack((predictors, rows))
    rank = 0
    for n in range(len(predictors)):
        if dot(table[n], table[n]) > COLLINEAR * dot(predictors[n], predictors[n]):
            project_out(table[n:], 0)
            rank += 1
    return table[len(predictors) :], rank
