"""How rich a table's hosts are, and how alike."""

import numpy as np

from sweep.arrays import Flags

MOST_HOSTS = 1000  # Pairs of so many give the mean similarity to within about 0.005.


def richness_and_similarity(present: Flags) -> tuple[float, float]:
    """Return the mean number of species in a host, and the mean Jaccard similarity of two hosts.

    `present` is (host, species). Two empty hosts have no similarity, and are left out.
    """
    # Among few species many hosts are alike, so each distinct set of species is compared once.
    packed = np.ascontiguousarray(np.packbits(present[:MOST_HOSTS], axis=1))
    row_bytes = packed.view(f"V{packed.shape[1]}")
    _, first, copies = np.unique(row_bytes, return_index=True, return_counts=True)
    distinct = present[first].astype(np.float32)
    in_both = distinct @ distinct.T
    richness = distinct.sum(axis=1, dtype=float)
    similarity = in_both / np.maximum(np.add.outer(richness, richness) - in_both, 1)

    hosts = len(packed)
    empty = copies[richness == 0].sum()
    pairs = hosts * (hosts - 1) - empty * (empty - 1)
    total = copies @ similarity @ copies - (hosts - empty)  # Less each host with itself.
    return np.count_nonzero(present) / len(present), total / pairs if pairs else np.nan
