"""The endless line of hosts that a community offers, from which its cohort is filled."""

from functools import cache

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.simulation.draws import draw
from sweep.simulation.hosts import Hosts
from sweep.simulation.models.protocol import AnyModel
from sweep.simulation.streams import Streams
from sweep.study.settings import rounded_share


class Candidates:
    """One community's hosts, in an order that does not depend on how many are taken at a time."""

    def __init__(self, model: AnyModel, community: object, streams: Streams) -> None:
        self._model = model
        self._community = community
        self._streams = cache(streams)  # Each stream is made once, and so goes on between calls.
        self._occupancy = _occupancy(model, streams)

    def take(self, habitats: Indices) -> Hosts:
        """Return the next hosts in line, one for each of these habitats."""
        hosts = self._model.vary(self._community, len(habitats), self._streams)
        if self._occupancy is not None:
            chance = self._occupancy[habitats]
            is_present = self._streams("host presence").random(chance.shape) < chance
            hosts.initial[:, : self._model.species] *= is_present
        return hosts


def _occupancy(model: AnyModel, streams: Streams) -> Floats | None:
    """Return the (habitat, species) chances of being in a host, or None if all are certain."""
    wanted = model.settings.hosts
    if wanted.occupancy == 1 and not wanted.specialists:
        return None
    chance = draw(wanted.occupancy, 1, model.species, lambda n: streams("occupancy").random((1, n)))
    chance = chance.repeat(wanted.habitats, axis=0)
    count = rounded_share(wanted.specialists, model.species)
    specialists = streams("specialists").permutation(model.species)[:count]
    chance[np.arange(count) % wanted.habitats, specialists] = 0
    return chance
