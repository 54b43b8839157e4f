"""Undirected graphs with an exact number of links. Each is returned as two rows of nodes."""

import numpy as np

from sweep.arrays import Array, Floats, Indices
from sweep.compiled.kernels import inlined, kernel


def ring(generator: np.random.Generator, nodes: int, links: int, rewiring: float) -> Indices:
    """Return Watts and Strogatz's graph: the shortest links around a ring, with some rewired."""
    full_rounds, rest = divmod(links, nodes)
    # Half way round, the links from the first half of the nodes are all that there are.
    is_half_way = 2 * (full_rounds + 1) == nodes
    last_round = generator.permutation(nodes // 2 if is_half_way else nodes)[:rest]
    near = np.append(np.tile(np.arange(nodes), full_rounds), last_round)
    far = (near + np.arange(links) // nodes + 1) % nodes
    moved = np.flatnonzero(generator.random(links) < rewiring)
    _rewire(near, far, nodes, moved, generator.integers(2**32, size=len(moved), dtype=np.uint32))
    return np.array([near, far])


def grow_by_attachment(
    generator: np.random.Generator, nodes: int, links: int, power: int
) -> Indices:
    """Return Barabási and Albert's graph, as each link's newer and older node.

    A new node links to older ones with odds of their degree to this power.
    """
    new_links = _links_of_each(generator, nodes, links)
    return _attach(new_links, new_links, power, generator.random(links), np.empty(0))


def grow_among_active(generator: np.random.Generator, nodes: int, links: int, mu: float) -> Indices:
    """Return Klemm and Eguíluz's graph, as each link's newer and older node.

    A link goes to one of a few active nodes or, with chance `mu`, to any older node by degree.
    """
    new_links = _links_of_each(generator, nodes, links)
    by_degree = generator.binomial(new_links, mu)
    return _attach(new_links, by_degree, 1, generator.random(links), generator.random(nodes))


def _links_of_each(generator: np.random.Generator, nodes: int, links: int) -> Indices:
    """Return how many links each new node makes: equally many, if it has enough older nodes."""
    new_links = np.zeros(nodes, np.intp)
    for level in range(nodes):
        able = np.arange(level + 1, nodes)
        if links < len(able):
            new_links[generator.permutation(able)[:links]] += 1
            break
        new_links[able] += 1
        links -= len(able)
    return new_links


@kernel
def _rewire(near: Indices, far: Indices, nodes: int, moved: Indices, random_words: Array) -> None:
    """Give each moved link a far end from among the nodes that its near end has no link to."""
    linked = np.eye(nodes, dtype=np.bool_)
    for n in range(len(near)):
        linked[near[n], far[n]] = linked[far[n], near[n]] = True
    for turn, n in enumerate(moved):
        node = near[n]
        free = np.flatnonzero(~linked[node])
        if len(free):
            linked[node, far[n]] = linked[far[n], node] = False
            far[n] = free[np.intp(random_words[turn]) * len(free) // 2**32]
            linked[node, far[n]] = linked[far[n], node] = True


@inlined
def _pick(odds: Array, uniform: float) -> int:
    """Return an index with these odds, given a random number from [0, 1)."""
    cumulative = odds.cumsum()
    return int(np.searchsorted(cumulative, uniform * cumulative[-1], side="right"))


@kernel
def _attach(
    new_links: Indices, by_degree: Indices, power: int, uniform: Floats, uniform_to_retire: Floats
) -> Indices:
    """Link each node in turn to distinct older ones, using one `uniform` number for each link.

    Of a node's `new_links`, `by_degree` go to any older node, with odds of its degree to this
    power, and the rest go to active nodes. If `uniform_to_retire` is empty, no node is active.
    """
    links = np.empty((2, len(uniform)), np.intp)
    degree, odds = np.zeros_like(new_links), np.zeros_like(new_links)
    active = [0][:0]  # An empty list, whose type Numba can tell.
    n = retired = 0
    for new in range(len(new_links)):
        while len(active) > new_links[new]:  # As many stay active as the new node has links.
            odds_to_retire = np.array([1 / max(degree[node], 1) for node in active])
            active.pop(_pick(odds_to_retire, uniform_to_retire[retired]))
            retired += 1
        free = active.copy()
        for k in range(new_links[new]):
            if k < new_links[new] - by_degree[new]:
                old = free.pop(int(uniform[n] * len(free)))
            else:
                old = _pick(odds[:new], uniform[n])
            odds[old] = 0  # The same node must not pick it twice.
            links[0, n], links[1, n] = new, old
            n += 1
        for old in links[1, n - new_links[new] : n]:
            degree[old] += 1
            odds[old] = degree[old] ** power
        degree[new] = new_links[new]
        odds[new] = max(degree[new], 1) ** power  # Or a node with no link could never get one.
        if len(uniform_to_retire):
            active.append(new)
    return links
