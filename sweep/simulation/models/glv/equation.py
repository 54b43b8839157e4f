"""The gLV equation, in the forms that several parts of the solver need."""

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.compiled.kernels import inlined
from sweep.compiled.lanes import LaneArray
from sweep.simulation.models.pairwise import PairwiseHosts

# A host has diverged once its total is this many times its largest capacity or initial abundance.
RUNAWAY = 1e12
NEUTRAL = 1e-10  # Relative growth that counts as none.

# Kernels walk the arcs with `while targets[arc] == i`, from FIRST and in steps of NEXT. A counted
# loop would be unrolled, which costs more than it saves for two or three arcs. The indices are
# unsigned, so that they need no check for a minus sign.
FIRST, NEXT = np.uintp(0), np.uintp(1)


@inlined
def relative_growth(
    targets: Array,
    sources: Array,
    self_limitation: LaneArray,
    alpha: LaneArray,
    abundance: LaneArray,
    out: LaneArray,
) -> None:
    """Set `out` to 1 - N / K + α N, the growth per head over r. `self_limitation` is 1 / K."""
    arc = FIRST
    for i in range(len(abundance)):
        total = 1.0 - self_limitation[i] * abundance[i]
        while targets[arc] == i:
            total += alpha[arc] * abundance[sources[arc]]
            arc += NEXT
        out[i] = total


def feedback_among(hosts: PairwiseHosts, host: int, among: Flags) -> Floats:
    """Return one host's matrix A in dN/dt = r N (1 + A N), over only the flagged species."""
    targets, sources = hosts.arcs.targets, hosts.arcs.sources
    is_within = among[targets] & among[sources]
    place = among.cumsum() - 1
    matrix = np.diag(-1 / hosts.capacity[host, among])
    matrix[place[targets[is_within]], place[sources[is_within]]] = hosts.alpha[host, is_within]
    return matrix
