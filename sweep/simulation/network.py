"""One draw of [community], and the endless line of hosts that vary around it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.catalog.topologies import TOPOLOGIES
from sweep.compiled.kernels import kernel
from sweep.compiled.lanes import WIDTH, as_lanes, exp, scratch
from sweep.simulation.draws import draw
from sweep.simulation.models.glv.hosts import Arcs, Hosts
from sweep.simulation.topologies import placer
from sweep.study.distributions import Values
from sweep.study.settings import Cohort, Community, Settings, share

Streams = Callable[[str], np.random.Generator]  # One for each stage of a network's attempt.
Supply = Callable[[Indices], Hosts]  # The next hosts in line, one for each of these habitats.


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
        sources = [streams(stage) for streams in each]
        return draw(values, len(each), size, lambda n: np.array([s.random(n) for s in sources]))

    if community.topology and community.strength is not None:
        topology, place = TOPOLOGIES.get(community.topology.name), placer(community.topology)
        cells = np.sort([place(streams("topology"), species, arcs) for streams in each])
        strength = drawn("strength", community.strength, arcs)
        if topology and topology.signs:
            strength = np.abs(strength) * resolve_name(topology.signs)(cells, species)
    else:
        matrix = np.array(community.matrix, float).reshape(-1)
        cells = np.tile(np.flatnonzero(matrix), (len(each), 1))
        strength = matrix[cells]
    layouts = [Arcs(row, species) for row in cells]
    if community.reciprocal == "tied":
        strength = np.array(list(map(_tied, strength, strength, layouts)))
    columns = (
        layouts,
        drawn("growth", community.growth),
        drawn("capacity", community.capacity),
        strength,
        drawn("initial", community.initial),
    )
    return list(map(Network, *columns))


def host_supply(network: Network, settings: Settings, streams: Streams) -> Supply:
    """The order of the hosts does not depend on how many are asked for at a time."""
    cohort, source, arcs = settings.hosts, _kept(streams), network.arcs
    chance = _occupancy(cohort, arcs.species, streams)
    spread = cohort.interaction_sd
    by_arc = np.ravel(spread)[arcs.cells] if isinstance(spread, tuple) else spread

    def vary(centre: Floats, sd: float | Floats, stage: str, count: int) -> Floats:
        if isinstance(sd, float) and not sd:
            return centre[None].repeat(count, axis=0)
        return scattered(centre[None], sd, source(stage), count)

    def supply(habitats: Indices) -> Hosts:
        count = len(habitats)
        if cohort.interaction_variation == "normal":
            z = source("host strength").standard_normal((count, len(network.strength)))
            alpha = network.strength + by_arc * z
        else:
            alpha = vary(network.strength, by_arc, "host strength", count)
        if settings.community.reciprocal == "tied":
            alpha = _tied(alpha, network.strength, arcs)
        growth = vary(network.growth, cohort.growth_sd, "host growth", count)
        capacity = vary(network.capacity, cohort.capacity_sd, "host capacity", count)
        initial = vary(network.initial, cohort.initial_sd, "host initial", count)
        if settings.community.scaling != "absolute":
            affected, acting = np.divmod(arcs.cells, arcs.species)
            alpha /= capacity[:, affected]
        if settings.community.scaling == "per-partner":
            alpha *= network.capacity[affected] / network.capacity[acting]
        if chance is not None:
            initial *= source("host presence").random(initial.shape) < chance[habitats]
        return Hosts(arcs, growth, capacity, alpha, initial)

    return supply


def _occupancy(cohort: Cohort, species: int, streams: Streams) -> Floats | None:
    """The (habitat, species) chances of being in a host, or None if all are certain."""
    if cohort.occupancy == 1 and not cohort.specialists:
        return None
    chance = draw(cohort.occupancy, 1, species, lambda n: streams("occupancy").random((1, n)))
    chance = chance.repeat(cohort.habitats, axis=0)
    specialists = streams("specialists").permutation(species)[: share(cohort.specialists, species)]
    chance[np.arange(len(specialists)) % cohort.habitats, specialists] = 0
    return chance


def _kept(streams: Streams) -> Streams:
    """Each stage's stream, made when first asked for and then carried on."""
    made: dict[str, np.random.Generator] = {}
    return lambda stage: made.get(stage) or made.setdefault(stage, streams(stage))


def _tied(values: Floats, signs: Floats, arcs: Arcs) -> Floats:
    """Each arc below the diagonal takes the magnitude of its reverse, if it has one."""
    affected, acting = np.divmod(arcs.cells, arcs.species)
    reverse = acting * arcs.species + affected
    follower = np.flatnonzero((affected > acting) & np.isin(reverse, arcs.cells))
    leader = arcs.cells.searchsorted(reverse[follower])
    values[..., follower] = values[..., leader] * np.sign(signs[follower] * signs[leader])
    return values


def scattered(
    centre: Floats, sd: float | Floats, source: np.random.Generator, count: int
) -> Floats:
    """centre × exp(sd z) for `count` hosts. `centre` has a row for each, or one for all."""
    exponent = source.standard_normal((count, centre.shape[1]))
    exponent *= sd
    _times_exp(centre, exponent)
    return exponent


@kernel
def _times_exp(centre: Floats, z: Floats) -> None:
    """Replace z by centre exp(z). NumPy's exp is five times slower."""
    flat, buffer = z.reshape(-1), scratch(1, z.size // WIDTH + 1)
    lanes, factors = as_lanes(buffer[0]), buffer.reshape(-1)
    for n in range(len(factors)):
        factors[n] = flat[n] if n < len(flat) else 0.0
    for row in range(len(lanes)):
        lanes[row] = exp(lanes[row])
    for host, own in enumerate(factors[: z.size].reshape(z.shape)):
        row = min(host, len(centre) - 1)
        for entry in range(len(own)):
            z[host, entry] = centre[row, entry] * own[entry]
