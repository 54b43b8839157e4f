"""SparCC (Friedman and Alm 2012), on (species, host) counts.

A host's total cancels in every log ratio, so logs of counts stand for logs of fractions. The tests
use the posterior-mean fractions, which go with counts + 1.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.compiled.kernels import kernel
from sweep.inference.estimators.shuffled import shuffled_correlation
from sweep.inference.pairs import matrix_to_pairs, pairs_to_matrix
from sweep.inference.ranks import row_medians
from sweep.inference.significance.nulls import Null, PairMeasure, Tails
from sweep.inference.significance.shuffles import shuffle_rows
from sweep.inference.spread import generators_for_parts, map_parts

_FEWEST_PARTNERS = 3  # No pair is excluded that would leave a species with fewer.
_ROUNDING = 1e-10  # A bound on the rounding error of a test's statistic.


class _Fit(NamedTuple):
    """The correlations and variances of the basis, which is the unseen log abundances.

    `excluded` lists the two species of each strong pair that was left out of the fit.
    """

    correlation: Floats
    variance: Floats
    excluded: Indices


def sparcc(
    counts: Floats, generator: np.random.Generator, draws: int, exclusions: int, threshold: float
) -> PairMeasure:
    """Return each pair's basis correlation, as the median over so many `draws` of the fractions.

    Each fit leaves out up to `exclusions` of the strongest pairs whose size is above `threshold`.
    """
    species, hosts = counts.shape
    fit = partial(_fit, exclusions=exclusions, threshold=threshold)

    def estimate(generator: np.random.Generator) -> Floats:
        drawn = generator.standard_gamma(counts + 1)  # Dirichlet fractions, but for their total.
        return matrix_to_pairs(fit(_centred(np.log(drawn))).correlation)

    estimates = np.empty((math.comb(species, 2), draws))
    for n, draw in enumerate(map_parts(estimate, generators_for_parts(generator, draws), "Draws")):
        estimates[:, n] = draw
    association = pairs_to_matrix(row_medians(estimates))

    logs = _centred(np.log1p(counts))
    # Excluding a pair that is only large by chance inflates it further, so the tests do not.
    beyond_chance = (2 * np.sqrt(np.log(species)) + 1) / np.sqrt(hosts)
    cautious_fit = partial(fit, threshold=max(threshold, beyond_chance))
    return PairMeasure(
        association,
        evidence=np.abs(association),
        null=_null_by_pair(logs, cautious_fit(logs)),
        fixed_null=_null_by_table(logs, cautious_fit),
    )


def _centred(logs: Floats) -> Floats:
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))


def _fit(logs: Floats, exclusions: int, threshold: float) -> _Fit:
    """Fit the basis to (species, host) logs, each row of which has a mean of 0."""
    return _Fit(*_solve(logs @ logs.T, exclusions, threshold))


def _null_by_table(logs: Floats, fit: Callable[[Floats], _Fit]) -> Null:
    """Return SparCC's own null, which shuffles every species and fits the whole table again."""

    def observe(first: Indices, second: Indices) -> tuple[Floats, float]:
        return np.nan_to_num(fit(logs).correlation[first, second]), _ROUNDING

    def draw(first: Indices, second: Indices, count: int, generator: np.random.Generator) -> Floats:
        shuffled = logs.copy()
        values = np.empty((count, len(first)))
        cells = first * len(logs) + second
        for row in values:
            shuffle_rows(shuffled, generator)
            fit(shuffled).correlation.take(cells, out=row)
        return np.where(np.isnan(values), 1.0, values)  # A fit that fails counts as extreme.

    return Null(Tails.ABSOLUTE, observe, draw, pairs_at_once=len(logs) ** 2)


