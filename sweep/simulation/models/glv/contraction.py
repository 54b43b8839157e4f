"""Equilibria without integration, for hosts that provably have just one.

If some positive weights v have |K α| v < v over the species present, the host has one globally
stable equilibrium, and projected Gauss-Seidel iteration converges to it. Where that iteration
converges without such a proof, it has still found a state that no species can invade.
"""

from typing import NamedTuple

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
from sweep.simulation.models.glv.equation import FIRST, NEXT
from sweep.simulation.models.pairwise import PairwiseHosts

PROOF_SWEEPS = 32
# An iteration that stops moving within this many sweeps contracts fast enough to be within 1e-12.
SOLVE_SWEEPS = 1000
UNPROVEN_SWEEPS = 150  # Without a proof it may never stop, so it gets fewer.
STILL = 1e-14  # A relative change that counts as none.

_CAPACITY, _ABUNDANCE, _WEIGHTS = range(3)  # The rows of the scratch array by species.
_PROVEN, _GIVEN_UP = range(2)  # The rows of the scratch array by host.


class Iteration(NamedTuple):
    """Where the iteration left each host."""

    state: Floats  # (host, species)
    converged: Flags
    proven: Flags  # Whether the host was shown to have one globally stable equilibrium.


def gauss_seidel(hosts: PairwiseHosts) -> Iteration:
    """Iterate N_i = max(0, K_i (1 + sum_j α_ij N_j)) over each host's species until none moves."""
    return Iteration(*_iterate(*hosts.arcs.for_kernels, hosts.capacity, hosts.alpha, hosts.initial))


@inlined
def prove_stable(
    targets: Array,
    sources: Array,
    capacity: LaneArray,
    alpha: LaneArray,
    initial: LaneArray,
    weights: LaneArray,
) -> Lanes:
    """Return 1 for each host for which such weights are found, and 0 for the others.

    Each weight that breaks the inequality is raised to 1 above what it needs. A sweep that raises
    none is the proof.
    """
    for i in range(len(weights)):
        weights[i] = where(initial[i] > 0.0, 1.0, 0.0)
    holds = fill(0.0)
    for _ in range(PROOF_SWEEPS):
        holds = fill(1.0)
        arc = FIRST
        for i in range(len(weights)):
            needed = fill(0.0)
            while targets[arc] == i:
                needed += magnitude(alpha[arc]) * weights[sources[arc]]
                arc += NEXT
            needed = needed * capacity[i] * (1 + 1e-9)  # Rounding must not decide.
            # An absent species has no weight, and breaks nothing.
            breaks = where(needed < weights[i], 0.0, weights[i]) > 0.0
            weights[i] = where(breaks, 1.0 + needed, weights[i])
            holds = where(breaks, 0.0, holds)
        if not any_lane(holds < 1.0):
            break
    return holds


@kernel
def _iterate(
    targets: Array, sources: Array, capacities: Floats, alpha: Floats, initial: Floats
) -> tuple[Floats, Flags, Flags]:
    hosts, species = capacities.shape
    state = np.empty((hosts, species))
    converged, proven = np.empty(hosts, np.bool_), np.empty(hosts, np.bool_)
    by_species, by_arc, by_host = scratch(3, species), scratch(1, len(sources))[0], scratch(1, 2)[0]
    lanes, effect, host = as_lanes(by_species), as_lanes(by_arc), as_lanes(by_host)
    capacity, abundance = lanes[_CAPACITY], lanes[_ABUNDANCE]

    for first in range(0, hosts, WIDTH):
        gather(capacities, first, by_species[_CAPACITY])
        gather(initial, first, by_species[_ABUNDANCE])
        gather(alpha, first, by_arc)
        host[_PROVEN] = prove_stable(targets, sources, capacity, effect, abundance, lanes[_WEIGHTS])
        # Each species starts at its capacity, which is 0 if it is absent. Effects become K α.
        arc = FIRST
        for i in range(species):
            abundance[i] = capacity[i] = where(abundance[i] > 0.0, capacity[i], 0.0)
            while targets[arc] == i:
                effect[arc] = effect[arc] * capacity[i]
                arc += NEXT

        moving = fill(1.0)
        host[_GIVEN_UP] = fill(0.0)
        for sweep in range(SOLVE_SWEEPS):
            moved = fill(0.0)
            arc = FIRST
            for i in range(species):
                new = capacity[i]
                while targets[arc] == i:
                    new += effect[arc] * abundance[sources[arc]]
                    arc += NEXT
                # NaN is kept. A host that has stopped stays put, while other lanes go on.
                new = where(moving > 0.0, larger(0.0, new), abundance[i])
                change = magnitude(new - abundance[i])
                moved = where(change > (new + capacity[i]) * STILL, 1.0, moved)
                abundance[i] = new
            moving = moved
            if sweep == UNPROVEN_SWEEPS:
                host[_GIVEN_UP] = where(host[_PROVEN] > 0.0, 0.0, moving)
                moving = where(host[_PROVEN] > 0.0, moving, 0.0)
            if not any_lane(moving > 0.0):
                break

        host[_GIVEN_UP] += moving
        for lane in range(min(WIDTH, hosts - first)):
            row = np.uintp(first + lane)
            proven[row] = by_host[_PROVEN, lane] > 0
            converged[row] = by_host[_GIVEN_UP, lane] == 0
            for i in range(species):
                state[row, i] = by_species[_ABUNDANCE, i, lane]
    return state, converged, proven
