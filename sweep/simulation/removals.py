"""What hosts lose when one species is taken out of them, and they settle again."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.simulation.arcs import Arcs
from sweep.simulation.hosts import HostsT, HostStatus, Outcome
from sweep.simulation.paths import PATH_KINDS, UNREACHED, outgoing, path_kinds

_REMOVALS_AT_ONCE = 64


class Losses(NamedTuple):
    """Totals over hosts, by the species that was removed."""

    lost: Floats  # (removed species, kind of path): the other species that died out.
    diverged: Floats  # (removed species,): the hosts that diverged, whose losses are not counted.


def settle_removals(
    hosts: HostsT,
    removals: Flags,
    arcs: Arcs,
    sensitivity: Floats,
    strength: Floats,
    settle: Callable[[HostsT, Flags], Outcome],
    least_alive: float,
) -> Losses:
    """Make each of the (host, species) removals in a copy of its host, and count the losses.

    The hosts start at equilibrium. `settle` is given the copies, and also the (copy, species) flags
    of the species that a path of arcs leads to from the removed one. Only those can count as lost.
    The (host, species) `sensitivity` and the (host, arc) `strength` give those paths their signs.
    """
    species = arcs.species
    graph = outgoing(arcs)
    losses = Losses(np.zeros((species, PATH_KINDS)), np.zeros(species))
    for host in np.flatnonzero(removals.any(axis=1)):
        wanted = np.flatnonzero(removals[host])
        for removed in np.array_split(wanted, math.ceil(len(wanted) / _REMOVALS_AT_ONCE)):
            kinds = path_kinds(
                graph, sensitivity[host], strength[host], hosts.initial[host], removed
            )
            copies = hosts[host.repeat(len(removed))]
            copies.initial[np.arange(len(removed)), removed] = 0
            after = settle(copies, kinds != UNREACHED)
            losses.diverged[removed] += after.status == HostStatus.DIVERGED.value
            is_lost = after.state[:, :species] < least_alive
            for kind in range(PATH_KINDS):
                losses.lost[removed, kind] += (is_lost & (kinds == kind)).sum(axis=1)
    return losses
