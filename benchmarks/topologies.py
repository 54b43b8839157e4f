"""Each topology's arcs, and a graph's features, beside igraph and rustworkx, or plain NumPy."""

from functools import partial

import igraph
import numpy as np
import rustworkx
from timing import SEED, row, use_one_core

from sweep.catalog.choices import Choice
from sweep.catalog.topologies import TOPOLOGIES
from sweep.scoring.graphs import describe_graph
from sweep.simulation.topologies import arc_placer

SIZES = (130, 1300)  # Species, with two arcs each.
rng = np.random.default_rng(SEED)


def directed(links, species):
    """The species in random order, and each link pointing either way."""
    ends = rng.permuted(rng.permutation(species)[np.array(links)], axis=1)
    return ends[:, 0] * species + ends[:, 1]


def klemm_eguiluz(species):
    degree, active, links = np.ones(species), [0, 1], []
    for new in range(2, species):
        for old in active:
            if rng.random() < 0.1:
                old = np.searchsorted(degree[:new].cumsum(), rng.random() * degree[:new].sum())
            links.append((new, old))
            degree[old] += 1
        degree[new], active = 2, [*active, new]
        odds = (1 / degree[active]).cumsum()
        del active[np.searchsorted(odds, rng.random() * odds[-1])]
    return directed(links, species)


def hub(species):
    both = (igraph.Graph.Barabasi(species, 1, power=2).get_edgelist() for _ in range(2))
    inward, outward = rng.permutation(species)[np.array([*both])]
    return np.append(inward @ [1, species], outward @ [species, 1])


PEERS = {
    "random": (
        "igraph, rustworkx",
        lambda n: np.array(igraph.Graph.Erdos_Renyi(n, m=2 * n, directed=True).get_edgelist()),
        lambda n: np.array(rustworkx.directed_gnm_random_graph(n, 2 * n).edge_list()),
    ),
    "small-world": (
        "igraph",
        lambda n: directed(igraph.Graph.Watts_Strogatz(1, n, 2, 0.1).get_edgelist(), n),
    ),
    "scale-free": (
        "igraph, rustworkx",
        lambda n: directed(igraph.Graph.Barabasi(n, 2).get_edgelist(), n),
        lambda n: directed(rustworkx.barabasi_albert_graph(n, 2).edge_list(), n),
    ),
    "klemm-eguiluz": ("NumPy", klemm_eguiluz),
    "hub": ("igraph", hub),
}
PEERS["producer-consumer"] = PEERS["random"]


def features(linked):
    graph = igraph.Graph(len(linked), np.argwhere(np.triu(linked)).tolist())
    steps = np.array(graph.distances())
    np.where(np.isfinite(steps), steps, 0).sum(axis=1)
    return graph.degree(), graph.transitivity_local_undirected(), graph.betweenness()


def graphs(species):
    linked = rng.random((species, species)) < 2 / species
    linked = (linked | linked.T) & ~np.eye(species, dtype=bool)
    return partial(describe_graph, linked), partial(features, linked)


def main():
    sizes = "130 species; 1300"
    for name in TOPOLOGIES:
        place, (peer, *peers) = arc_placer(Choice.parse(name, TOPOLOGIES, "topology")), PEERS[name]
        contests = ([partial(place, rng, n, 2 * n), *(partial(p, n) for p in peers)] for n in SIZES)
        row(f"Topology `{name}`", sizes, peer, in_a_run=contests)
    row("A graph's features", sizes, "igraph", in_a_run=map(graphs, SIZES))


if __name__ == "__main__":
    use_one_core()
    main()
