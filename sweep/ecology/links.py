"""Undirected graphs with an exact number of links, as two rows of nodes."""

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.compiled.kernels import inlined, kernel


def ring(generator: np.random.Generator, nodes: int, links: int, rewiring: float) -> Indices:
    """Watts and Strogatz: the shortest links around a ring, of which some get a new far end."""
    reach, rest = divmod(links, nodes)
    # Half way round, the links from the first half of the nodes are all that there are.
    starts = generator.permutation(nodes // 2 if 2 * (reach + 1) == nodes else nodes)[:rest]
    near = np.append(np.tile(np.arange(nodes), reach), starts)
    far = (near + np.arange(links) // nodes + 1) % nodes
    linked = np.eye(nodes, dtype=bool)
    linked[near, far] = linked[far, near] = True
    for n in np.flatnonzero(generator.random(links) < rewiring):
        node, old = near[n], far[n]
        if (free := np.flatnonzero(~linked[node])).size:
            far[n] = new = free[generator.integers(len(free))]
            linked[node, old] = linked[old, node] = False
            linked[node, new] = linked[new, node] = True
    return np.array([near, far])


def grow(generator: np.random.Generator, nodes: int, links: int, power: float) -> Indices:
    """Barabási and Albert's growth. The rows are the newer and the older nodes."""
    return _attach(_share_out(generator, nodes, links), float(power), generator.random(links))


def grow_among_active(generator: np.random.Generator, nodes: int, links: int, mu: float) -> Indices:
    """Klemm and Eguíluz's growth. The rows are the newer and the older nodes."""
    brought = _share_out(generator, nodes, links)
    strays = generator.binomial(brought, mu)
    return _attach_to_active(brought, strays, generator.random(links), generator.random(nodes))


def _share_out(generator: np.random.Generator, nodes: int, links: int) -> Indices:
    """Newcomers bring equal numbers of links, as far as the count and their elders allow."""
    brought = np.zeros(nodes, np.intp)
    for level in range(nodes):
        able = np.arange(level + 1, nodes)
        if links < len(able):
            brought[generator.permutation(able)[:links]] += 1
            break
        brought[able] += 1
        links -= len(able)
    return brought


@inlined
def _pick(odds: Floats, uniform: float) -> int:
    total = odds.cumsum()
    return int(np.searchsorted(total, uniform * total[-1], side="right"))


@kernel
def _attach(brought: Indices, power: float, uniform: Floats) -> Indices:
    """Each link goes to a distinct elder, with odds of degree ** power. No degree counts as 1."""
    links, degree, n = np.empty((2, len(uniform)), np.intp), np.zeros(len(brought)), 0
    for new in range(len(brought)):
        odds = np.maximum(degree[:new], 1) ** power
        for _ in range(brought[new]):
            old = _pick(odds, uniform[n])
            links[0, n], links[1, n], odds[old] = new, old, 0
            degree[new] += 1
            degree[old] += 1
            n += 1
    return links


@kernel
def _attach_to_active(
    brought: Indices, strays: Indices, uniform: Floats, retiring: Floats
) -> Indices:
    """Links go to active nodes, but `strays` of them to any elder, with odds of its degree."""
    links, degree, n = np.empty((2, len(uniform)), np.intp), np.zeros(len(brought)), 0
    active, retired = np.zeros(len(brought)), 0
    for new in range(len(brought)):
        while new - retired > brought[new]:  # As many stay active as the newcomer has links.
            active[_pick(active / np.maximum(degree, 1), retiring[retired])] = 0
            retired += 1
        free = np.ones(new)
        for k in range(brought[new]):
            odds = np.maximum(degree[:new], 1) if k >= brought[new] - strays[new] else active[:new]
            old = _pick(odds * free, uniform[n])
            links[0, n], links[1, n], free[old] = new, old, 0
            degree[new] += 1
            degree[old] += 1
            n += 1
        active[new] = 1
    return links
