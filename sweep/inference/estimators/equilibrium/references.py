"""Hosts' sizes for the tests of one species' arcs, from species that have no part in them.

Two species that are divided by the same estimate of a host's size share its error, and correlate.
So a species and its partner are divided by estimates from different halves of the other species.
"""

from dataclasses import dataclass

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.compiled.kernels import kernel
from sweep.inference.estimators.equilibrium.equations import Community

_MOST_REFERENCES = 120  # The most widespread species. More would only take time.


@dataclass(frozen=True)
class Sizes:
    """By host. NaN is where the host has no species of that half."""

    of_species: Floats
    of_partner: Floats


class References:
    """What each species says about the log of each host's size."""

    def __init__(self, community: Community) -> None:
        abundances = community.abundances
        self._by_prevalence = np.argsort(-np.count_nonzero(abundances, axis=1), kind="stable")
        self._plain = np.array([_guesses(own, community.units) for own in abundances])
        # A species is a steadier reference once its partners' effects are taken out.
        self._refined = self._plain.copy()
        self._depends_on = np.zeros((len(abundances), len(abundances)), bool)
        for species, equation in community.equations.items():
            if equation.intercept > 0:
                capacity = np.zeros(abundances.shape[1])
                capacity[abundances[species] > 0] = equation.intercept + equation.residual
                self._refined[species] = _guesses(capacity, community.units)
                self._depends_on[species, equation.chosen] = True

    def sizes(self, left_out: list[int], hosts: Indices) -> Sizes:
        """Two estimates of these hosts' sizes, from alternate species in order of prevalence."""
        is_reference = np.ones(len(self._plain), bool)
        is_reference[left_out] = False
        references = self._by_prevalence[is_reference[self._by_prevalence]][:_MOST_REFERENCES]
        guesses = self._refined[references]
        # A guess that was refined with a species that is left out would bring it back in.
        is_involved = self._depends_on[references][:, left_out].any(axis=1)
        guesses[is_involved] = self._plain[references[is_involved]]
        return Sizes(
            of_species=np.exp(_medians(guesses[0::2].copy(), hosts)),
            of_partner=np.exp(_medians(guesses[1::2].copy(), hosts)),
        )


def _guesses(abundance: Floats, units: Floats) -> Floats:
    """The log size that would put the species at its usual level, in each host that has it."""
    guesses = np.full(len(abundance), np.nan)
    present = abundance > 0
    if present.any():
        logs = np.log(abundance[present])
        guesses[present] = logs - np.median(logs) - np.log(units[present])
    return guesses


@kernel
def _medians(guesses: Floats, hosts: Indices) -> Floats:
    """Each host's median guess, or NaN if it has none."""
    medians, own = np.full(len(hosts), np.nan), np.empty(len(guesses))
    for place, host in enumerate(hosts):
        count = 0
        for guess in guesses[:, host]:
            if not np.isnan(guess):
                own[count] = guess
                count += 1
        if count:
            medians[place] = np.median(own[:count])
    return medians
