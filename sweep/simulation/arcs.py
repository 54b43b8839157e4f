"""Which species acts on which, as a sparse list of arcs."""

import numpy as np

from sweep.arrays import Floats, Indices


class Arcs:
    """The arcs of one network. Arc n is an effect of species `sources[n]` on `targets[n]`.

    `cells` gives their ascending positions in the flattened (species, partner) matrix, so they
    are sorted by target.
    """

    def __init__(self, cells: Indices, species: int) -> None:
        self.cells = cells
        self.species = species
        self.targets, self.sources = np.divmod(cells, species)
        # Compiled code walks a species' arcs with `while targets[arc] == i`, which the final -1
        # stops. Unsigned sources spare it a check for negative indices.
        self.for_kernels = np.concatenate((self.targets, [-1])), self.sources.view(np.uintp)

    def matrix(self, values: Floats) -> Floats:
        """Return (..., arc) values as (..., species, partner) matrices, with 0 for no arc."""
        matrix = np.zeros((*values.shape[:-1], self.species, self.species))
        matrix[..., self.targets, self.sources] = values
        return matrix
