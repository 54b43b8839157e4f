"""Hosts' abundances at finite times, by an explicit method and then, if stiff, an implicit one."""

from dataclasses import dataclass

import numpy as np

from sweep.arrays import Floats
from sweep.simulation.arcs import Arcs
from sweep.simulation.hosts import HostStatus, Outcome
from sweep.simulation.models.glv.elimination import pattern_of
from sweep.simulation.models.glv.rosenbrock import integrate_implicitly
from sweep.simulation.models.glv.taylor import integrate_explicitly
from sweep.simulation.models.pairwise import PairwiseHosts
from sweep.simulation.models.protocol import RTOL


@dataclass(frozen=True)
class Effort:
    """How hard the solver tries. The defaults are for accurate values at finite times."""

    # Errors fade in a host that provably has one stable state. Cycles and saddles can magnify
    # them, so any other host gets this share of the tolerance.
    caution: float = 1e-3
    # A host goes to the implicit method once stiffness has cost as much as this many of its steps.
    patience: int = 300
    # For each method, in place of `step_limit`. A host that needs more is left unfinished.
    most_steps: int | None = None


_ACCURATE = Effort()


def advance(
    hosts: PairwiseHosts, times: Floats, rtol: float = RTOL, effort: Effort = _ACCURATE
) -> Outcome:
    """Return the (time, host, species) states, and each host's status.

    `times` is (host, time), contiguous, and ascending. A host is NaN from when it diverges, or runs
    out of steps and so is UNFINISHED.
    """
    arcs = hosts.arcs
    state = np.full((times.shape[1], *hosts.initial.shape), np.nan)
    status = np.zeros(len(hosts), np.int8)  # All are DONE.
    # The explicit method records here how far it has taken a host that it leaves to the other.
    log_gains = np.empty(hosts.initial.shape)
    time_and_step = np.empty((len(hosts), 2))
    most_steps = effort.most_steps or step_limit(arcs.species)
    stopped_early = integrate_explicitly(
        *arcs.for_kernels,
        hosts.growth,
        hosts.capacity,
        hosts.alpha,
        hosts.initial,
        times,
        rtol,
        effort.caution,
        effort.patience * _implicit_cost(arcs),
        most_steps,
        state,
        status,
        log_gains,
        time_and_step,
    )
    if stopped_early and HostStatus.STIFF.value in status:
        stiff = status == HostStatus.STIFF.value
        stiff_state = np.ascontiguousarray(state[:, stiff])
        status[stiff] = integrate_implicitly(
            *arcs.for_kernels,
            pattern_of(arcs),
            hosts.growth[stiff],
            hosts.capacity[stiff],
            hosts.alpha[stiff],
            hosts.initial[stiff],
            log_gains[stiff],
            time_and_step[stiff],
            times[stiff],
            max(rtol * effort.caution, 1e-12),
            most_steps,
            stiff_state,
        )
        state[:, stiff] = stiff_state
    return Outcome(state, status)


def step_limit(species: int) -> int:
    """Return how many steps each method may take before a host is given up."""
    return max(100_000, 5_000_000 // species)


def _implicit_cost(arcs: Arcs) -> float:
    """Return roughly how many explicit steps take as many operations as one implicit step."""
    species, count = arcs.species, len(arcs.cells)
    dense = species * count / (count + 8 * species)  # The side of the block that elimination fills.
    return (dense**3 / 2 + 6 * (dense**2 + count + 30 * species)) / (10 * count + 60 * species)
