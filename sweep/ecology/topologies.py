"""Where a network's arcs go, as positions in the flattened (species, partner) matrix."""

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.ecology.solver.lanes import kernel


def random(generator: np.random.Generator, species: int, arcs: int) -> Indices:
    pairs = generator.choice(species * (species - 1), arcs, replace=False, shuffle=False)
    return pairs + pairs // species + 1  # Steps over the diagonal.


def producer_consumer_signs(cells: Indices, species: int) -> Indices:
    """Positive between the first half of the species and the rest, and negative within each."""
    affected, acting = np.divmod(cells, species)
    return np.where((affected < species // 2) == (acting < species // 2), -1, 1)


def hub(generator: np.random.Generator, species: int, arcs: int, hubs: str = "shared") -> Indices:
    """Two grown graphs. Newcomers act on hubs in one, and the reverse in the other."""
    name = generator.permutation(species)  # So that a species' index says nothing of its degree.
    incoming = (arcs + int(generator.integers(2))) // 2
    new, old = name[_grow(generator, species, incoming, power=2)]
    if hubs == "separate":
        name = generator.permutation(species)
    later, earlier = name[_grow(generator, species, arcs - incoming, power=2)]
    cells = np.union1d(old * species + new, later * species + earlier)
    if len(cells) < arcs:  # Graphs grown in different orders can share an arc.
        free = np.setdiff1d(np.flatnonzero(~np.eye(species, dtype=bool)), cells)
        cells = np.append(cells, generator.choice(free, arcs - len(cells), replace=False))
    return cells


def _grow(generator: np.random.Generator, nodes: int, links: int, power: float) -> Indices:
    """Barabási–Albert growth with exactly this many links, as rows of newer and older nodes."""
    # Newcomers bring equal numbers of links, as far as the count and their elders allow.
    brought = np.zeros(nodes, np.intp)
    for level in range(nodes):
        able = np.arange(level + 1, nodes)
        if links < len(able):
            brought[generator.permutation(able)[:links]] += 1
            break
        brought[able] += 1
        links -= len(able)
    return _attach(brought, float(power), generator.random(brought.sum()))


@kernel
def _attach(brought: Indices, power: float, uniform: Floats) -> Indices:
    """Each link goes to a distinct elder, with odds of degree ** power. No degree counts as 1."""
    links, degree, n = np.empty((2, len(uniform)), np.intp), np.zeros(len(brought)), 0
    for new in range(len(brought)):
        odds = np.maximum(degree[:new], 1) ** power
        for _ in range(brought[new]):
            total = odds.cumsum()
            old = np.searchsorted(total, uniform[n] * total[-1], side="right")
            links[0, n], links[1, n], odds[old] = new, old, 0
            degree[new] += 1
            degree[old] += 1
            n += 1
    return links
