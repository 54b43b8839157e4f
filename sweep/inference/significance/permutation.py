"""The permutation test, which asks how often shuffled hosts give as extreme a statistic.

The fixed test gives every pair of species the same number of permutations. The adaptive test, which
is the default, stops each pair as soon as its outcome is clear. After n permutations, b of them at
least as extreme as the observed statistic, a pair's p-value is h / (n + h - b), with h = 10. That
is Besag and Clifford's p-value, and is valid whenever one stops (Fischer, Barry and Ramdas, arXiv
2404.15586). A pair stops when b reaches h, when it becomes significant, or at a cap on n.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sweep.arrays import Flags, Floats, Indices
from sweep.compiled.kernels import kernel
from sweep.inference.significance.nulls import Null, Tails
from sweep.inference.spread import cancellation_check, generators_for_parts, map_parts

_ENOUGH_EXTREME = 10  # This is h.
_FIRST_ROUND = 32  # Permutations.
_GROWTH = 1.6  # Each round multiplies the total number of permutations by this.
# The default cap is the larger of these two. At the level 0.05, that decides even a lone edge in a
# test of two tails.
_LEAST_CAP = 2_000_000
_CAP_PER_PAIR = 2 * _ENOUGH_EXTREME * 20
_STATISTICS_AT_ONCE = 2**18  # So many stay in the processor's cache.
# The rows of a tally count the permutations whose statistic is at least as high as the observed
# one, those for which it is at least as low, and all that were drawn.
_HIGH, _LOW, _DRAWN = range(3)


class PermutationResult(NamedTuple):
    """The results of a permutation test, by pair."""

    p_value: Floats
    side: Floats  # 1 where the statistic lies above its null distribution, and -1 below.
    undecided: Flags  # Whether the pair reached the cap before its outcome was clear.


def fixed_test(
    null: Null, pairs: Indices, count: int, generator: np.random.Generator
) -> PermutationResult:
    """Test each pair with `count` permutations. `pairs` has two rows of species' indices."""
    tally = _Tally(null, pairs, generator, enough=np.inf)
    tally.draw(np.arange(pairs.shape[1]), count)
    p = tally.p_value((tally.extreme + 1) / (count + 1))
    return PermutationResult(p, tally.side(), np.zeros(len(p), bool))


def adaptive_test(
    null: Null,
    pairs: Indices,
    cap: int | None,
    generator: np.random.Generator,
    rejects: Callable[[Floats], Flags],
) -> PermutationResult:
    """Test each pair with as many permutations as it needs, in rounds that grow.

    `pairs` has two rows of species' indices. No pair gets more than `cap` permutations, which by
    default grows with the number of pairs. `rejects` takes the p-values of all pairs, and says
    which are significant after the correction for multiple testing.
    """
    cap = cap or max(_LEAST_CAP, _CAP_PER_PAIR * pairs.shape[1])
    tally = _Tally(null, pairs, generator, _ENOUGH_EXTREME)
    undecided = np.ones(pairs.shape[1], bool)
    drawn, goal = 0, min(_FIRST_ROUND, cap)
    while True:
        tally.draw(np.flatnonzero(undecided), goal - drawn)
        p = tally.p_value(
            _ENOUGH_EXTREME / (tally.counts[_DRAWN] + _ENOUGH_EXTREME - tally.extreme)
        )
        undecided &= (tally.extreme < _ENOUGH_EXTREME) & ~rejects(p)
        if goal == cap or not undecided.any():
            return PermutationResult(p, tally.side(), undecided)
        drawn, goal = goal, min(int(goal * _GROWTH), cap)


class _Tally:
    """Counts of each pair's permutations, which stop once `enough` of them have been extreme."""

    def __init__(
        self, null: Null, pairs: Indices, generator: np.random.Generator, enough: float
    ) -> None:
        self._null = null
        self._pairs = pairs
        self._generator = generator
        self._enough = float(enough)
        self._is_absolute = null.tails is Tails.ABSOLUTE
        self._observed, rounding = null.observe(*pairs)
        compared = np.abs(self._observed) if self._is_absolute else self._observed
        # A statistic that equals the observed one but for rounding counts as just as extreme.
        self._bounds = np.array([compared - rounding, compared + rounding])
        self.counts = np.zeros((3, pairs.shape[1]))
        if null.tails is not Tails.SMALLER:
            self.counts[_LOW] = np.inf  # So the low tail is never the smaller one.

    @property
    def extreme(self) -> Floats:
        """The number of permutations in each pair's smaller tail."""
        return np.asarray(np.minimum(self.counts[_HIGH], self.counts[_LOW]))

    def draw(self, chosen: Indices, count: int) -> None:
        """Give the chosen pairs `count` more permutations, in batches that threads can share."""
        null = self._null
        is_cancelled = cancellation_check()

        def draw_batch(job: tuple[int, np.random.Generator]) -> None:
            start, generator = job
            batch = chosen[start : start + null.pairs_at_once]
            first, second = self._pairs.take(batch, axis=1)
            counts, bounds = self.counts.take(batch, axis=1), self._bounds.take(batch, axis=1)
            at_once = max(1, min(_STATISTICS_AT_ONCE // len(batch), null.draws_at_once))
            for done in range(0, count, at_once):
                statistics = null.draw(first, second, min(at_once, count - done), generator)
                _count(statistics, bounds, self._is_absolute, self._enough, counts)
                fewest_extreme = min(counts[_HIGH].min(), counts[_LOW].min())
                if fewest_extreme >= self._enough or is_cancelled():
                    break
            self.counts[:, batch] = counts

        starts = range(0, len(chosen), null.pairs_at_once)
        jobs = list(zip(starts, generators_for_parts(self._generator, len(starts)), strict=True))
        list(map_parts(draw_batch, jobs, f"{count:,} more permutations of {len(chosen):,} pairs"))

    def p_value(self, one_tail: Floats) -> Floats:
        """Return the test's p-values from those of one tail, doubled if either tail counts."""
        return np.minimum(2 * one_tail, 1) if self._null.tails is Tails.SMALLER else one_tail

    def side(self) -> Floats:
        """Return 1 for a pair whose statistic lies above its null distribution, and -1 below."""
        if self._is_absolute:
            return np.sign(self._observed)
        return np.asarray(np.sign(self.counts[_LOW] - self.counts[_HIGH]))


@kernel
def _count(
    statistics: Floats, bounds: Floats, is_absolute: bool, enough: float, counts: Floats
) -> None:
    """Add (permutation, pair) statistics to the counts, for each pair until it has had enough."""
    high, low, drawn = counts[_HIGH], counts[_LOW], counts[_DRAWN]
    high_from, low_from = bounds[0], bounds[1]
    for permutation in range(len(statistics)):
        row = statistics[permutation]
        for pair in range(len(drawn)):
            value = abs(row[pair]) if is_absolute else row[pair]
            # A pair that has stopped adds 0. With no branch, several pairs are counted at once.
            step = 1.0 if min(high[pair], low[pair]) < enough else 0.0
            high[pair] += step if value >= high_from[pair] else 0.0
            low[pair] += step if value <= low_from[pair] else 0.0
            drawn[pair] += step
