"""SparCC (Friedman and Alm 2012), on (species, host) counts.

A host's total cancels in every log ratio, so logs of counts stand for logs of fractions. The tests
use the posterior-mean fractions, which go with counts + 1.
"""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.compiled.kernels import kernel
from sweep.inference.estimators.shuffled import shuffled_correlation
from sweep.inference.significance.nulls import Measure, Null, Tails
from sweep.inference.significance.shuffles import shuffle_rows
from sweep.inference.spread import each, sources

_FEWEST_PARTNERS = 3  # No pair is excluded that would leave a species with fewer.
_ROUNDING = 1e-10


def sparcc(
    counts: Floats, generator: np.random.Generator, draws: int, exclusions: int, threshold: float
) -> Measure:
    species, upper = len(counts), np.triu_indices(len(counts), 1)
    fit = partial(_fit, exclusions=exclusions, threshold=threshold)

    def estimate(source: np.random.Generator) -> Floats:
        return fit(_centred(np.log(source.standard_gamma(counts + 1))))[0][upper]

    estimates = np.empty((len(upper[0]), draws))
    for n, own in enumerate(each(estimate, sources(generator, draws), "Draws")):
        estimates[:, n] = own
    association = np.full((species, species), np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Of all-NaN pairs.
        association[upper] = association.T[upper] = np.nanmedian(estimates, axis=1)
    logs = _centred(np.log1p(counts))
    # Excluding a pair that is only large by chance inflates it further, so the tests do not.
    beyond_chance = (2 * np.sqrt(np.log(species)) + 1) / np.sqrt(counts.shape[1])
    cautious = partial(fit, threshold=max(threshold, beyond_chance))
    nulls = _null_by_pair(logs, *cautious(logs)[1:]), _null_by_table(logs, cautious)
    return Measure(association, np.abs(association), *nulls)


def _centred(logs: Floats) -> Floats:
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))


def _fit(logs: Floats, exclusions: int, threshold: float) -> tuple[Floats, Floats, Indices]:
    """The basis correlations and variances, and the pairs that were excluded."""
    return _solve(logs @ logs.T, exclusions, threshold)


def _null_by_table(logs: Floats, fit: partial[tuple[Floats, Floats, Indices]]) -> Null:
    """SparCC's own null: every species is shuffled, and the whole table is fitted again."""

    def observe(first: Indices, second: Indices) -> tuple[Floats, float]:
        return np.nan_to_num(fit(logs)[0][first, second]), _ROUNDING

    def draw(first: Indices, second: Indices, count: int, source: np.random.Generator) -> Floats:
        shuffled, values = logs.copy(), np.empty((count, len(first)))
        cells = first * len(logs) + second
        for row in values:
            shuffle_rows(shuffled, source)
            fit(shuffled)[0].take(cells, out=row)
        return np.where(np.isnan(values), 1.0, values)

    return Null(Tails.ABSOLUTE, observe, draw, pairs_at_once=len(logs) ** 2)


def _null_by_pair(logs: Floats, variance: Floats, excluded: Indices) -> Null:
    """A null that costs one pair at a time, as the adaptive test needs.

    The statistic is the basis covariance. It is linear in the table's covariances, so its variance
    under whole-table shuffles has a closed form. The null is the pair's shuffled correlation of
    centred log ratios, stretched to that variance. In the far tails of skewed data that alone is
    too lenient, so a pair gets no more credit than that correlation itself gives it.
    """
    kept = 1 - np.eye(len(logs))
    kept[excluded[:, 0], excluded[:, 1]] = kept[excluded[:, 1], excluded[:, 0]] = 0
    ratios = logs - logs.mean(axis=0)
    products = ratios @ ratios.T
    own = products.diagonal()
    covariance = products + np.add.outer(variance - own, variance - own) / 2

    # A variance that is fitted too low must not narrow the null.
    spread = np.maximum(variance, own - own.mean() / (len(own) - 1)).clip(min=0)
    both = np.outer(spread, spread)
    inverse = np.linalg.inv(kept + np.diag(kept.sum(axis=1)))
    through_others = inverse @ (kept * both + np.diag((kept * both).sum(axis=1))) @ inverse
    scatter = both * (1 - 2 * kept * _over_both(inverse)) + _over_both(through_others)
    observed = covariance / np.sqrt(np.where(scatter > 0, scatter, np.inf))

    null = shuffled_correlation(ratios)

    def observe(first: Indices, second: Indices) -> tuple[Floats, float]:
        ours, plain = observed[first, second], null.observe(first, second)[0]
        return np.median([ours, plain, np.zeros_like(ours)], axis=0), _ROUNDING

    return replace(null, observe=observe)


def _over_both(matrix: Floats) -> Floats:
    """u' M u for each pair, where u is 1 at its two species."""
    return np.asarray(np.add.outer(matrix.diagonal(), matrix.diagonal()) + 2 * matrix)


@kernel
def _solve(products: Floats, exclusions: int, threshold: float) -> tuple[Floats, Floats, Indices]:
    """The variances ω solve M ω = each species' sum of log-ratio variances, over the pairs kept.

    M starts as (S - 2) I + 1 1', and an exclusion takes u u' from it, so Sherman and Morrison's
    formula updates ω. A species whose variance comes out as 0 or less has NaN correlations.
    """
    species = len(products)
    own, variance = np.empty(species), np.empty(species)
    for i in range(species):
        own[i] = products[i, i]
    for i in range(species):
        variance[i] = species * own[i] + own.sum() - 2 * products[i].sum()
    variance = (variance - variance.sum() / (2 * species - 2)) / (species - 2)

    limit = min(exclusions, species * species)
    excluded, updates = np.empty((limit, 2), np.intp), np.empty((limit, species))
    partners, barred = np.full(species, species - 1), np.zeros((species, species), np.bool_)
    count, correlation = 0, np.empty((species, species))
    while True:
        shift, scale = (variance - own) / 2, 1 / np.sqrt(variance)
        strongest, a, b = threshold, -1, -1
        for i in range(species if count < limit else 0):
            for j in range(i):
                size = abs(products[i, j] + shift[i] + shift[j]) * scale[i] * scale[j]
                if size > strongest and not barred[i, j]:
                    strongest, a, b = size, i, j
        if a < 0:
            break
        barred[a, b] = True
        change = np.full(species, -1 / ((species - 1) * (species - 2)))  # To become M⁻¹ u.
        change[a] += 1 / (species - 2)
        change[b] += 1 / (species - 2)
        for earlier in updates[:count]:
            change += earlier * (earlier[a] + earlier[b])
        rest = 1 - change[a] - change[b]
        if rest > 1e-9 and min(partners[a], partners[b]) > _FEWEST_PARTNERS:
            variance += change * (2 * (products[a, b] + shift[a] + shift[b]) / rest)
            for i in range(species):
                updates[count, i] = change[i] / np.sqrt(rest)
            excluded[count, 0], excluded[count, 1] = a, b
            partners[a] -= 1
            partners[b] -= 1
            count += 1

    for i in range(species):
        for j in range(species):
            value = (products[i, j] + (shift[i] + shift[j])) * (scale[i] * scale[j])
            correlation[i, j] = 1.0 if value > 1 else -1.0 if value < -1 else value
    return correlation, variance, excluded[:count]
