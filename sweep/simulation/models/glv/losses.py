"""What gLV hosts lose when one species is taken out, found faster than by settling them afresh.

Only the species downstream of the removed one can move. In a host that provably has one
equilibrium, Gauss-Seidel iteration over just those finds it. Other hosts go to the general solver.
"""

from dataclasses import replace

import numpy as np

from sweep.arrays import Array, Flags, Floats, Indices
from sweep.compiled.kernels import kernel
from sweep.simulation.hosts import Outcome
from sweep.simulation.models.glv.contraction import SOLVE_SWEEPS
from sweep.simulation.models.glv.equilibrium import settle
from sweep.simulation.models.glv.proofs import diagonally_stable
from sweep.simulation.models.pairwise import PairwiseHosts
from sweep.simulation.paths import PATH_KINDS, UNREACHED, Outgoing, outgoing, path_kind, trace
from sweep.simulation.removals import Losses, settle_removals

_STILL = 1e-10  # A relative change that counts as none. Only who survives matters here.


def count_losses(hosts: PairwiseHosts, least_alive: float, rtol: float) -> Losses:
    """Take each species in turn out of hosts that start at equilibrium, and count the losses."""
    arcs = hosts.arcs
    # Survivors that are diagonally stable stay so without any one of them.
    has_one_outcome = diagonally_stable(
        *arcs.for_kernels, hosts.capacity, hosts.alpha, hosts.initial > 0
    )
    lost = np.zeros((arcs.species, PATH_KINDS))
    remaining = _remove_by_iteration(
        outgoing(arcs),
        arcs.targets.searchsorted(np.arange(arcs.species + 1)),
        arcs.for_kernels[1],
        hosts.capacity,
        hosts.alpha,
        hosts.initial,
        has_one_outcome,
        least_alive,
        lost,
    )

    def settle_downstream(copies: PairwiseHosts, reached: Flags) -> Outcome:
        # A species that is not reached loses its arcs and gets its abundance as its capacity, so
        # that it stays where it is.
        capacity = np.where(~reached & (copies.initial > 0), copies.initial, copies.capacity)
        alpha = copies.alpha * reached.take(arcs.targets, axis=1)
        return settle(replace(copies, capacity=capacity, alpha=alpha), rtol)

    others = settle_removals(
        hosts, remaining, arcs, hosts.capacity, hosts.alpha, settle_downstream, least_alive
    )
    return Losses(lost + others.lost, others.diverged)


@kernel
def _remove_by_iteration(
    graph: Outgoing,
    first_arc: Indices,
    sources: Array,
    capacity: Floats,
    alpha: Floats,
    equilibrium: Floats,
    has_one_outcome: Flags,
    least_alive: float,
    lost: Floats,
) -> Flags:
    """Add to lost[removed species, kind of path], and return the (host, species) removals left.

    The arcs that act on species i run from first_arc[i] up to first_arc[i + 1].
    """
    hosts, species = equilibrium.shape
    queue = np.empty(species, np.intp)
    steps = np.full(species, UNREACHED)
    effect = np.empty(species)
    remaining = np.zeros((hosts, species), np.bool_)
    for host in range(hosts):
        state = equilibrium[host].copy()
        for removed in range(species):
            if not state[removed]:
                continue
            queue[0] = removed
            length = trace(graph, capacity[host], alpha[host], state, queue, steps, effect)
            state[removed] = 0.0
            moving = length > 1
            sweeps_left = SOLVE_SWEEPS if has_one_outcome[host] else 0
            while moving and sweeps_left:
                moving = False
                sweeps_left -= 1
                for i in queue[1:length]:
                    total = 1.0
                    for arc in range(first_arc[i], first_arc[i + 1]):
                        total += alpha[host, arc] * state[sources[arc]]
                    new = max(0.0, total) * capacity[host, i]
                    moving |= not abs(new - state[i]) < (new + capacity[host, i]) * _STILL
                    state[i] = new
            remaining[host, removed] = moving
            for i in queue[:length]:
                if i != removed and not moving and state[i] < least_alive:
                    lost[removed, path_kind(steps[i], effect[i])] += 1
                state[i] = equilibrium[host, i]  # Ready for the next removal.
                steps[i] = UNREACHED
    return remaining
