"""One draw of [community], and the endless line of hosts that vary around it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name

import numpy as np

from sweep.arrays import Floats
from sweep.catalog.topologies import TOPOLOGIES
from sweep.ecology.draws import draw
from sweep.ecology.solver.hosts import Arcs, Hosts
from sweep.study.settings import Cohort, Community

Streams = Callable[[str], np.random.Generator]  # One for each stage of a network's attempt.
_load = cache(resolve_name)


@dataclass(frozen=True)
class Network:
    arcs: Arcs
    growth: Floats
    capacity: Floats
    strength: Floats
    initial: Floats


def draw_network(community: Community, streams: Streams) -> Network:
    species = community.species
    if community.topology and community.strength is not None:
        place = _load(TOPOLOGIES[community.topology.name].place)
        options = dict(community.topology.options)
        cells = np.sort(place(streams("topology"), species, community.arcs, **options))
        strength = draw(community.strength, len(cells), streams("strength"))
    else:
        matrix = np.array(community.matrix, float).reshape(-1)
        cells = np.flatnonzero(matrix)
        strength = matrix[cells]
    return Network(
        Arcs.at(cells, species),
        draw(community.growth, species, streams("growth")),
        draw(community.capacity, species, streams("capacity")),
        strength,
        draw(community.initial, species, streams("initial")),
    )


def host_supply(network: Network, cohort: Cohort, streams: Streams) -> Callable[[int], Hosts]:
    """A function that gives the next so many hosts. Their order does not depend on the batches."""
    variation = [
        (network.growth, cohort.growth_sd, "host growth"),
        (network.capacity, cohort.capacity_sd, "host capacity"),
        (network.strength, cohort.interaction_sd, "host strength"),
        (network.initial, cohort.initial_sd, "host initial"),
    ]
    sources = [(centre, sd, streams(stage) if sd else None) for centre, sd, stage in variation]

    def vary(count: int, centre: Floats, sd: float, source: np.random.Generator | None) -> Floats:
        if source is None:
            return centre[None].repeat(count, axis=0)
        return centre * np.exp(sd * source.standard_normal((count, len(centre))))

    return lambda count: Hosts(network.arcs, *(vary(count, *source) for source in sources))
