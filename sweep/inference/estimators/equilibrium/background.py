"""The traits of hosts that affect many species at once: depth, richness and habitat.

Two species that follow the same trait are associated without interacting, so the test of an arc
takes these traits as covariates.
"""

import numpy as np

from sweep.arrays import Floats
from sweep.inference.estimators.equilibrium.rank_test import normal_scores

_MOST_AXES = 5
_SPECIES_PER_AXIS = 15  # An axis that only a few species share reflects their arcs, not a habitat.


class Background:
    """The hosts' traits, each worked out without the pair of species that is being tested.

    `abundances` are the profiles on a scale that all hosts share. The attribute `scores` has their
    (species, host) normal scores, each row with a variance of 1.
    """

    def __init__(self, profiles: Floats, abundances: Floats, scale: str) -> None:
        self._profiles = profiles
        self._scale = scale
        self._totals = profiles.sum(axis=0)
        self._richness = np.count_nonzero(profiles, axis=0)

        scores = np.array([normal_scores(abundance) for abundance in abundances])
        sd = scores.std(axis=1, keepdims=True)
        self.scores = np.divide(scores, sd, out=np.zeros_like(scores), where=sd > 0)
        self._loadings = _main_loadings(self.scores)
        self._axes = self._loadings.T @ self.scores

    def axes(self, species: int, partner: int) -> Floats:
        """Return the other species' (axis, host) principal components, which stand for habitats."""
        pair = [species, partner]
        return np.asarray(self._axes - self._loadings[pair].T @ self.scores[pair])

    def richness(self, species: int, partner: int) -> Floats:
        """Return how many other species each host has. For shares, it is the only sign of depth."""
        of_pair = np.count_nonzero(self._profiles[[species, partner]], axis=0)
        return np.asarray(self._richness - of_pair, float)

    def totals(self, species: int, partner: int) -> Floats:
        """Return each host's depth, or for absolute abundances the sum of its other species."""
        totals = self._totals
        if self._scale == "absolute":
            totals = totals - self._profiles[species] - self._profiles[partner]
        # The totals will be ranked, so those that differ only by rounding must be made equal.
        return np.asarray(totals.astype(np.float32), float)


def _main_loadings(scores: Floats) -> Floats:
    """Return the (species, axis) loadings of the principal components that stand above noise."""
    species, hosts = scores.shape
    loadings, axis_sd, _ = np.linalg.svd(scores / np.sqrt(hosts), full_matrices=False)
    # By Marchenko and Pastur's law, independent species give no component larger than this.
    noise = 1 + np.sqrt(species / hosts)
    count = min(int((axis_sd > noise).sum()), species // _SPECIES_PER_AXIS, _MOST_AXES)
    return loadings[:, :count]
