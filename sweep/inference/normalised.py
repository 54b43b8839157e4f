"""A rank correlation for surveys, on which neither a sample's total nor its depth has any hold."""

import numpy as np
from scipy import special

from sweep.arrays import Floats
from sweep.inference.compositions import sizes
from sweep.inference.correlation import ranks

_HOSTS_A_TERM, _MOST_TERMS = 10, 3
_FEW_READS = 4


def normalised_spearman(table: Floats, scale: str) -> dict[str, Floats]:
    reads = np.maximum(table.T, 0)
    if scale != "counts":  # Shares show their depth by their smallest, which is taken for one read.
        reads = reads / np.where(reads > 0, reads, np.inf).min(axis=0)
    size = sizes(reads)
    # Rounding must not set apart hosts whose levels are the same.
    rest = ranks((reads / size).astype(np.float32).astype(float))

    # Faint species go unseen together in a shallow sample, or in one that a few others fill. The
    # rest must keep their trend with its size, or those few would seem to exclude each other.
    seen, few = (reads > 0).sum(axis=1), ((reads > 0) & (reads < _FEW_READS)).sum(axis=1)
    is_faint = (few > 0.1 * seen) & (seen < len(table))
    terms = np.ones(len(reads))
    for some, trends in ((is_faint, [size]), (~is_faint, [])):
        depth = [reads.sum(axis=0)] * (scale == "counts")
        rest[some], terms[some] = _without(rest[some], trends + depth)
    length = np.linalg.norm(rest, axis=1, keepdims=True)
    unit = rest / np.where(length > 1e-6, length, np.nan)
    r = (unit @ unit.T).clip(-1, 1)
    freedom = len(table) - np.maximum.outer(terms, terms)
    return {"association": r, "p_value": _two_sided(r, unit, freedom)}


def _without(values: Floats, trends: list[Floats]) -> tuple[Floats, int]:
    """Less their means and a smooth trend with each of these. Also, how many terms that took."""
    hosts = values.shape[1]
    degree = min(max(hosts // _HOSTS_A_TERM // max(len(trends), 1), hosts >= 8), _MOST_TERMS)
    places = (ranks(trend.astype(np.float32)) / hosts - 0.5 for trend in trends)
    terms = [np.ones(hosts), *(place**n for place in places for n in range(1, degree + 1))]
    basis, weights, _ = np.linalg.svd(np.column_stack(terms), full_matrices=False)
    basis = basis[:, weights > 1e-9 * weights[0]]
    return values - values @ basis @ basis.T, basis.shape[1]


def _two_sided(r: Floats, unit: Floats, freedom: Floats) -> Floats:
    """From the exact variance and skewness of r under shuffling, with a gamma's tail.

    Two species that are mostly 0 can correlate by chance far more than a t test allows. Ranks have
    light tails otherwise, so this errs on the side of caution.
    """
    hosts, cubes = unit.shape[1], (unit**3).sum(axis=1)
    z = abs(r) * np.sqrt(freedom)
    skew = np.sign(r) * np.outer(cubes, cubes) * hosts * np.sqrt(hosts - 1) / (hosts - 2)
    tail, is_heavy = special.ndtr(-z), skew > 1e-3
    shape = 4 / skew[is_heavy] ** 2
    heavy = special.gammaincc(shape, shape + z[is_heavy] * np.sqrt(shape))
    tail[is_heavy] = np.maximum(tail[is_heavy], heavy)
    return np.asarray(np.minimum(2 * tail, 1))
