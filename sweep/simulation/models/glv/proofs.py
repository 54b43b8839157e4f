"""What linear algebra alone can say of where a host ends up. Here dN/dt = r N (1 + A N)."""

import numpy as np

from sweep.arrays import Array, Flags, Floats, Indices
from sweep.compiled.kernels import inlined, kernel
from sweep.simulation.models.glv.equation import NEUTRAL, feedback_among
from sweep.simulation.models.pairwise import PairwiseHosts

_MATRIX_CELLS = 2**19  # Dense matrices are built for this many cells at a time.
_POWER_STEPS = 8  # Of the power iteration that approaches the leading eigenvectors.
_ACTED_ON, _ACTS = 1, 2  # The bits of a species' roles.


@inlined
def _keep_loops(targets: Array, sources: Array, kept: Flags, arcs: Array) -> int:
    """Drop from `kept` the species that only act or are only acted on, until none is left to drop.

    Every feedback loop remains. The arcs among the rest are listed at the start of `arcs`, and
    their number is returned.
    """
    roles = np.empty(len(kept), np.uint8)
    count = len(sources)
    for arc in range(count):
        arcs[arc] = arc
    while True:
        roles[:] = 0
        listed = arcs[:count]
        count = 0
        for arc in listed:
            if kept[targets[arc]] & kept[sources[arc]]:
                roles[targets[arc]] |= _ACTED_ON
                roles[sources[arc]] |= _ACTS
                arcs[count] = arc
                count += 1
        dropped_any = False
        for i in range(len(kept)):
            has_both = roles[i] == _ACTED_ON | _ACTS
            dropped_any |= kept[i] & (not has_both)
            kept[i] = has_both
        if not dropped_any:
            return count


@inlined
def _positive_definite(lower: Floats) -> bool:
    """Test a symmetric matrix by Cholesky's method, which overwrites its lower triangle."""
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
    """Return, by host, whether D A + A' D is negative definite for a diagonal D.

    If so, the one state that no species can invade attracts every path. The D that is tried is the
    best for |K α|: the ratio of its leading left and right eigenvectors. Of the species flagged in
    `among`, only those in or between feedback loops matter, and it is cut down to them in place.
    """
    hosts, species = among.shape
    stable = np.empty(hosts, np.bool_)
    arcs = np.empty(len(sources), np.uintp)
    place = np.empty(species, np.uintp)  # Each species' row in the matrix of those that matter.
    left, right = np.empty(species), np.empty(species)
    next_left, next_right = np.empty(species), np.empty(species)
    for host in range(hosts):
        within = arcs[: _keep_loops(targets, sources, among[host], arcs)]
        size = 0
        for i in range(species):
            left[i], right[i] = 1.0, capacity[host, i]
            place[i] = size
            size += among[host, i]
        for _ in range(_POWER_STEPS):
            for i in range(species):  # Keeping a part of the old vector damps any cycle.
                next_left[i], next_right[i] = left[i] / 2, right[i] / 2
            for arc in within:
                i, j = targets[arc], sources[arc]
                weight = abs(capacity[host, i] * alpha[host, arc])
                next_left[j] += weight * left[i]
                next_right[i] += weight * right[j]
            left, next_left = next_left, left
            right, next_right = next_right, right

        lower = np.zeros((size, size))  # The lower triangle of -(D A + A' D).
        for i in range(species):
            if among[host, i]:  # The margin is so that rounding does not decide.
                lower[place[i], place[i]] = 2 * (1 - 1e-9) * left[i] / right[i]
        for arc in within:
            i, j = targets[arc], sources[arc]
            weighted = left[i] / right[i] * capacity[host, i] * alpha[host, arc]
            lower[max(place[i], place[j]), min(place[i], place[j])] -= weighted
        stable[host] = _positive_definite(lower)
    return stable


def locally_stable(hosts: PairwiseHosts, point: Floats) -> Flags:
    """Return whether the survivors at each host's fixed point come back to it when displaced."""
    in_loops = point > 0  # The next line cuts this down. Only loops can keep species away.
    stable = diagonally_stable(*hosts.arcs.for_kernels, hosts.capacity, hosts.alpha, in_loops)
    for host in np.flatnonzero(~stable).tolist():
        among = in_loops[host]
        growth = hosts.growth[host, among]
        jacobian = (growth * point[host, among])[:, None] * feedback_among(hosts, host, among)
        slack = NEUTRAL * growth.min() + 1e-14 * np.abs(jacobian).max()
        stable[host] = np.linalg.eigvals(jacobian).real.max() < slack
    return stable


def batches(hosts: PairwiseHosts, chosen: Indices) -> list[Indices]:
    """Split the chosen hosts' indices into batches whose dense matrices take little memory."""
    size = max(1, _MATRIX_CELLS // hosts.arcs.species**2)
    return [chosen[start : start + size] for start in range(0, len(chosen), size)]


def interior_point(hosts: PairwiseHosts) -> Floats:
    """Return each host's fixed point with all of its species, or NaN if it has no single one.

    Its abundances may be negative.
    """
    present = hosts.initial > 0
    identity = np.eye(hosts.arcs.species)
    feedback = hosts.arcs.matrix(hosts.alpha)  # This becomes A.
    feedback[:, identity == 1] = -1 / hosts.capacity
    system = np.where(present[:, :, None] & present[:, None, :], feedback, identity)
    singular = np.linalg.slogdet(system).sign == 0
    system[singular] = identity
    point = np.linalg.solve(system, np.where(present, -1.0, 0.0)[..., None])[..., 0]
    return np.where(singular[:, None], np.nan, point)