def _null_by_pair(logs: Floats, fit: _Fit) -> Null:
    """Return a null that can be drawn for one pair at a time, as the adaptive test needs.

    The statistic is the basis covariance. It is linear in the table's covariances, so its variance
    under whole-table shuffles has a closed form. The null is the pair's shuffled correlation of
    centred log ratios, stretched to that variance. In the far tails of skewed data that alone is
    too lenient, so a pair gets no more credit than that correlation itself gives it.
    """
    kept = 1 - np.eye(len(logs))
    kept[*fit.excluded.T] = kept.T[*fit.excluded.T] = 0
    ratios = logs - logs.mean(axis=0)
    products = ratios @ ratios.T
    squares = products.diagonal()
    covariance = products + np.add.outer(fit.variance - squares, fit.variance - squares) / 2

    # A variance that is fitted too low must not narrow the null.
    variance = np.maximum(fit.variance, squares - squares.mean() / (len(logs) - 1)).clip(min=0)
    # Under shuffling, each pair's covariance varies by itself, and through the fitted variances.
    direct = np.outer(variance, variance)
    inverse = np.linalg.inv(kept + np.diag(kept.sum(axis=1)))
    through_others = inverse @ (kept * direct + np.diag((kept * direct).sum(axis=1))) @ inverse
    null_variance = direct * (1 - 2 * kept * _pair_sums(inverse)) + _pair_sums(through_others)
    observed = covariance / np.sqrt(np.where(null_variance > 0, null_variance, np.inf))

    null = shuffled_correlation(ratios)

    def observe(first: Indices, second: Indices) -> tuple[Floats, float]:
        plain, _ = null.observe(first, second)
        # This median is whichever is nearer 0, or 0 itself if their signs differ.
        return np.median([observed[first, second], plain, np.zeros_like(plain)], axis=0), _ROUNDING

    return replace(null, observe=observe)


def _pair_sums(matrix: Floats) -> Floats:
    """Return u' M u for each pair, where u is 1 at the pair's two species and 0 elsewhere."""
    return np.add.outer(matrix.diagonal(), matrix.diagonal()) + 2 * matrix


@kernel
def _solve(products: Floats, exclusions: int, threshold: float) -> tuple[Floats, Floats, Indices]:
    """Return the fields of a `_Fit`, from the (species, partner) sums of products of centred logs.

    The basis variances ω solve M ω = t, where t has each species' sum of log-ratio variances over
    the pairs that are kept. With S species, M starts as (S - 2) I + 1 1'. Excluding a pair takes
    u u' from M, where u is 1 at its two species, so Sherman and Morrison's formula updates ω. A
    species whose variance comes out as 0 or less has NaN correlations.
    """
    species = len(products)
    squares = np.diag(products)
    variance = np.empty(species)
    for i in range(species):
        variance[i] = species * squares[i] + squares.sum() - 2 * products[i].sum()
    variance = (variance - variance.sum() / (2 * species - 2)) / (species - 2)

    limit = min(exclusions, species * species)
    count = 0  # Of the pairs excluded so far.
    excluded = np.empty((limit, 2), np.intp)
    updates = np.empty((limit, species))  # Each exclusion adds a row's outer product to M⁻¹.
    partners = np.full(species, species - 1)
    was_tried = np.zeros((species, species), np.bool_)
    while True:
        # A pair's basis correlation is (product + both shifts) × both scales.
        shift, scale = (variance - squares) / 2, 1 / np.sqrt(variance)
        if count == limit:
            break
        strongest, a, b = threshold, -1, -1
        for i in range(species):
            for j in range(i):
                size = abs(products[i, j] + shift[i] + shift[j]) * scale[i] * scale[j]
                if size > strongest and not was_tried[i, j]:
                    strongest, a, b = size, i, j
        if a < 0:  # No pair is above the threshold.
            break
        was_tried[a, b] = True
        change = np.full(species, -1 / ((species - 1) * (species - 2)))  # To become M⁻¹ u.
        change[a] += 1 / (species - 2)
        change[b] += 1 / (species - 2)
        for earlier in updates[:count]:
            change += earlier * (earlier[a] + earlier[b])
        denominator = 1 - change[a] - change[b]  # At 0, M would become singular.
        if denominator > 1e-9 and min(partners[a], partners[b]) > _FEWEST_PARTNERS:
            variance += change * (2 * (products[a, b] + shift[a] + shift[b]) / denominator)
            for i in range(species):
                updates[count, i] = change[i] / np.sqrt(denominator)
            excluded[count, 0], excluded[count, 1] = a, b
            partners[a] -= 1
            partners[b] -= 1
            count += 1

    correlation = np.empty((species, species))
    for i in range(species):
        for j in range(species):
            value = (products[i, j] + (shift[i] + shift[j])) * (scale[i] * scale[j])
            correlation[i, j] = np.sign(value) if abs(value) > 1 else value  # NaN stays NaN.
    return correlation, variance, excluded[:count]
