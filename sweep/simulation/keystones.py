"""What a host loses when one species is taken out of it, and it settles again.

Species that a host has already lost stay out. Only those downstream of the removed one, among the
host's own survivors, are settled again.
"""

from dataclasses import replace

import numpy as np

from sweep.arrays import Array, Flags, Floats, Indices
from sweep.compiled.kernels import inlined, kernel
from sweep.simulation.models.glv.contraction import SOLVE_SWEEPS
from sweep.simulation.models.glv.equilibrium import settle
from sweep.simulation.models.glv.hosts import Arcs, Fate, Hosts
from sweep.simulation.models.glv.proofs import diagonally_stable

# The arcs' targets and sources; where each species' arcs in start; the arcs by source, and where
# each species' start among those.
Graph = tuple[Indices, Array, Indices, Indices, Indices]
_UNREACHED = -1  # Otherwise a species' kind of path is 2 × (indirect) + (positive).
_REMOVALS_AT_ONCE = 64
_STILL = 1e-10  # Only who survives matters here.


def remove_each(
    hosts: Hosts, equilibrium: Floats, extinct_below: float, rtol: float
) -> dict[str, Array]:
    """The keystone variables of one network, by species, from hosts at their equilibria."""
    species, lowest, graph = hosts.arcs.species, max(extinct_below, 5e-324), _graph(hosts.arcs)
    there = equilibrium >= lowest
    rested = replace(hosts, initial=equilibrium * there)
    # Survivors that are diagonally stable stay so without any one of them.
    unique = diagonally_stable(*hosts.arcs.ends, hosts.capacity, hosts.alpha, there.copy())
    lost, diverged = np.zeros((species, 4)), np.zeros(species)
    hard = _remove_where_unique(graph, *rested.parameters[1:], unique, lowest, lost)
    for host in np.flatnonzero(hard.any(axis=1)):
        removals = np.flatnonzero(hard[host])
        for removed in np.array_split(removals, -(-len(removals) // _REMOVALS_AT_ONCE)):
            copies = rested[host.repeat(len(removed))]
            kinds = _kinds_of_path(graph, *copies.parameters[1:], removed)
            after, fate = settle(_without(copies, removed, kinds != _UNREACHED), rtol)
            diverged[removed] += fate == Fate.DIVERGED.value
            lost[removed] += ((after < lowest)[..., None] & (kinds[..., None] == range(4))).sum(1)

    counted = there.sum(axis=0) - diverged
    lost /= np.where(counted, counted, np.nan)[:, None]
    counts = {"removals": counted, "removals_diverged": diverged}
    return {"keystoneness": lost.sum(axis=1), "lost": lost.reshape(species, 2, 2)} | counts


def _graph(arcs: Arcs) -> Graph:
    affected, acting = np.divmod(arcs.cells, arcs.species)
    by_source, everyone = acting.argsort(kind="stable"), np.arange(arcs.species + 1)
    starts_in, starts_out = (
        affected.searchsorted(everyone),
        acting[by_source].searchsorted(everyone),
    )
    return *arcs.ends, starts_in, by_source, starts_out


def _without(hosts: Hosts, removed: Indices, reached: Flags) -> Hosts:
    """A species that is not reached loses its arcs and gets its abundance as capacity: it stays."""
    capacity = np.where(~reached & (hosts.initial > 0), hosts.initial, hosts.capacity)
    alpha = hosts.alpha * reached.take(hosts.arcs.ends[0][:-1], axis=1)
    initial = hosts.initial * (removed[:, None] != range(hosts.arcs.species))
    return Hosts(hosts.arcs, hosts.growth, capacity, alpha, initial)


@inlined
def _trace(
    graph: Graph,
    capacity: Floats,
    alpha: Floats,
    state: Floats,
    queue: Indices,
    steps: Indices,
    effect: Floats,
) -> int:
    """Add to the queue all that queue[0] reaches, and return its length. `steps` starts at -1.

    An effect is the product of K α along the shortest path, summed if there are several.
    """
    targets, _, _, by_source, starts = graph
    steps[queue[0]], effect[queue[0]], done, length = 0, 1.0, 0, 1
    while done < length:
        j = queue[done]
        done += 1
        for place in range(starts[j], starts[j + 1]):
            arc = by_source[place]
            i = targets[arc]
            if state[i] > 0 and steps[i] < 0:
                steps[i], effect[i], queue[length] = steps[j] + 1, 0.0, i
                length += 1
            if steps[i] > steps[j]:
                effect[i] += effect[j] * capacity[i] * alpha[arc]
    return length


@inlined
def _kind(steps: int, effect: float) -> int:
    return 2 * (steps > 1) + (effect > 0)


@kernel
def _remove_where_unique(
    graph: Graph,
    capacity: Floats,
    alpha: Floats,
    state: Floats,
    unique: Flags,
    lowest: float,
    lost: Floats,
) -> Flags:
    """Add to lost[removed, kind], by Gauss-Seidel. Return the (host, species) removals left."""
    _, sources, starts, _, _ = graph
    hosts, species = state.shape
    queue, steps, effect = np.empty(species, np.intp), np.full(species, -1), np.empty(species)
    hard = np.zeros((hosts, species), np.bool_)
    for m in range(hosts):
        n = state[m].copy()
        for removed in range(species):
            if not state[m, removed]:
                continue
            queue[0], n[removed] = removed, 0.0
            length = _trace(graph, capacity[m], alpha[m], state[m], queue, steps, effect)
            moving, sweeps = length > 1, SOLVE_SWEEPS if unique[m] else 0
            while moving and sweeps:
                moving, sweeps = False, sweeps - 1
                for i in queue[1:length]:
                    total = 1.0
                    for arc in range(starts[i], starts[i + 1]):
                        total += alpha[m, arc] * n[sources[arc]]
                    target = max(0.0, total) * capacity[m, i]
                    moving |= not abs(target - n[i]) < (target + capacity[m, i]) * _STILL
                    n[i] = target
            hard[m, removed] = moving
            for i in queue[:length]:
                if i != removed and not moving and n[i] < lowest:
                    lost[removed, _kind(steps[i], effect[i])] += 1
                n[i], steps[i] = state[m, i], -1
    return hard


@kernel
def _kinds_of_path(
    graph: Graph, capacity: Floats, alpha: Floats, state: Floats, removed: Indices
) -> Array:
    hosts, species = state.shape
    queue, effect = np.empty(species, np.intp), np.empty(species)
    kinds = np.full((hosts, species), _UNREACHED)
    for m in range(hosts):
        queue[0], steps = removed[m], np.full(species, -1)
        length = _trace(graph, capacity[m], alpha[m], state[m], queue, steps, effect)
        for i in queue[1:length]:
            kinds[m, i] = _kind(steps[i], effect[i])
    return kinds
