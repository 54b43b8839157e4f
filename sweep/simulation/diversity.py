"""How rich a table's hosts are, and how alike."""

import numpy as np

from sweep.arrays import Flags

MOST_HOSTS = 1000  # Pairs of so many give the mean similarity to within about 0.005.


def richness_and_similarity(present: Flags) -> tuple[float, float]:
    """Means over hosts of their species, and over pairs of hosts of their Jaccard similarity.

    Two empty hosts have no similarity, and are left out.
    """
    packed = np.ascontiguousarray(np.packbits(present[:MOST_HOSTS], axis=1))
    # Among few species, many hosts are alike.
    _, first, copies = np.unique(packed.view(f"V{packed.shape[1]}"), True, return_counts=True)
    kinds = present[first].astype(np.float32)
    both, richness = kinds @ kinds.T, kinds.sum(axis=1, dtype=float)
    similarity = both / np.maximum(np.add.outer(richness, richness) - both, 1)
    hosts, empty = len(packed), copies[richness == 0].sum()
    pairs = hosts * (hosts - 1) - empty * (empty - 1)
    total = copies @ similarity @ copies - (hosts - empty)  # Less each host with itself.
    return np.count_nonzero(present) / len(present), total / pairs if pairs else np.nan
