"""Undirected graphs with an exact number of links, as two rows of nodes."""

import numpy as np

from sweep.arrays import Array, Floats, Indices
from sweep.compiled.kernels import inlined, kernel


def ring(generator: np.random.Generator, nodes: int, links: int, rewiring: float) -> Indices:
    """Watts and Strogatz: the shortest links around a ring, of which some get a new far end."""
    reach, rest = divmod(links, nodes)
    # Half way round, the links from the first half of the nodes are all that there are.
    starts = generator.permutation(nodes // 2 if 2 * (reach + 1) == nodes else nodes)[:rest]
    near = np.append(np.tile(np.arange(nodes), reach), starts)
    far = (near + np.arange(links) // nodes + 1) % nodes
    moved = np.flatnonzero(generator.random(links) < rewiring)
    _rewire(near, far, nodes, moved, generator.integers(2**32, size=len(moved), dtype=np.uint32))
    return np.array([near, far])


def grow(generator: np.random.Generator, nodes: int, links: int, power: int) -> Indices:
    """Barabási and Albert's growth. The rows are the newer and the older nodes."""
    return _attach(_share_out(generator, nodes, links), power, generator.random(links))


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


@kernel
def _rewire(near: Indices, far: Indices, nodes: int, moved: Indices, words: Array) -> None:
    """Each moved link gets a far end from among those that its near one has no link to."""
    linked = np.zeros((nodes, nodes), np.bool_)
    for n in range(len(near)):
        linked[near[n], far[n]] = linked[far[n], near[n]] = True
    for turn, n in enumerate(moved):
        node, old = near[n], far[n]
        linked[node, node] = True
        free = nodes - linked[node].sum()
        if free:
            far[n] = np.intp(words[turn]) * free >> 32
            for other in range(nodes):  # From its place among the free to its own number.
                if linked[node, other] and other <= far[n]:
                    far[n] += 1
            linked[node, old] = linked[old, node] = False
            linked[node, far[n]] = linked[far[n], node] = True


# The odds of whole numbers are a Fenwick tree, in which a pick or a change takes log(nodes) steps.
# Its first entry is their total.
@inlined
def _add(odds: Floats, node: int, change: float) -> None:
    odds[0], place = odds[0] + change, node + 1
    while place < len(odds):
        odds[place] += change
        place += place & -place


@inlined
def _pick(odds: Floats, uniform: float) -> int:
    node, step, left = 0, len(odds) // 2, uniform * odds[0]
    while step:
        is_beyond = odds[node + step] <= left
        left -= odds[node + step] * is_beyond
        node, step = node + step * is_beyond, step // 2
    return node


@inlined
def _no_odds(nodes: int) -> Floats:
    return np.zeros(2 << int(np.log2(nodes)))


@kernel
def _attach(brought: Indices, power: int, uniform: Floats) -> Indices:
    """Each link goes to a distinct elder, with odds of degree ** power. No degree counts as 1."""
    links, degree, n = np.empty((2, len(uniform)), np.intp), np.zeros(len(brought), np.intp), 0
    odds = _no_odds(len(brought))
    for new in range(len(brought)):
        for _ in range(brought[new]):
            links[0, n], links[1, n] = new, (old := _pick(odds, uniform[n]))
            _add(odds, old, -(max(degree[old], 1) ** power))
            n += 1
        _join(new, links[1, n - brought[new] : n], degree, odds, power)
    return links


@inlined
def _join(new: int, elders: Indices, degree: Indices, odds: Floats, power: int) -> None:
    """Count a newcomer's links. It and its elders, whose odds were taken out, get theirs."""
    degree[new] = len(elders)
    _add(odds, new, max(len(elders), 1) ** power)
    for old in elders:
        degree[old] += 1
        _add(odds, old, degree[old] ** power)


@kernel
def _attach_to_active(
    brought: Indices, strays: Indices, uniform: Floats, retiring: Floats
) -> Indices:
    """Links go to active nodes, but `strays` of them to any elder, with odds of its degree."""
    links, degree, n = np.empty((2, len(uniform)), np.intp), np.zeros(len(brought), np.intp), 0
    odds, active, retired = _no_odds(len(brought)), [0][:0], 0
    for new in range(len(brought)):
        while len(active) > brought[new]:  # As many stay active as the newcomer has links.
            total = np.array([1 / max(degree[node], 1) for node in active]).cumsum()
            active.pop(int(np.searchsorted(total, retiring[retired] * total[-1], side="right")))
            retired += 1
        free = active.copy()
        for k in range(brought[new]):
            is_stray = k >= brought[new] - strays[new]
            old = _pick(odds, uniform[n]) if is_stray else free.pop(int(uniform[n] * len(free)))
            links[0, n], links[1, n] = new, old
            _add(odds, old, -max(degree[old], 1))
            n += 1
        _join(new, links[1, n - brought[new] : n], degree, odds, 1)
        active.append(new)
    return links
