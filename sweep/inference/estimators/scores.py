"""A table as the scores that the rank estimators for surveys correlate, within groups of hosts.

Arrays are (species, host), with the hosts of each group side by side.
"""

from collections.abc import Callable

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.inference.estimators.levels import Levels, levels, quantiles
from sweep.inference.samples import rows_by_group

_OWN_LEVELS = 30  # Smaller groups are too few to tell sizes and trends on their own.


class Scores:
    """Each species' ranks, transformed, and centred within each group."""

    def __init__(
        self,
        table: Floats,
        scale: str,
        groups: Indices | None,
        transform: Callable[[Floats], Floats],
    ) -> None:
        members = [np.arange(len(table))] if groups is None else rows_by_group(groups)
        large = [group for group in members if len(group) >= _OWN_LEVELS]
        small = [group for group in members if len(group) < _OWN_LEVELS]
        batches = [*large, np.concatenate(small)] if small else large

        self.group_sizes = np.array([len(group) for group in large + small])
        self._batches: list[Levels] = [levels(table[batch], scale) for batch in batches]
        self.levels = np.hstack([batch.values for batch in self._batches])
        if len(members) > 1:
            self.levels = self.levels / self._usual_in_group(self.levels)
        ranked = np.hstack([transform(quantiles(batch.values)) for batch in self._batches])
        self.values = standardised(self.centred(ranked))

    def group_sums(self, values: Floats) -> Floats:
        starts = self.group_sizes.cumsum() - self.group_sizes
        return np.add.reduceat(values, starts, axis=1)

    def centred(self, values: Floats) -> Floats:
        means = self.group_sums(values) / self.group_sizes
        return np.asarray(values - np.repeat(means, self.group_sizes, axis=1))

    def _usual_in_group(self, levels: Floats) -> Floats:
        """Give each species' geometric mean, over the hosts of each group in which it is seen."""
        is_seen = levels > 0
        logs = self.group_sums(np.log(np.where(is_seen, levels, 1)))
        means = logs / np.maximum(self.group_sums(is_seen.astype(float)), 1)
        return np.repeat(np.exp(means), self.group_sizes, axis=1)

    def without_trends(self, values: Floats, gradients: Floats) -> tuple[Floats, Floats]:
        """Take out the trends with size and depth, and count the terms that each species lost.

        `values` are already free of the (host, gradient) `gradients`. Habitats differ in depth, so
        only that part of a trend is taken out which the gradients do not explain.
        """
        values, lost, start = values.copy(), np.zeros(len(values)), 0
        for batch in self._batches:
            hosts = slice(start, start + batch.values.shape[1])
            start, known = hosts.stop, orthonormal(gradients[hosts])
            for trend in batch.trends:
                terms = np.zeros((trend.terms.shape[1], values.shape[1]))
                terms[:, hosts] = trend.terms.T
                terms = self.centred(terms)[:, hosts].T
                basis = orthonormal(terms - known @ (known.T @ terms))
                values[trend.species, hosts] -= values[trend.species, hosts] @ basis @ basis.T
                lost[trend.species] += basis.shape[1]
        return values, lost


def standardised(values: Floats) -> Floats:
    """Scale each centred row to length 1, so that products are correlations. Flat rows are 0."""
    length = np.linalg.norm(values, axis=1, keepdims=True)
    return np.asarray(values / np.where(length > 1e-6, length, np.inf))


def orthonormal(columns: Floats) -> Floats:
    """Give columns of length 1, at right angles to each other, that span the same space."""
    basis, weights, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(basis[:, weights > 1e-8])
