"""Equilibria without integration, for hosts that provably have just one.

If some positive v has |K α| v < v over the species present, the host has one globally stable
equilibrium, and projected Gauss-Seidel converges to it. Where that iteration converges without
such a proof, it has still found a state that no species can invade.
"""

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.compiled.kernels import inlined, kernel
from sweep.compiled.lanes import (
    WIDTH,
    LaneArray,
    Lanes,
    any_lane,
    as_lanes,
    fill,
    gather,
    larger,
    magnitude,
    scratch,
    where,
)
from sweep.simulation.models.glv.hosts import FIRST, NEXT

PROOF_SWEEPS = 32
# An iteration that stops moving within this many sweeps contracts fast enough to be within 1e-12.
SOLVE_SWEEPS = 1000
UNPROVEN_SWEEPS = 150  # Without a proof it may never stop, so it gets fewer.
STILL = 1e-14


@inlined
def prove_stable(
    targets: Array,
    sources: Array,
    capacity: LaneArray,
    alpha: LaneArray,
    initial: LaneArray,
    v: LaneArray,
) -> Lanes:
    """1 where such a vector is found, otherwise 0.

    Each entry that breaks the inequality is raised to 1 above what it needs. A sweep that raises
    none is the proof.
    """
    for i in range(len(v)):
        v[i] = where(initial[i] > 0.0, 1.0, 0.0)
    holds = fill(0.0)
    for _ in range(PROOF_SWEEPS):
        holds, arc = fill(1.0), FIRST
        for i in range(len(v)):
            pull = fill(0.0)
            while targets[arc] == i:
                pull += magnitude(alpha[arc]) * v[sources[arc]]
                arc += NEXT
            pull = pull * capacity[i] * (1 + 1e-9)
            breaks = where(pull < v[i], 0.0, v[i]) > 0.0
            v[i], holds = where(breaks, 1.0 + pull, v[i]), where(breaks, 0.0, holds)
        if not any_lane(holds < 1.0):
            break
    return holds


@kernel
def contract(
    targets: Array,
    sources: Array,
    capacity: Floats,
    alpha: Floats,
    initial: Floats,
    state: Floats,
    converged: Flags,
    proven: Flags,
) -> None:
    """Set both flags for each host, and where the iteration converged, state[host, species]."""
    hosts, species = capacity.shape
    by_species, by_arc, by_host = scratch(3, species), scratch(1, len(sources))[0], scratch(1, 2)[0]
    lanes, effect, host = as_lanes(by_species), as_lanes(by_arc), as_lanes(by_host)
    base, n, v = lanes[0], lanes[1], lanes[2]

    for first in range(0, hosts, WIDTH):
        gather(capacity, first, by_species[0])
        gather(initial, first, by_species[1])
        gather(alpha, first, by_arc)
        host[0] = prove_stable(targets, sources, base, effect, n, v)
        arc = FIRST
        for i in range(species):
            n[i] = base[i] = where(n[i] > 0.0, base[i], 0.0)
            while targets[arc] == i:
                effect[arc] = effect[arc] * base[i]
                arc += NEXT

        moving, host[1] = fill(1.0), fill(0.0)  # The second is 1 for a host that is given up.
        for sweep in range(SOLVE_SWEEPS):
            moved, arc = fill(0.0), FIRST
            for i in range(species):
                target = base[i]
                while targets[arc] == i:
                    target += effect[arc] * n[sources[arc]]
                    arc += NEXT
                # NaN is kept. A host that has stopped stays put, whatever its neighbours need.
                target = where(moving > 0.0, larger(0.0, target), n[i])
                moved = where(magnitude(target - n[i]) > (target + base[i]) * STILL, 1.0, moved)
                n[i] = target
            moving = moved
            if sweep == UNPROVEN_SWEEPS:
                host[1] = moving - moving * host[0]
                moving = moving * host[0]
            if not any_lane(moving > 0.0):
                break

        host[1] += moving
        for lane in range(min(WIDTH, hosts - first)):
            m = np.uintp(first + lane)
            proven[m], converged[m] = by_host[0, lane] > 0, by_host[1, lane] == 0
            for i in range(species):
                state[m, i] = by_species[1, i, lane]
