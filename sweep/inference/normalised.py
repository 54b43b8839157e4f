"""A rank correlation for surveys, on which neither a sample's total nor its depth has any hold."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import special

from sweep.arrays import Floats, Indices
from sweep.inference.compositions import sizes
from sweep.inference.pairs import above_diagonal, square
from sweep.inference.ranks import ranks
from sweep.inference.size_bias import doubt, exposure, is_noticeable, size_bias

_HOSTS_A_TERM, _MOST_TERMS = 10, 3
_FEW_READS, _MOST_READS, _OWN_TRENDS = 4, 1e30, 30


def normalised_spearman(
    table: Floats, scale: str, groups: Sequence[Indices] | None = None
) -> dict[str, Floats]:
    """With `groups`, the mean of their correlations. The moments of their nulls add up."""
    upper = above_diagonal(table.shape[1])
    total, variance, third = np.zeros((3, np.count_nonzero(upper)))
    pooled, exposures = cache(lambda: _ranks(table, scale)), np.zeros(table.shape[1])
    is_biased = is_noticeable(richness := max(np.count_nonzero(table) / len(table), 1), len(table))
    for some in groups or [np.arange(len(table))]:
        if groups and len(some) < _OWN_TRENDS:  # Too few to tell sizes and trends on their own.
            rest, levels = (whole[:, some] for whole in pooled()[:2])
            terms = np.ones(table.shape[1])
            is_seen = np.any(table[some].T > 0, axis=1, keepdims=True)
            rest = is_seen * (rest - rest.mean(axis=1, keepdims=True))
        else:
            rest, levels, terms = _ranks(table[some], scale)
        length = np.linalg.norm(rest, axis=1, keepdims=True)
        unit = rest / np.where(length > 1e-6, length, np.inf)
        left = np.where(unit.any(axis=1), len(some) - terms, 0)
        freedom = np.minimum.outer(left, left)[upper]
        total += freedom * (unit @ unit.T)[upper]
        variance += freedom
        third += freedom * np.sqrt(freedom) * skewness(unit)[upper]
        if is_biased:
            exposures += len(some) * exposure(unit, levels)
    variance[variance == 0] = np.nan
    correlation, error = total / variance, 1 / np.sqrt(variance)
    skew = third * error / variance
    if is_biased:
        bias = size_bias(square(correlation), square(error), exposures)[upper]
        correlation, error = correlation - bias, np.hypot(error, doubt(bias, richness))
    p = two_sided(correlation / error, skew)
    return {"association": square(correlation.clip(-1, 1)), "p_value": square(p)}


def _ranks(table: Floats, scale: str) -> tuple[Floats, Floats, Floats]:
    """By species: its ranks less their trends, its levels, and the number of the trends' terms."""
    reads = np.maximum(table.T, 0)
    if scale != "counts":  # Shares show their depth by their smallest, which is taken for one read.
        smallest = np.where(reads > 0, reads, np.inf).min(axis=0)
        reads = reads / np.maximum(smallest, reads.max(axis=0) / _MOST_READS)
    size = sizes(reads)
    rest = _rough_ranks(levels := reads / size)

    # Faint species go unseen together in a shallow sample, or in one that a few others fill. The
    # rest must keep their trend with its size, or those few would seem to exclude each other.
    seen, few = (reads > 0).sum(axis=1), ((reads > 0) & (reads < _FEW_READS)).sum(axis=1)
    unseen = 0 if scale == "counts" else 0.02  # A smallest share looks faint, whatever it is.
    is_faint = (few > min(0.1, len(table) ** -0.5) * seen) & (seen < (1 - unseen) * len(table))
    terms = np.ones(len(reads))
    for some, trends in ((is_faint, [size]), (~is_faint, [])):
        depth = [reads.sum(axis=0)] * (scale == "counts")
        rest[some], terms[some] = _without(rest[some], trends + depth)
    return rest, levels, terms


def _rough_ranks(values: Floats) -> Floats:
    """To float32's precision, so that rounding sets apart no hosts whose levels are the same."""
    fractions, powers = np.frexp(values)
    return ranks(np.ldexp(fractions.astype(np.float32).astype(float), powers))


def _without(values: Floats, trends: list[Floats]) -> tuple[Floats, int]:
    """Less their means and a smooth trend with each of these. Also, how many terms that took."""
    hosts = values.shape[1]
    degree = min(max(hosts // _HOSTS_A_TERM // max(len(trends), 1), hosts >= 8), _MOST_TERMS)
    places = (_rough_ranks(trend) / hosts - 0.5 for trend in trends)
    terms = [np.ones(hosts), *(place**n for place in places for n in range(1, degree + 1))]
    basis, weights, _ = np.linalg.svd(np.column_stack(terms), full_matrices=False)
    basis = basis[:, weights > 1e-9 * weights[0]]
    return values - values @ basis @ basis.T, basis.shape[1]


def skewness(unit: Floats) -> Floats:
    """That of each pair's correlation under shuffling, exactly."""
    hosts, cubes = unit.shape[1], (unit**3).sum(axis=1)
    return np.asarray(np.outer(cubes * hosts * np.sqrt(hosts - 1) / max(hosts - 2, 1), cubes))


def two_sided(z: Floats, skew: Floats) -> Floats:
    """With a gamma's tail on the side to which the null is skewed.

    Two species that are mostly 0 can correlate by chance far more than a t test allows. Ranks have
    light tails otherwise, so this errs on the side of caution.
    """
    z, skew = abs(z), np.sign(z) * skew
    tail, is_heavy = special.ndtr(-z), skew > 1e-3
    shape = 4 / skew[is_heavy] ** 2
    heavy = special.gammaincc(shape, shape + z[is_heavy] * np.sqrt(shape))
    tail[is_heavy] = np.maximum(tail[is_heavy], heavy)
    return np.asarray(np.minimum(2 * tail, 1))
