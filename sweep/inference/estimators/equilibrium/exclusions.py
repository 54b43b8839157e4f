"""A partner that drives a species out is in few of its hosts, so a regression sees little of it."""

import numpy as np
from scipy import special

from sweep.arrays import Array, Flags, Floats
from sweep.inference.estimators.equilibrium.background import Background

_HABITAT_AXES = 3
_NOTEWORTHY = 0.1  # A larger chance needs no second look.


def driven_out(present: Flags) -> Flags:
    """The (species, partner) pairs that never meet. The rarer is taken to be the one driven out."""
    count = present.sum(axis=1)
    meetings = present.astype(float) @ present.T
    is_rarer = (count[:, None] > 0) & (count[:, None] < count)
    return np.asarray((meetings == 0) & is_rarer)


def chance_of_so_few_meetings(
    present: Flags, species: int, partner: int, background: Background
) -> float:
    """Fisher's exact test, one-sided.

    Species of different habitats seldom meet either. So it is also made within habitats, and the
    largest p-value counts. A habitat is one side of the first axis, of the first two, and so on.
    """
    habitats = np.zeros(present.shape[1], int)
    chance = _within(habitats, present[species], present[partner])
    if chance < _NOTEWORTHY:
        for axis in background.axes(species, partner)[:_HABITAT_AXES]:
            habitats = 2 * habitats + (axis > 0)
            chance = max(chance, _within(habitats, present[species], present[partner]))
    return float(np.clip(chance, 1e-300, 1))


def _within(habitats: Array, has_species: Flags, has_partner: Flags) -> float:
    """The chance of no more meetings, if each is shuffled among the hosts of each habitat."""
    meetings = np.count_nonzero(has_species & has_partner)
    chances = np.ones(1)  # Of 0, 1, 2 ... meetings in the habitats so far.
    for hosts, with_species, with_partner in zip(
        np.bincount(habitats),
        np.bincount(habitats, has_species),
        np.bincount(habitats, has_partner),
        strict=True,
    ):
        shared = np.arange(meetings + 1)
        ways = _log_choose(with_partner, shared)
        ways += _log_choose(hosts - with_partner, with_species - shared)
        own = np.exp(ways - _log_choose(hosts, with_species))
        chances = np.convolve(chances, own)[: meetings + 1]
    return float(chances.sum())


def _log_choose(total: float, taken: Array) -> Floats:
    """The log of the binomial coefficient, which is -inf where there is no way."""
    ways = special.gammaln(total + 1) - special.gammaln(taken + 1)
    return np.asarray(ways - special.gammaln(total - taken + 1))
