"""The shape of one undirected graph, given as a symmetric (species, partner) matrix of flags."""

import numpy as np
import rustworkx

from sweep.arrays import Array, Flags, Floats
from sweep.catalog.variables import DISTANCES, FEATURES

# rustworkx uses threads for graphs from this size on. Workers already fill the cores.
_NO_THREADS = 2**31


def describe_graph(linked: Flags) -> dict[str, Array]:
    """Return a graph's features by species (`nodes`), their means (`graph`), and `degrees`.

    The last counts the species that have each degree.
    """
    graph, species = _graph(linked), len(linked)
    steps = rustworkx.graph_distance_matrix(graph, _NO_THREADS)  # 0 where there is no path.
    reached, total = np.count_nonzero(steps, axis=1), steps.sum(axis=1)
    degree = np.count_nonzero(linked, axis=1)
    # The links among each species' partners, counted from both ends. Bits keep big graphs quick.
    bits = np.packbits(linked, axis=1)
    closed = np.array([np.bitwise_count(bits[linked[n]] & bits[n]).sum() for n in range(species)])
    betweenness = rustworkx.graph_betweenness_centrality(
        graph, normalized=False, endpoints=False, parallel_threshold=_NO_THREADS
    )
    features = {
        "degree": degree,
        "path_length": total / np.where(reached, reached, np.nan),
        "transitivity": closed / np.maximum(degree * (degree - 1), 1),
        "betweenness": [betweenness[node] for node in range(species)],
        # Wasserman and Faust's form, which does not make a small component look central.
        "closeness": reached / np.maximum(total, 1) * reached / (species - 1),
    }
    nodes = np.array([features[name] for name in FEATURES], float)
    means = nodes.mean(axis=1)
    means[FEATURES.index("path_length")] = total.sum() / (reached.sum() or np.nan)
    return {"nodes": nodes.T, "graph": means, "degrees": np.bincount(degree, minlength=species)}


def false_edges(linked: Flags, called: Flags, scored: Flags) -> dict[str, Array]:
    """Count the scored pairs with no arc, and their edges, by distance and by degree.

    `linked` flags the pairs that truly have an arc, `called` those with an inferred edge, and
    `scored` those that count.
    """
    steps = rustworkx.graph_distance_matrix(_graph(linked), _NO_THREADS, null_value=np.inf)
    degree = np.count_nonzero(linked, axis=1)
    counts = {}
    for name, chosen in {"pairs": scored, "edges": scored & called}.items():
        counts[f"distant_{name}"] = _by_distance(steps[np.triu(chosen, 1) & ~linked])
        each = np.count_nonzero(chosen & (steps == 2), axis=1)
        counts[f"two_step_{name}"] = np.bincount(degree, each, len(degree))
    return counts


def _by_distance(steps: Floats) -> Array:
    return np.bincount(np.searchsorted(DISTANCES, steps, "right") - 1, minlength=len(DISTANCES))


def _graph(linked: Flags) -> rustworkx.PyGraph[int, float]:
    return rustworkx.PyGraph.from_adjacency_matrix(linked.astype(float))
