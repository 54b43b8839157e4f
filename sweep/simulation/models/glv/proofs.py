"""What linear algebra alone can say of where a host ends up. A is `Hosts.feedback`."""

from collections.abc import Iterator

import numpy as np

from sweep.arrays import Array, Flags, Floats, Indices
from sweep.compiled.kernels import inlined, kernel
from sweep.simulation.models.glv.hosts import Hosts
from sweep.simulation.models.glv.polish import NEUTRAL

_MATRIX_CELLS = 2**19  # Dense matrices are built for this many cells at a time.
_POWER_STEPS = 8


@inlined
def _peel(targets: Array, sources: Array, core: Flags, arcs: Array) -> int:
    """Drop species that only act or are only acted on, until none is left to drop.

    Every feedback loop remains. The arcs within the rest are listed, and their number returned.
    """
    count, roles = len(sources), np.empty(len(core), np.uint8)
    for arc in range(count):
        arcs[arc] = arc
    while True:
        kept, dropped = 0, False
        roles[:] = 0
        for arc in arcs[:count]:
            if core[targets[arc]] & core[sources[arc]]:
                roles[targets[arc]] |= 1
                roles[sources[arc]] |= 2
                arcs[kept] = arc
                kept += 1
        for i in range(len(core)):
            dropped |= core[i] & (roles[i] != 3)
            core[i] = roles[i] == 3
        count = kept
        if not dropped:
            return count


@inlined
def _positive_definite(lower: Floats) -> bool:
    """By Cholesky's method, which spoils the matrix."""
    for k in range(len(lower) - 1, -1, -1):
        if not lower[k, k] > 0:
            return False
        for i in range(k):
            factor = lower[k, i] / lower[k, k]
            if factor != 0:
                for j in range(i + 1):
                    lower[i, j] -= factor * lower[k, j]
    return True


@kernel
def diagonally_stable(
    targets: Array, sources: Array, capacity: Floats, alpha: Floats, among: Flags
) -> Flags:
    """Whether D A + A' D is negative definite over these species' loops, for a diagonal D.

    If so, the one state that no species can invade attracts every path. The D that is tried is the
    best for |K α|: the ratio of its leading left and right eigenvectors. `among` is cut down to
    the species that were examined.
    """
    hosts, species = among.shape
    stable, arcs = np.empty(hosts, np.bool_), np.empty(len(sources), np.uintp)
    vectors, place = np.empty((4, species)), np.empty(species, np.uintp)
    left, right, next_left, next_right = vectors[0], vectors[1], vectors[2], vectors[3]
    for m in range(hosts):
        within, size = arcs[: _peel(targets, sources, among[m], arcs)], 0
        for i in range(species):
            left[i], right[i], place[i] = 1.0, capacity[m, i], size
            size += among[m, i]
        for _ in range(_POWER_STEPS):
            for i in range(species):  # Keeping a part of the old vector damps any cycle.
                next_left[i], next_right[i] = left[i] / 2, right[i] / 2
            for arc in within:
                i, j = targets[arc], sources[arc]
                next_left[j] += abs(capacity[m, i] * alpha[m, arc]) * left[i]
                next_right[i] += abs(capacity[m, i] * alpha[m, arc]) * right[j]
            left, next_left, right, next_right = next_left, left, next_right, right
        lower = np.zeros((size, size))
        for i in range(species):
            if among[m, i]:  # Rounding must not decide.
                lower[place[i], place[i]] = 2 * (1 - 1e-9) * left[i] / right[i]
        for arc in within:
            i, j = targets[arc], sources[arc]
            weighted = left[i] / right[i] * capacity[m, i] * alpha[m, arc]
            lower[max(place[i], place[j]), min(place[i], place[j])] -= weighted
        stable[m] = _positive_definite(lower)
    return stable


def locally_stable(hosts: Hosts, point: Floats) -> Flags:
    """Whether each fixed point's survivors return to it. Only feedback loops can keep them away."""
    core = point > 0
    stable = diagonally_stable(*hosts.arcs.ends, hosts.capacity, hosts.alpha, core)
    for m in np.flatnonzero(~stable).tolist():
        growth = hosts.growth[m, core[m]]
        jacobian = (growth * point[m, core[m]])[:, None] * hosts.feedback_among(m, core[m])
        slack = NEUTRAL * growth.min() + 1e-14 * np.abs(jacobian).max()
        stable[m] = np.linalg.eigvals(jacobian).real.max() < slack
    return stable


def batches(hosts: Hosts, chosen: Indices) -> list[Indices]:
    size = max(1, _MATRIX_CELLS // hosts.arcs.species**2)
    return [chosen[start : start + size] for start in range(0, len(chosen), size)]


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
