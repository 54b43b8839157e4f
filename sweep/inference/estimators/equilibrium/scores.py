"""Normal scores, and a t test on them that no outlier can carry."""

import math
from functools import cache

import numpy as np
from scipy import special

from sweep.arrays import Floats
from sweep.compiled.kernels import dot, kernel

_COLLINEAR = 1e-10  # A row with no more than this share of its squares left adds nothing.
_CONFOUNDING = 2.0  # The z of a covariate's correlation with the scores, past which it counts.


def normal_scores(values: Floats) -> Floats:
    """Give each value the mean of the slice of a standard normal that its rank stands for.

    Tied values share one slice. The scores' mean is 0, and their variance is under 1 by as much as
    the slices hide.
    """
    return _slice_means(values, _normal_integrals(len(values)))


@cache
def _normal_integrals(count: int) -> Floats:
    """The integral of z times its density, up to each of the cuts between equal slices."""
    cuts = special.ndtri(np.arange(count + 1) / count)
    return np.asarray(-np.exp(-(cuts**2) / 2) / math.sqrt(2 * math.pi))


@kernel
def _slice_means(values: Floats, integrals: Floats) -> Floats:
    count = len(values)
    order, scores = np.argsort(values), np.empty(count)
    start = 0
    for stop in range(1, count + 1):
        if stop == count or values[order[stop]] != values[order[start]]:
            for place in range(start, stop):
                scores[order[place]] = (integrals[stop] - integrals[start]) * count / (stop - start)
            start = stop
    return scores


def deviate(p_value: float) -> float:
    """The |z| that has this two-sided p-value."""
    return float(abs(special.ndtri(p_value / 2)))


def score_test(
    response: Floats, partner: Floats, others: Floats, weight: Floats, covariates: Floats
) -> float:
    """Test whether the partner explains what the `others` leave of the response. Gives a signed z.

    What they leave is replaced by its normal scores, so that the t test holds whatever the tails of
    the noise and of the partner. `weight` serves only to fit the others.

    A covariate can make a false association if it is left out, and so it can if it is put in: a
    total is a sum of the species. So the partner must pass both ways, and the weaker result counts.
    """
    known = np.vstack([np.ones(len(response)), others])
    if len(others):
        root = np.sqrt(weight)
        response = response - np.linalg.lstsq((known * root).T, response * root)[0] @ known
    scores = normal_scores(response)
    plain = _z(scores, partner, known)

    rest = _residuals(np.vstack([scores, covariates]), known)[0]
    lengths = (rest**2).sum(axis=1)
    strength = len(scores) * (rest[1:] @ rest[0]) ** 2
    confounders = covariates[strength > _CONFOUNDING**2 * lengths[1:] * lengths[0]]
    if not len(confounders):
        return plain
    adjusted = _z(scores, partner, np.vstack([known, confounders]))
    if plain * adjusted <= 0:
        return 0.0
    return min(plain, adjusted, key=abs)


def _z(scores: Floats, partner: Floats, known: Floats) -> float:
    """The partner's t statistic beside the known rows, as the normal deviate of the same tail."""
    (own, other), rank = _residuals(np.array([scores, partner]), known)
    freedom, length = len(scores) - rank - 1, other @ other
    if freedom < 1 or length <= _COLLINEAR * (partner @ partner):
        return 0.0
    slope = own @ other / length
    # What the slices hide counts as noise. Else two taxa that are 1 but in one host fit perfectly.
    hidden = len(scores) - scores @ scores
    variance = (own @ own - slope**2 * length + hidden) / freedom
    t = slope * math.sqrt(length / variance)
    tail = max(special.stdtr(freedom, -abs(t)), 1e-300)
    return math.copysign(special.ndtri(tail), t)


@kernel
def _residuals(rows: Floats, known: Floats) -> tuple[Floats, int]:
    """What the known rows leave of each row, and how many of them are independent."""
    rest = np.vstack((known, rows))
    rank = 0
    for n in range(len(known)):
        length = dot(rest[n], rest[n])
        if length <= _COLLINEAR * dot(known[n], known[n]):
            continue
        rank += 1
        for later in range(n + 1, len(rest)):
            share = dot(rest[later], rest[n]) / length
            for host in range(rest.shape[1]):
                rest[later, host] -= share * rest[n, host]
    return rest[len(known) :], rank
