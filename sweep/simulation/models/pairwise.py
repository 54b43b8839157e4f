"""The shared part of models in which species have growth rates and capacities, and act in pairs.

It draws the parameters that a study's [community] and [hosts] describe, and knows no equation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from sweep.arrays import Floats
from sweep.catalog.topologies import TOPOLOGIES
from sweep.simulation.arcs import Arcs
from sweep.simulation.draws import draw, draw_from
from sweep.simulation.hosts import Hosts
from sweep.simulation.lognormal import lognormal_around
from sweep.simulation.models.protocol import Model, Parameter
from sweep.simulation.streams import Streams
from sweep.simulation.topologies import arc_placer
from sweep.study.distributions import Values


class PairwiseCommunity(NamedTuple):
    """The values that a network's hosts vary around. `strength` is by arc, the rest by species."""

    arcs: Arcs
    strength: Floats
    growth: Floats
    capacity: Floats
    initial: Floats


@dataclass(frozen=True)
class PairwiseHosts(Hosts):
    """Hosts that share a set of arcs. The arrays are contiguous, as compiled code needs."""

    growth: Floats  # (host, species)
    capacity: Floats  # (host, species)
    alpha: Floats  # (host, arc): the strengths after `community.scaling`.
    arcs: Arcs


class PairwiseModel(Model[PairwiseCommunity, PairwiseHosts]):
    """A model whose truth is the network that was drawn. It lacks `advance` and `settle`."""

    def draw(self, streams_of_each: Sequence[Streams]) -> list[PairwiseCommunity]:
        """Draw all the communities together, which is several times faster than one by one."""
        wanted = self.settings.community
        networks = len(streams_of_each)

        def draw_each(stage: str, values: Values, size: int = self.species) -> Floats:
            generators = [streams(stage) for streams in streams_of_each]
            return draw(
                values, networks, size, lambda n: np.array([g.random(n) for g in generators])
            )

        if wanted.topology and wanted.strength is not None:
            place = arc_placer(wanted.topology)
            count = wanted.arcs
            cells = np.sort(
                [place(streams("topology"), self.species, count) for streams in streams_of_each]
            )
            strength = draw_each("strength", wanted.strength, count)
            built_in = TOPOLOGIES.get(wanted.topology.name)
            if built_in and built_in.signs:
                strength = np.abs(strength) * resolve_name(built_in.signs)(cells, self.species)
        else:
            matrix = np.array(wanted.matrix, float).reshape(-1)
            cells = np.tile(np.flatnonzero(matrix), (networks, 1))
            strength = matrix[cells]

        growth = draw_each("growth", wanted.growth)
        capacity = draw_each("capacity", wanted.capacity)
        initial = draw_each("initial", wanted.initial)
        communities = [
            PairwiseCommunity(
                Arcs(cells[n], self.species), strength[n], growth[n], capacity[n], initial[n]
            )
            for n in range(networks)
        ]
        if wanted.reciprocal == "tied":
            for community in communities:
                _tie_reverse_arcs(community.strength, community)
        return communities

    def vary(self, community: PairwiseCommunity, count: int, streams: Streams) -> PairwiseHosts:
        """Return hosts whose values are the community's times exp(sd × z)."""
        variation = self.settings.hosts
        arcs = community.arcs

        def varied(centre: Floats, sd: float | Floats, stage: str) -> Floats:
            if isinstance(sd, float) and sd == 0:
                return centre[None].repeat(count, axis=0)
            return lognormal_around(centre[None], sd, streams(stage), count)

        growth = varied(community.growth, variation.growth_sd, "host growth")
        capacity = varied(community.capacity, variation.capacity_sd, "host capacity")
        initial = varied(community.initial, variation.initial_sd, "host initial")

        given_sd = variation.interaction_sd  # A number, or a matrix with one for each arc.
        arc_sd = np.ravel(given_sd)[arcs.cells] if isinstance(given_sd, tuple) else given_sd
        if variation.interaction_variation == "normal":
            z = streams("host strength").standard_normal((count, len(arcs.cells)))
            alpha = community.strength + arc_sd * z
        else:
            alpha = varied(community.strength, arc_sd, "host strength")
        if self.settings.community.reciprocal == "tied":
            _tie_reverse_arcs(alpha, community)
        if self.settings.community.scaling != "absolute":
            alpha /= capacity[:, arcs.targets]
        if self.settings.community.scaling == "per-partner":
            alpha *= community.capacity[arcs.targets] / community.capacity[arcs.sources]
        return PairwiseHosts(initial, growth, capacity, alpha, arcs)

    def truth(
        self, community: PairwiseCommunity, hosts: PairwiseHosts, equilibrium: Floats
    ) -> Floats:
        """Return the community's own strengths, before any variation or scaling."""
        return community.arcs.matrix(community.strength)

    def parameters(
        self, community: PairwiseCommunity, hosts: PairwiseHosts
    ) -> dict[str, Parameter]:
        """Return each host's growth rates, capacities and scaled strengths."""
        return {
            "growth": Parameter(("host", "species"), hosts.growth),
            "capacity": Parameter(("host", "species"), hosts.capacity),
            "alpha": Parameter(("host", "species", "partner"), hosts.alpha, hosts.arcs),
        }

    def perturb(self, hosts: PairwiseHosts, generator: np.random.Generator) -> PairwiseHosts:
        """Give each host fresh capacities from `community.capacity`. Its α stays as it was."""
        fresh = draw_from(generator, self.settings.community.capacity, len(hosts), self.species)
        return replace(hosts, capacity=fresh)

    def growth_rates(self, hosts: PairwiseHosts) -> Floats:
        """Return the hosts' own growth rates."""
        return hosts.growth


def _tie_reverse_arcs(values: Floats, community: PairwiseCommunity) -> None:
    """Give each arc below the diagonal the magnitude of its reverse, if it has one.

    `values` is (..., arc), and is changed in place. The two arcs' signs stay alike, or opposite,
    as they are in the community.
    """
    arcs = community.arcs
    reverse_cells = arcs.sources * arcs.species + arcs.targets
    below = np.flatnonzero((arcs.targets > arcs.sources) & np.isin(reverse_cells, arcs.cells))
    above = arcs.cells.searchsorted(reverse_cells[below])
    relative_sign = np.sign(community.strength[below] * community.strength[above])
    values[..., below] = values[..., above] * relative_sign
