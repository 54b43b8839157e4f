"""The state that each host approaches from its initial abundances as time goes to infinity.

Algebra gives it wherever a proof allows. The other hosts are integrated until they are next to a
stable fixed point.
"""

from collections.abc import Callable

import numpy as np

from sweep.arrays import Flags
from sweep.compiled.lanes import WIDTH
from sweep.simulation.hosts import HostStatus, Outcome
from sweep.simulation.models.glv.bounds import bounds_meet
from sweep.simulation.models.glv.contraction import Iteration, gauss_seidel
from sweep.simulation.models.glv.elimination import pattern_of
from sweep.simulation.models.glv.polish import polish
from sweep.simulation.models.glv.proofs import (
    batches,
    diagonally_stable,
    interior_point,
    locally_stable,
)
from sweep.simulation.models.glv.trajectory import Effort, advance
from sweep.simulation.models.pairwise import PairwiseHosts
from sweep.simulation.models.protocol import RTOL

# Times in units of 1 / (a host's mean growth rate). From the horizon on, a host is examined.
HORIZON = 4096.0
CHECKPOINTS = HORIZON * 64.0 ** np.arange(7)
# A host that only creeps passes every checkpoint in few steps, and one that cycles uses up any
# number. It is sampled at the horizon, or failing that at the last of these that it has reached.
_BEFORE_HORIZON = (0, 1, 4, 16, 64, 256, 1024)
# Hosts are integrated several at a time. A short first round keeps slow ones from delaying others.
_FEW_STEPS = 1500
_VALUES_AT_ONCE = 2**11  # Species times hosts that are integrated before `give_up` is asked again.


def settle(
    hosts: PairwiseHosts, rtol: float = RTOL, give_up: Callable[[Outcome], bool] | None = None
) -> Outcome:
    """Return each host's (host, species) equilibrium, and its status.

    An unsettled host is given at the horizon, and a diverged one as NaN. `give_up` sees the
    results so far, in which hosts still open are UNFINISHED and NaN, and may end the search.
    """
    iteration = gauss_seidel(hosts)
    state = iteration.state
    status = np.zeros(len(hosts), np.int8)  # All are DONE.
    outcome = Outcome(state, status)
    if np.count_nonzero(iteration.converged & iteration.proven) == len(hosts):
        return outcome
    _settle_by_algebra(hosts, iteration, outcome)

    at_once = WIDTH * max(1, _VALUES_AT_ONCE // (WIDTH * hosts.arcs.species))
    for steps in (_FEW_STEPS, max(10_000, 1_000_000 // hosts.arcs.species)):
        pending = np.flatnonzero(status == HostStatus.UNFINISHED.value)
        for start in range(0, len(pending), at_once):
            if give_up and give_up(outcome):
                return outcome
            batch = pending[start : start + at_once]
            state[batch], status[batch] = _settle_by_integration(hosts[batch], rtol, steps)
    return outcome


def _settle_by_algebra(hosts: PairwiseHosts, iteration: Iteration, outcome: Outcome) -> None:
    """Try further proofs, and mark the hosts that none settles as UNFINISHED and NaN."""
    state, status = outcome
    is_settled = iteration.converged.copy()
    unproven = iteration.converged & ~iteration.proven
    is_settled[unproven] = _has_one_outcome(hosts[unproven])
    rest = np.flatnonzero(~is_settled)
    state[rest] = np.nan
    status[rest] = HostStatus.UNFINISHED
    # A host whose arcs are all benefits reaches its interior point, or else diverges.
    for batch in batches(hosts, rest[(hosts.alpha[rest] >= 0).all(axis=1)]):
        point = interior_point(hosts[batch])
        is_reached = (point >= 0).all(axis=1)
        state[batch[is_reached]] = point[is_reached]
        status[batch] = np.where(is_reached, HostStatus.DONE, HostStatus.DIVERGED)


def _has_one_outcome(hosts: PairwiseHosts) -> Flags:
    """Return whether each host provably ends at its one state that no species can invade."""
    arcs = hosts.arcs.for_kernels
    proven = diagonally_stable(*arcs, hosts.capacity, hosts.alpha, hosts.initial > 0)
    if not proven.all():
        rest = hosts[~proven]
        proven[~proven] = bounds_meet(*arcs, rest.capacity, rest.alpha, rest.initial)
    return proven


def _settle_by_integration(hosts: PairwiseHosts, rtol: float, steps: int) -> Outcome:
    """Integrate, and take the first checkpoint at which a host is next to a stable point."""
    is_last_round = steps > _FEW_STEPS
    early = _BEFORE_HORIZON if is_last_round else ()
    times = np.append(early, CHECKPOINTS) / hosts.growth.mean(axis=1, keepdims=True)
    path, status = advance(hosts, times, rtol, Effort(caution=1.0, patience=30, most_steps=steps))

    # A host is unsettled until it is shown to have settled.
    is_unsettled = status == HostStatus.DONE.value
    if is_last_round:
        is_unsettled |= status == HostStatus.UNFINISHED.value
    status[is_unsettled] = HostStatus.UNSETTLED
    last_reached = np.count_nonzero(path[: len(early) + 1, :, 0] >= 0, axis=0) - 1
    state = np.where(is_unsettled[:, None], path[last_reached, np.arange(len(hosts))], np.nan)

    for reached in path[len(early) :]:
        chosen = np.flatnonzero((status != HostStatus.DONE.value) & (reached[:, 0] >= 0))
        if not chosen.size:
            break
        some = hosts[chosen]
        point = reached[chosen]
        pattern = pattern_of(hosts.arcs)
        settled = polish(
            *hosts.arcs.for_kernels, pattern, some.capacity, some.alpha, some.initial, point
        )
        settled[settled] = locally_stable(some[settled], point[settled])
        state[chosen[settled]] = point[settled]
        status[chosen[settled]] = HostStatus.DONE
    return Outcome(state, status)
