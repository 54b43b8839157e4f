"""What the solver takes and gives: hosts that share a set of arcs, and each one's fate."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from sweep.arrays import Array, Floats, Indices

# A host has diverged once its total is this many times its largest capacity or initial abundance.
RUNAWAY = 1e12


class Fate(IntEnum):
    DONE = 0
    DIVERGED = 1
    UNSETTLED = 2
    STIFF = 3  # Left by the compiled integrator to the implicit one; callers never see it.


@dataclass(frozen=True)
class Arcs:
    """Who acts on whom, ordered by target: species i has arcs starts[i] to starts[i + 1]."""

    targets: Indices
    # Unsigned, which spares compiled code the check for negative indices.
    sources: Array
    starts: Array

    @classmethod
    def at(cls, cells: Indices, species: int) -> "Arcs":
        """The arcs at ascending positions of a flattened (species, partner) matrix."""
        targets, sources = np.divmod(cells, species)
        starts = targets.searchsorted(np.arange(species + 1))
        return cls(targets, sources.view(np.uintp), starts.view(np.uintp))

    def matrix(self, values: Floats) -> Floats:
        """Spread (..., arc) values over (..., species, partner)."""
        species = len(self.starts) - 1
        matrix = np.zeros((*values.shape[:-1], species, species))
        matrix[..., self.targets, self.sources] = values
        return matrix


@dataclass(frozen=True)
class Hosts:
    """Contiguous float64 parameters: `alpha` is (host, arc), the others (host, species)."""

    arcs: Arcs
    growth: Floats
    capacity: Floats
    alpha: Floats
    initial: Floats

    def __len__(self) -> int:
        return len(self.growth)

    def __getitem__(self, chosen: Array | slice) -> "Hosts":
        return Hosts(self.arcs, *(values[chosen] for values in self.parameters))

    @property
    def parameters(self) -> tuple[Floats, Floats, Floats, Floats]:
        return self.growth, self.capacity, self.alpha, self.initial

    def feedback(self) -> Floats:
        """The (host, species, partner) matrix A in dN/dt = r N (1 + A N)."""
        matrix = self.arcs.matrix(self.alpha)
        own = np.arange(matrix.shape[-1])
        matrix[:, own, own] = -1 / self.capacity
        return matrix
