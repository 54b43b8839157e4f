"""The scores of an inferred network. A score whose denominator is zero is NaN."""

import numpy as np

from sweep.arrays import Array, Floats
from sweep.scoring.comparison import Comparison


def _ratio(top: Array, bottom: Array) -> Floats:
    return top / np.where(bottom == 0, np.nan, bottom)


def f1(tp: Array, fp: Array, fn: Array, tn: Array) -> Floats:
    """Return the harmonic mean of precision and sensitivity."""
    return _ratio(2 * tp, 2 * tp + fp + fn)


def precision(tp: Array, fp: Array, fn: Array, tn: Array) -> Floats:
    """Return the share of edges that are right."""
    return _ratio(tp, tp + fp)


def sensitivity(tp: Array, fp: Array, fn: Array, tn: Array) -> Floats:
    """Return the share of true links that have a right edge."""
    return _ratio(tp, tp + fn)


def specificity(tp: Array, fp: Array, fn: Array, tn: Array) -> Floats:
    """Return the share of true negatives among them and the false positives."""
    return _ratio(tn, tn + fp)


def mcc(tp: Array, fp: Array, fn: Array, tn: Array) -> Floats:
    """Return Matthews' correlation coefficient."""
    # In floats: the product of four counts can overflow an integer.
    return _ratio(tp * tn - fp * fn, np.sqrt(1.0 * (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))


def average_precision(comparison: Comparison) -> Floats:
    """Return the mean, over pairs with an arc, of the precision among pairs with as much evidence.

    Pairs that were not tested rank last.
    """
    pairs = (..., *np.triu_indices(comparison.strength.shape[-1], 1))
    evidence = comparison.pair_evidence[pairs]
    rank = np.where(np.isnan(evidence), np.inf, -evidence)
    order = rank.argsort(axis=-1, kind="stable")
    rank = np.take_along_axis(rank, order, -1)
    scored = np.take_along_axis(comparison.scored[pairs], order, -1)
    linked = np.take_along_axis(comparison.linked[pairs], order, -1) & scored
    precision_so_far = linked.cumsum(axis=-1) / np.maximum(scored.cumsum(axis=-1), 1)

    # Pairs that are tied all take the precision at the last of them.
    is_last_of_tie = np.ones(rank.shape, bool)
    is_last_of_tie[..., :-1] = rank[..., :-1] != rank[..., 1:]
    ends = np.where(is_last_of_tie, np.arange(rank.shape[-1]), rank.shape[-1])
    last_of_tie = np.minimum.accumulate(ends[..., ::-1], axis=-1)[..., ::-1]
    # A running sum adds in one order whatever the array's layout, which `sum` does not promise.
    total = (np.take_along_axis(precision_so_far, last_of_tie, -1) * linked).cumsum(axis=-1)
    return _ratio(total[..., -1], linked.sum(axis=-1))
