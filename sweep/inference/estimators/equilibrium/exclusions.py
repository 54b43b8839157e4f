"""Tests of whether two species share a host too seldom, as when one drives the other out.

A regression over the hosts that have a species sees little of a partner that drives it out, because
that partner is in few of them. So presence and absence are tested too. Throughout, `present` is a
(species, host) mask, and two species meet in each host that has both.
"""

import numpy as np
from scipy import special

from sweep.arrays import Array, Flags, Floats
from sweep.inference.estimators.equilibrium.background import Background

_HABITAT_AXES = 3
_NOTEWORTHY = 0.1  # A pair with a larger p-value than this is not tested again within habitats.


def driven_out(present: Flags) -> Flags:
    """Return a (species, partner) mask of the pairs that never meet.

    The rarer of the two is taken to be the species that is driven out, and the other its partner.
    """
    count = present.sum(axis=1)
    meetings = present.astype(float) @ present.T
    is_rarer = (count[:, None] > 0) & (count[:, None] < count)
    return np.asarray((meetings == 0) & is_rarer)


def chance_of_so_few_meetings(
    present: Flags, species: int, partner: int, background: Background
) -> float:
    """Return the p-value of Fisher's exact test that two species meet less often than by chance.

    Species of different habitats seldom meet either. So the test is repeated within habitats, and
    the largest p-value counts. The first principal axis splits the hosts into two habitats, and
    each further axis splits every habitat again.
    """
    habitats = np.zeros(present.shape[1], int)
    p_value = _test_within(habitats, present[species], present[partner])
    if p_value < _NOTEWORTHY:
        for axis in background.axes(species, partner)[:_HABITAT_AXES]:
            habitats = 2 * habitats + (axis > 0)
            p_value = max(p_value, _test_within(habitats, present[species], present[partner]))
    return float(np.clip(p_value, 1e-300, 1))


def _test_within(habitats: Array, has_species: Flags, has_partner: Flags) -> float:
    """Return the chance of at most so many meetings, if hosts are shuffled within each habitat."""
    meetings = np.arange(np.count_nonzero(has_species & has_partner) + 1)
    chances = np.ones(1)  # These are the chances of 0, 1, 2, ... meetings in the habitats so far.
    for hosts, with_species, with_partner in zip(
        np.bincount(habitats),
        np.bincount(habitats, weights=has_species),
        np.bincount(habitats, weights=has_partner),
        strict=True,
    ):
        # Within one habitat, the number of meetings is hypergeometric.
        log_ways = _log_choose(with_partner, meetings)
        log_ways += _log_choose(hosts - with_partner, with_species - meetings)
        in_habitat = np.exp(log_ways - _log_choose(hosts, with_species))
        chances = np.convolve(chances, in_habitat)[: len(meetings)]
    return float(chances.sum())


def _log_choose(total: float, taken: Array) -> Floats:
    """Return the log of the binomial coefficient, which is -inf where the choice is impossible."""
    log_factorial_ratio = special.gammaln(total + 1) - special.gammaln(taken + 1)
    return np.asarray(log_factorial_ratio - special.gammaln(total - taken + 1))
