"""Scores. One whose denominator is zero is NaN."""

import numpy as np

from sweep.arrays import Array, Flags, Floats


def _ratio(top: Array, bottom: Array) -> Floats:
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))


def f1(tp: Array, fp: Array, fn: Array, tn: Array) -> Floats:
    return _ratio(2 * tp, 2 * tp + fp + fn)


def precision(tp: Array, fp: Array, fn: Array, tn: Array) -> Floats:
    return _ratio(tp, tp + fp)


def sensitivity(tp: Array, fp: Array, fn: Array, tn: Array) -> Floats:
    return _ratio(tp, tp + fn)


def specificity(tp: Array, fp: Array, fn: Array, tn: Array) -> Floats:
    return _ratio(tn, tn + fp)


def mcc(tp: Array, fp: Array, fn: Array, tn: Array) -> Floats:
    # In floats: the product of four counts can overflow an integer.
    return _ratio(tp * tn - fp * fn, np.sqrt(1.0 * (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))


def average_precision(strength: Floats, evidence: Floats, scored: Flags) -> Floats:
    """Against "has an arc", over unordered pairs. Ties score as one group, and NaN ranks last."""
    pairs = (..., *np.triu_indices(strength.shape[-1], 1))
    linked = ((strength != 0) | (strength.mT != 0))[pairs] & scored[pairs]
    rank = np.where(np.isnan(evidence[pairs]), np.inf, -evidence[pairs])
    order = rank.argsort(axis=-1, kind="stable")
    rank, linked, counted = (
        np.take_along_axis(a, order, -1) for a in (rank, linked, scored[pairs])
    )

    ends_group = np.ones(rank.shape, bool)
    ends_group[..., :-1] = rank[..., :-1] != rank[..., 1:]
    ends = np.where(ends_group, np.arange(rank.shape[-1]), rank.shape[-1])
    group_end = np.minimum.accumulate(ends[..., ::-1], axis=-1)[..., ::-1]
    precision_so_far = linked.cumsum(axis=-1) / np.maximum(counted.cumsum(axis=-1), 1)
    # A running sum adds in one order whatever the array's layout, which `sum` does not promise.
    total = (np.take_along_axis(precision_so_far, group_end, -1) * linked).cumsum(axis=-1)
    return _ratio(total[..., -1], linked.sum(axis=-1))
