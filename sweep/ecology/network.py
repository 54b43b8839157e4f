"""One draw of [community], and the endless line of hosts that vary around it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np

from sweep.arrays import Floats
from sweep.catalog.topologies import TOPOLOGIES
from sweep.ecology.draws import draw
from sweep.ecology.solver.hosts import Arcs, Hosts
from sweep.ecology.solver.lanes import WIDTH, as_lanes, exp, kernel, scratch
from sweep.study.distributions import Values
from sweep.study.settings import Cohort, Community

Streams = Callable[[str], np.random.Generator]  # One for each stage of a network's attempt.


@dataclass(frozen=True)
class Network:
    arcs: Arcs
    growth: Floats
    capacity: Floats
    strength: Floats
    initial: Floats


def draw_networks(community: Community, each: Sequence[Streams]) -> list[Network]:
    """One network from each set of streams. Together is several times faster than one by one."""
    species, arcs = community.species, community.arcs

    def drawn(stage: str, values: Values, size: int = species) -> Floats:
        return draw(values, size, [streams(stage) for streams in each])

    if community.topology and community.strength is not None:
        place = resolve_name(TOPOLOGIES[community.topology.name].place)
        options = dict(community.topology.options)
        cells = np.sort([place(streams("topology"), species, arcs, **options) for streams in each])
        strength = drawn("strength", community.strength, arcs)
    else:
        matrix = np.array(community.matrix, float).reshape(-1)
        cells = np.tile(np.flatnonzero(matrix), (len(each), 1))
        strength = matrix[cells]
    columns = (
        [Arcs(row, species) for row in cells],
        drawn("growth", community.growth),
        drawn("capacity", community.capacity),
        strength,
        drawn("initial", community.initial),
    )
    return list(map(Network, *columns))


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
        values = source.standard_normal((count, len(centre)))
        _scatter(centre, sd, values)
        return values

    return lambda count: Hosts(network.arcs, *(vary(count, *source) for source in sources))


@kernel
def _scatter(centre: Floats, sd: float, z: Floats) -> None:
    """Replace z[host, entry] by centre[entry] exp(sd z). NumPy's exp is five times slower."""
    flat, buffer = z.reshape(-1), scratch(1, z.size // WIDTH + 1)
    lanes, factors = as_lanes(buffer[0]), buffer.reshape(-1)
    for n in range(len(factors)):
        factors[n] = flat[n] if n < len(flat) else 0.0
    for row in range(len(lanes)):
        lanes[row] = exp(lanes[row] * sd)
    for host, own in enumerate(factors[: z.size].reshape(z.shape)):
        for entry in range(len(centre)):
            z[host, entry] = centre[entry] * own[entry]
