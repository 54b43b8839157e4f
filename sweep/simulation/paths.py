"""The paths of arcs by which taking one species out of a host reaches the others."""

from typing import NamedTuple

import numpy as np

from sweep.arrays import Array, Floats, Indices
from sweep.compiled.kernels import inlined, kernel
from sweep.simulation.arcs import Arcs

# A species that is reached has one of four kinds of path: 2 × (is indirect) + (is positive).
PATH_KINDS = 4
UNREACHED = -1


class Outgoing(NamedTuple):
    """The arcs by source. Species j acts through arcs[starts[j] : starts[j + 1]]."""

    arcs: Indices
    starts: Indices
    targets: Indices  # By the arc's own number.


def outgoing(arcs: Arcs) -> Outgoing:
    """Return the arcs, grouped by the species that acts."""
    by_source = arcs.sources.argsort(kind="stable")
    starts = arcs.sources[by_source].searchsorted(np.arange(arcs.species + 1))
    return Outgoing(by_source, starts, arcs.targets)


@inlined
def trace(
    graph: Outgoing,
    sensitivity: Floats,
    strength: Floats,
    state: Floats,
    queue: Indices,
    steps: Indices,
    effect: Floats,
) -> int:
    """Add to the queue each living species that queue[0] reaches, and return the queue's length.

    This is a breadth-first search in one host. `steps` must start as UNREACHED, and gets the length
    of the shortest path to each species. `effect` gets the product of the effects along that
    path, summed if there are several. An arc's effect is its strength times its target's
    sensitivity.
    """
    steps[queue[0]] = 0
    effect[queue[0]] = 1.0
    done, length = 0, 1
    while done < length:
        j = queue[done]
        done += 1
        for place in range(graph.starts[j], graph.starts[j + 1]):
            arc = graph.arcs[place]
            i = graph.targets[arc]
            if state[i] > 0 and steps[i] == UNREACHED:
                steps[i] = steps[j] + 1
                effect[i] = 0.0
                queue[length] = i
                length += 1
            if steps[i] > steps[j]:
                effect[i] += effect[j] * sensitivity[i] * strength[arc]
    return length


@inlined
def path_kind(steps: int, effect: float) -> int:
    """Return the kind, from 0 to 3, of a path with this length and effect."""
    return 2 * (steps > 1) + (effect > 0)


@kernel
def path_kinds(
    graph: Outgoing, sensitivity: Floats, strength: Floats, state: Floats, origins: Indices
) -> Array:
    """Return the (origin, species) kinds of path within one host, or UNREACHED for no path."""
    species = len(sensitivity)
    queue = np.empty(species, np.intp)
    effect = np.empty(species)
    kinds = np.full((len(origins), species), UNREACHED)
    for n in range(len(origins)):
        queue[0] = origins[n]
        steps = np.full(species, UNREACHED)
        length = trace(graph, sensitivity, strength, state, queue, steps, effect)
        for i in queue[1:length]:
            kinds[n, i] = path_kind(steps[i], effect[i])
    return kinds
