"""How rich a table's hosts are, and how alike."""

import numpy as np

from sweep.arrays import Array, Flags
from sweep.compiled.kernels import count_bits, kernel

MOST_HOSTS = 1000  # Pairs of so many give the mean similarity to within about 0.005.


def richness_and_similarity(present: Flags) -> tuple[float, float]:
    """Means over hosts of their species, and over pairs of hosts of their Jaccard similarity."""
    hosts, species = present.shape
    words = np.zeros((min(hosts, MOST_HOSTS), -(-species // 64) * 8), np.uint8)
    words[:, : -(-species // 8)] = np.packbits(present[:MOST_HOSTS], axis=1)
    return np.count_nonzero(present) / hosts, _mean_jaccard(words.view(np.uint64))


@kernel
def _mean_jaccard(words: Array) -> float:
    """Two empty hosts have no similarity, and are left out."""
    total, pairs = 0.0, 0.0
    for a in range(len(words)):
        for b in range(a):
            both = either = 0
            for word in range(words.shape[1]):
                both += count_bits(words[a, word] & words[b, word])
                either += count_bits(words[a, word] | words[b, word])
            total += both / max(either, 1)
            pairs += either > 0
    return total / pairs
