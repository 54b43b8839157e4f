"""What sets hosts apart for many species at once: depth, richness and habitat."""

import numpy as np

from sweep.arrays import Floats
from sweep.inference.estimators.equilibrium.scores import normal_scores

_MOST_AXES = 5
_SPECIES_PER_AXIS = 15  # An axis of just a few species is their own arcs, and no habitat.


class Background:
    """The hosts' traits, each worked out without the pair of species that is being tested."""

    def __init__(self, profiles: Floats, abundances: Floats, scale: str) -> None:
        self._profiles, self._scale = profiles, scale
        self._totals = profiles.sum(axis=0)
        self._richness = np.count_nonzero(profiles, axis=0)

        scores = np.array([normal_scores(own) for own in abundances])
        spread = scores.std(axis=1, keepdims=True)
        self.scores = np.divide(scores, spread, out=np.zeros_like(scores), where=spread > 0)
        self._loadings = _main_loadings(self.scores)
        self._axes = self._loadings.T @ self.scores

    def axes(self, species: int, partner: int) -> Floats:
        """The (axis, host) principal components of the other species, which stand for habitats."""
        pair = [species, partner]
        return np.asarray(self._axes - self._loadings[pair].T @ self.scores[pair])

    def richness(self, species: int, partner: int) -> Floats:
        """How many other species each host has. Among shares, this is all that tells of depth."""
        own = np.count_nonzero(self._profiles[[species, partner]], axis=0)
        return np.asarray(self._richness - own, float)

    def totals(self, species: int, partner: int) -> Floats:
        """Each host's depth, or for absolute abundances the sum of its other species."""
        totals = self._totals
        if self._scale == "absolute":
            totals = totals - self._profiles[species] - self._profiles[partner]
        # Totals that differ only by rounding must not be ranked.
        return np.asarray(totals.astype(np.float32), float)


def _main_loadings(scores: Floats) -> Floats:
    """The (species, axis) loadings of the components that independent species would not give."""
    species, hosts = scores.shape
    loadings, spreads, _ = np.linalg.svd(scores / np.sqrt(hosts), full_matrices=False)
    noise = 1 + np.sqrt(species / hosts)  # The edge of the Marchenko-Pastur law.
    count = min(int((spreads > noise).sum()), species // _SPECIES_PER_AXIS, _MOST_AXES)
    return np.asarray(loadings[:, :count])
