"""One measure for the permutation test from those of several groups, shuffled within each.

A measure's `null` gives the values that its statistic takes when samples are shuffled, and its
`fixed_null` does so for a test with a fixed number of shuffles. See `significance/nulls.py`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sweep.arrays import Flags, Floats, Indices
from sweep.inference.significance.nulls import Null, PairMeasure


class GroupMeasure(NamedTuple):
    """The measure of one group of samples, which covers the species that vary in that group."""

    measure: PairMeasure
    varies: Flags
    samples: int


def stratified(groups: Sequence[GroupMeasure]) -> PairMeasure:
    """Return the mean of the groups' measures, weighted by their samples, over all the species."""
    measures = [group.measure for group in groups]
    return PairMeasure(
        association=_weighted_mean(groups, [measure.association for measure in measures]),
        evidence=_weighted_mean(groups, [measure.evidence for measure in measures]),
        null=_weighted_sum(groups, [measure.null for measure in measures]),
        fixed_null=_weighted_sum(groups, [m.fixed_null or m.null for m in measures]),
    )


def _weighted_mean(groups: Sequence[GroupMeasure], matrices: Sequence[Floats]) -> Floats:
    """Average each pair over the groups that have a value for it. With none it is NaN."""
    species = len(groups[0].varies)
    total, weight = np.zeros((2, species, species))
    for group, matrix in zip(groups, matrices, strict=True):
        cells = np.ix_(group.varies, group.varies)
        total[cells] += group.samples * np.nan_to_num(matrix)
        weight[cells] += group.samples * ~np.isnan(matrix)
    return total / np.where(weight > 0, weight, np.nan)


def _weighted_sum(groups: Sequence[GroupMeasure], nulls: Sequence[Null]) -> Null:
    """Return the null of the sum of the groups' statistics, each of which is shuffled alone."""

    def by_group(first: Indices, second: Indices) -> Iterator[tuple[Null, int, Flags, Indices]]:
        """Yield each group's null, its weight, which of the pairs it has, and those pairs.

        The pairs are numbered as the group numbers its own species.
        """
        for group, null in zip(groups, nulls, strict=True):
            pairs = (group.varies.cumsum() - 1)[np.array([first, second])]
            has_pair = group.varies[first] & group.varies[second]
            has_pair &= ~np.isnan(group.measure.association[*pairs])
            if has_pair.any():
                yield null, group.samples, has_pair, pairs.compress(has_pair, axis=1)

    def observe(first: Indices, second: Indices) -> tuple[Floats, Floats]:
        total, rounding = np.zeros((2, len(first)))
        for null, weight, has_pair, pairs in by_group(first, second):
            values, error = null.observe(*pairs)
            total[has_pair] += weight * values
            rounding[has_pair] += weight * (error + 1e-14 * abs(values))
        return total, rounding

    def draw(first: Indices, second: Indices, count: int, generator: np.random.Generator) -> Floats:
        total = np.zeros((count, len(first)))
        for null, weight, has_pair, (species, partner) in by_group(first, second):
            values = null.draw(species, partner, count, generator)
            total[:, has_pair] += weight * values[:, : len(species)]
        return total

    draws_at_once = min(null.draws_at_once for null in nulls)
    return replace(nulls[0], observe=observe, draw=draw, draws_at_once=draws_at_once)
