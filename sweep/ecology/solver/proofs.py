"""What linear algebra alone can say of where a host ends up. A is `Hosts.feedback`."""

from collections.abc import Iterator

import numpy as np

from sweep.arrays import Flags, Floats, Indices
from sweep.ecology.solver.hosts import Hosts
from sweep.ecology.solver.lanes import kernel

_MATRIX_CELLS = 2**19  # Dense matrices are built for this many cells at a time.


def batches(hosts: Hosts, chosen: Indices) -> list[Indices]:
    size = max(1, _MATRIX_CELLS // hosts.arcs.species**2)
    return [chosen[start : start + size] for start in range(0, len(chosen), size)]


@kernel
def dissipative(feedback: Floats, among: Flags) -> Flags:
    """Whether each host's A + A' is negative definite over these species, by Cholesky's method.

    If so, the one state that no species can invade attracts every path.
    """
    hosts, species = among.shape
    definite, rest = np.ones(hosts, np.bool_), np.empty((species, species))
    kept = np.empty(species, np.uintp)
    for m in range(hosts):
        size = 0
        for i in range(species):
            kept[size] = i
            size += among[m, i]
        for i in range(size):
            for j in range(i + 1):
                rest[i, j] = -feedback[m, kept[i], kept[j]] - feedback[m, kept[j], kept[i]]
            rest[i, i] *= 1 - 1e-9  # Rounding must not decide.
        for k in range(size - 1, -1, -1):
            if not rest[k, k] > 0:
                definite[m] = False
                break
            for i in range(k):
                factor = rest[k, i] / rest[k, k]
                for j in range(i + 1):
                    rest[i, j] -= factor * rest[k, j]
    return definite


def interior_point(hosts: Hosts) -> Floats:
    """The fixed point with all of a host's species, whatever its signs. NaN if there is no one."""
    present, identity = hosts.initial > 0, np.eye(hosts.arcs.species)
    system = np.where(present[:, :, None] & present[:, None, :], hosts.feedback(), identity)
    singular = np.linalg.slogdet(system).sign == 0
    system[singular] = identity
    point = np.linalg.solve(system, np.where(present, -1.0, 0.0)[..., None])[..., 0]
    return np.where(singular[:, None], np.nan, point)


def count_doomed(hosts: Hosts, chosen: Indices) -> Iterator[int]:
    """A batch at a time, how many of the chosen hosts are sure to diverge or lose a species.

    All can persist, at rest or in a cycle, only around a fixed point at which all are positive.
    """
    for batch in batches(hosts, chosen):
        yield int((interior_point(hosts[batch]) < 0).any(axis=1).sum())
