"""What the solver takes and gives: hosts that share a set of arcs, and each one's fate."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from sweep.arrays import Array, Flags, Floats, Indices
from sweep.compiled.kernels import kernel
from sweep.simulation.models.glv.elimination import Pattern, plan_elimination

# A host has diverged once its total is this many times its largest capacity or initial abundance.
RUNAWAY = 1e12


class Fate(IntEnum):
    DONE = 0
    DIVERGED = 1
    UNSETTLED = 2
    STIFF = 3  # Left by the explicit integrator to the implicit one; callers never see it.
    UNFINISHED = 4  # Only for callers who limit the work.


class Arcs:
    """Who acts on whom, from ascending positions in a flattened (species, partner) matrix."""

    def __init__(self, cells: Indices, species: int) -> None:
        self.species, self.cells = species, cells
        self.ends = _ends(cells, species)

    @cached_property
    def pattern(self) -> Pattern:
        return plan_elimination(*self.ends, self.species)

    def matrix(self, values: Floats) -> Floats:
        """Spread (..., arc) values over (..., species, partner)."""
        matrix = np.zeros((*values.shape[:-1], self.species**2))
        matrix[..., self.cells] = values
        return matrix.reshape(*values.shape[:-1], self.species, self.species)


# Kernels walk the arcs with `while targets[arc] == i`. A counted loop would be unrolled, which
# costs more than it saves for two or three arcs. Unsigned indices need no check for a minus sign.
FIRST, NEXT = np.uintp(0), np.uintp(1)


@kernel
def _ends(cells: Indices, species: int) -> tuple[Indices, Array]:
    """The arcs' targets, closed by a -1, and their sources."""
    targets, sources = np.empty(len(cells) + 1, np.intp), np.empty(len(cells), np.uintp)
    for arc, cell in enumerate(cells):
        targets[arc], sources[arc] = cell // species, cell % species
    targets[-1] = -1
    return targets, sources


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

    def feedback_among(self, host: int, among: Flags) -> Floats:
        """One host's A over some of its species."""
        ends = np.array(np.divmod(self.arcs.cells, self.arcs.species))
        within, matrix = among[ends].all(axis=0), np.diag(-1 / self.capacity[host, among])
        matrix[tuple(among.cumsum()[ends[:, within]] - 1)] = self.alpha[host, within]
        return matrix
