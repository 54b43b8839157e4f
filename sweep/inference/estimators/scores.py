"""The scores that `normalised-spearman` and `adjusted-ranks` correlate, within groups of hosts.

Arrays are (species, host), with the hosts of each group side by side.
"""

from collections.abc import Callable

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.inference.estimators.levels import Levels, levels, quantiles
from sweep.inference.samples import rows_by_group

# Groups with fewer hosts are pooled to estimate the hosts' sizes and the trends with depth.
_LARGE_GROUP = 30


class Scores:
    """Each species' ranks in a (host, species) table, transformed and centred within each group.

    `groups` has a whole number for each host, or is None. `transform` turns quantiles into scores.

    Attributes:
        values: The scores, scaled so that each species' row has length 1.
        levels: The abundances that were ranked, which are free of each host's size. With several
            groups they are relative to the species' usual level in the group.
        group_sizes: The number of hosts in each group, in the order of the arrays' columns.
    """

    def __init__(
        self,
        table: Floats,
        scale: str,
        groups: Indices | None,
        transform: Callable[[Floats], Floats],
    ) -> None:
        members = [np.arange(len(table))] if groups is None else rows_by_group(groups)
        large = [group for group in members if len(group) >= _LARGE_GROUP]
        small = [group for group in members if len(group) < _LARGE_GROUP]
        pools = [*large, np.concatenate(small)] if small else large

        self.group_sizes = np.array([len(group) for group in large + small])
        self._pools: list[Levels] = [levels(table[hosts], scale) for hosts in pools]
        self.levels = np.hstack([pool.values for pool in self._pools])
        if len(members) > 1:
            self.levels = self.levels / self._usual_in_group(self.levels)
        ranked = np.hstack([transform(quantiles(pool.values)) for pool in self._pools])
        self.values = standardised(self.centred(ranked))

    def group_sums(self, values: Floats) -> Floats:
        """Return the (row, group) sums of a (row, host) array."""
        starts = self.group_sizes.cumsum() - self.group_sizes
        return np.add.reduceat(values, starts, axis=1)

    def centred(self, values: Floats) -> Floats:
        """Return a (row, host) array less each row's mean in each group."""
        means = self.group_sums(values) / self.group_sizes
        return np.asarray(values - np.repeat(means, self.group_sizes, axis=1))

    def _usual_in_group(self, levels: Floats) -> Floats:
        """Return each species' geometric mean, over the hosts of each group in which it is seen."""
        is_seen = levels > 0
        logs = self.group_sums(np.log(np.where(is_seen, levels, 1)))
        means = logs / np.maximum(self.group_sums(is_seen.astype(float)), 1)
        return np.repeat(np.exp(means), self.group_sizes, axis=1)

    def without_trends(self, values: Floats, gradients: Floats) -> tuple[Floats, Floats]:
        """Return the values less their trends with size and depth, and each fit's number of terms.

        `values` are already free of the (host, gradient) `gradients`. Habitats differ in depth, so
        only that part of a trend is taken out which the gradients do not explain.
        """
        values = values.copy()
        terms_fitted = np.zeros(len(values))
        hosts = slice(0, 0)
        for pool in self._pools:
            hosts = slice(hosts.stop, hosts.stop + pool.values.shape[1])
            known = orthonormal(gradients[hosts])
            for trend in pool.trends:
                terms = np.zeros((trend.terms.shape[1], values.shape[1]))
                terms[:, hosts] = trend.terms.T
                terms = self.centred(terms)[:, hosts].T
                basis = orthonormal(terms - known @ (known.T @ terms))
                values[trend.species, hosts] -= values[trend.species, hosts] @ basis @ basis.T
                terms_fitted[trend.species] += basis.shape[1]
        return values, terms_fitted


def standardised(values: Floats) -> Floats:
    """Scale each centred row to length 1, so that products are correlations. Flat rows are 0."""
    length = np.linalg.norm(values, axis=1, keepdims=True)
    return values / np.where(length > 1e-6, length, np.inf)


def orthonormal(columns: Floats) -> Floats:
    """Return columns of length 1, at right angles to each other, that span the same space."""
    basis, weights, _ = np.linalg.svd(columns, full_matrices=False)
    return basis[:, weights > 1e-8]
