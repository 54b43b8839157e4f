"""The permutation test that all measures share.

By default it is adaptive. After n permutations, b of them at least as extreme, a pair's p-value is
h / (n + h - b). That is Besag and Clifford's, and is valid whenever one stops (Fischer, Barry and
Ramdas, arXiv 2404.15586). A pair stops at b = h, when the correction rejects it, or at the cap.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sweep.arrays import Flags, Floats, Indices
from sweep.compiled.kernels import kernel
from sweep.inference.significance.nulls import Null, Tails
from sweep.inference.spread import abandonment, each, sources

ENOUGH = 10  # h
FIRST_ROUND, GROWTH = 32, 1.6
# Unless a cap is given. At the level 0.05, this decides even a lone edge in a test of two tails.
_LEAST_CAP, _CAP_A_PAIR = 2_000_000, 2 * ENOUGH * 20
_CELLS_AT_ONCE = 2**18  # Null statistics, so that they stay in the processor's cache.
# Rows of the tally: permutations with a statistic as high as the observed, as low, and in all.
_HIGH, _LOW, _DRAWN = range(3)


class Outcome(NamedTuple):
    """For each pair."""

    p_value: Floats
    side: Floats  # 1 where the statistic lies above its null, and -1 below.
    undecided: Flags


def fixed_test(null: Null, pairs: Indices, count: int, generator: np.random.Generator) -> Outcome:
    """`pairs` is two rows of species."""
    tally = _Tally(null, pairs, generator, enough=np.inf)
    tally.draw(np.arange(pairs.shape[1]), count)
    p = tally.p_value((tally.extreme + 1) / (count + 1))
    return Outcome(p, tally.side(), np.zeros(len(p), bool))


def adaptive_test(
    null: Null,
    pairs: Indices,
    most: int | None,
    generator: np.random.Generator,
    rejects: Callable[[Floats], Flags],
) -> Outcome:
    """`rejects` is the correction's verdict on all of the pairs' p-values."""
    tally, active = _Tally(null, pairs, generator, ENOUGH), np.ones(pairs.shape[1], bool)
    drawn, goal, most = 0, FIRST_ROUND, most or max(_LEAST_CAP, _CAP_A_PAIR * pairs.shape[1])
    while True:
        tally.draw(np.flatnonzero(active), min(goal, most) - drawn)
        drawn, goal = min(goal, most), int(goal * GROWTH)
        active &= tally.extreme < ENOUGH
        p = tally.p_value(ENOUGH / (tally.counts[_DRAWN] + ENOUGH - tally.extreme))
        active &= ~rejects(p)
        if drawn == most or not active.any():
            return Outcome(p, tally.side(), active)


class _Tally:
    def __init__(
        self, null: Null, pairs: Indices, generator: np.random.Generator, enough: float
    ) -> None:
        self._null, self._pairs, self._generator = null, pairs, generator
        self._enough = float(enough)
        self._observed, slack = null.observe(*pairs)
        centre = np.abs(self._observed) if null.tails is Tails.ABSOLUTE else self._observed
        # A statistic that equals the observed but for rounding is as extreme as it.
        self._bounds = np.array([centre - slack, centre + slack])
        self.counts = np.zeros((3, pairs.shape[1]))
        self.counts[_LOW] = 0 if null.tails is Tails.SMALLER else np.inf

    @property
    def extreme(self) -> Floats:
        return np.asarray(self.counts[:_DRAWN].min(axis=0))

    def draw(self, chosen: Indices, count: int) -> None:
        null, folded = self._null, self._null.tails is Tails.ABSOLUTE
        starts = range(0, len(chosen), null.pairs_at_once)

        def part(job: tuple[int, np.random.Generator]) -> None:
            some = chosen[job[0] : job[0] + null.pairs_at_once]
            counts, bounds = self.counts.take(some, axis=1), self._bounds.take(some, axis=1)
            first, second = self._pairs.take(some, axis=1)
            at_once = max(1, min(_CELLS_AT_ONCE // len(some), null.draws_at_once))
            for done in range(0, count, at_once):
                values = null.draw(first, second, min(at_once, count - done), job[1])
                _count(values, bounds, folded, self._enough, counts)
                if counts[:_DRAWN].min() >= self._enough or is_abandoned():
                    break
            self.counts[:, some] = counts

        is_abandoned = abandonment()
        jobs = list(zip(starts, sources(self._generator, len(starts)), strict=True))
        for _ in each(part, jobs, f"{count:,} more permutations of {len(chosen):,} pairs"):
            pass

    def p_value(self, one_tail: Floats) -> Floats:
        return np.minimum(2 * one_tail, 1) if self._null.tails is Tails.SMALLER else one_tail

    def side(self) -> Floats:
        if self._null.tails is Tails.ABSOLUTE:
            return np.sign(self._observed)
        return np.asarray(np.sign(self.counts[_LOW] - self.counts[_HIGH]))


@kernel
def _count(values: Floats, bounds: Floats, folded: bool, enough: float, counts: Floats) -> None:
    """Tally values[permutation, pair], each pair only until it has had enough."""
    high, low, drawn = counts[_HIGH], counts[_LOW], counts[_DRAWN]
    least, most = bounds[0], bounds[1]
    for permutation in range(len(values)):
        row = values[permutation]
        for pair in range(len(drawn)):
            value = abs(row[pair]) if folded else row[pair]
            live = 1.0 if min(high[pair], low[pair]) < enough else 0.0
            high[pair] += live if value >= least[pair] else 0.0
            low[pair] += live if value <= most[pair] else 0.0
            drawn[pair] += live
