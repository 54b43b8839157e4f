"""Estimates of the hosts' sizes from reference species, which take no part in the arcs under test.

A host's size is the factor by which its reads or shares exceed those of a typical host. Two species
that are divided by the same estimate of it share that estimate's error, and so they correlate.
Therefore a species and its partner get their estimates from different halves of the other species.
"""

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.inference.estimators.equilibrium.equations import FittedCommunity
from sweep.inference.ranks import row_medians

_MOST_REFERENCES = 120  # The most widespread species are used. More would only take time.


class References:
    """What each species suggests for the log of each host's size."""

    def __init__(self, community: FittedCommunity) -> None:
        abundances = community.abundances
        self._by_prevalence = np.argsort(-np.count_nonzero(abundances, axis=1), kind="stable")
        self._plain = np.array([_log_sizes(row, community.units) for row in abundances])
        # A species is a steadier reference once its partners' effects are taken out. What is left
        # is its carrying capacity, and the error.
        self._refined = self._plain.copy()
        self._depends_on = np.zeros((len(abundances), len(abundances)), bool)
        for species, equation in community.equations.items():
            if equation.intercept > 0:
                capacity = np.zeros(abundances.shape[1])
                capacity[abundances[species] > 0] = equation.intercept + equation.residual
                self._refined[species] = _log_sizes(capacity, community.units)
                self._depends_on[species, equation.chosen] = True

    def sizes(self, left_out: list[int], hosts: Indices) -> tuple[Floats, Floats]:
        """Return two estimates of these hosts' sizes, in which the species `left_out` have no part.

        The other species go to the two halves in turn, in order of prevalence. Each estimate is the
        median of what its half suggests, or NaN for a host that has no species of that half.
        """
        is_reference = np.ones(len(self._plain), bool)
        is_reference[left_out] = False
        references = self._by_prevalence[is_reference[self._by_prevalence]][:_MOST_REFERENCES]
        log_sizes = self._refined[references]
        # A reference that was refined with a species that is left out would bring it back in.
        is_involved = self._depends_on[references][:, left_out].any(axis=1)
        log_sizes[is_involved] = self._plain[references[is_involved]]
        by_host = log_sizes.T[hosts]
        return np.exp(row_medians(by_host[:, 0::2])), np.exp(row_medians(by_host[:, 1::2]))


def _log_sizes(abundance: Floats, units: Floats) -> Floats:
    """Return the log size that would put one species at its usual level, or NaN if it is absent."""
    log_sizes = np.full(len(abundance), np.nan)
    present = abundance > 0
    if present.any():
        logs = np.log(abundance[present])
        log_sizes[present] = logs - np.median(logs) - np.log(units[present])
    return log_sizes
