"""Where a network's arcs go, as positions in the flattened (species, partner) matrix."""

import numpy as np

from sweep.arrays import Indices


def random(generator: np.random.Generator, species: int, arcs: int) -> Indices:
    pairs = generator.choice(species * (species - 1), arcs, replace=False, shuffle=False)
    return pairs + pairs // species + 1  # Steps over the diagonal.
