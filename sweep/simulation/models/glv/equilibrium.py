"""The state that each host approaches from its initial abundances as time goes to infinity."""

from collections.abc import Callable

import numpy as np

from sweep.arrays import Array, Flags, Floats, Indices
from sweep.compiled.lanes import WIDTH
from sweep.simulation.models.glv.contraction import contract
from sweep.simulation.models.glv.hosts import RUNAWAY, Fate, Hosts
from sweep.simulation.models.glv.polish import polish
from sweep.simulation.models.glv.proofs import (
    batches,
    diagonally_stable,
    interior_point,
    locally_stable,
)
from sweep.simulation.models.glv.squeeze import squeeze
from sweep.simulation.models.glv.trajectory import RTOL, Effort, follow

# Times in units of 1 / (a host's mean growth rate). From the horizon on, a host is examined.
HORIZON = 4096.0
CHECKPOINTS = HORIZON * 64.0 ** np.arange(7)
# A host that only creeps passes every checkpoint in few steps, and one that cycles uses up any
# number. It is sampled at the horizon, or failing that at the last of these that it has reached.
_EARLIER = np.array([0, 1, 4, 16, 64, 256, 1024.0])
_FEW_STEPS = 1500  # A first round of so many keeps such hosts from holding up others' lanes.
_VALUES_AT_ONCE = 2**11  # Species times hosts that are integrated before `give_up` is asked again.


def settle(
    hosts: Hosts, rtol: float = RTOL, give_up: Callable[[Floats, Array], bool] | None = None
) -> tuple[Floats, Array]:
    """Each host's (host, species) equilibrium and Fate.

    An unsettled host is given at the horizon, and a diverged one as NaN. `give_up` sees the
    results so far, in which hosts still open are unfinished and NaN, and may end the search.
    """
    state, fate = np.empty_like(hosts.capacity), np.zeros(len(hosts), np.int8)
    converged, proven = np.empty((2, len(hosts)), bool)
    contract(*hosts.arcs.ends, *hosts.parameters[1:], state, converged, proven)
    pending = (~(converged & proven)).nonzero()[0]
    if not pending.size:
        return state, fate
    _prove(hosts, pending, converged[pending], state, fate)

    at_once = WIDTH * max(1, _VALUES_AT_ONCE // (WIDTH * hosts.arcs.species))
    for steps in (_FEW_STEPS, max(10_000, 1_000_000 // hosts.arcs.species)):
        pending = pending[fate[pending] == Fate.UNFINISHED.value]
        for start in range(0, len(pending), at_once):
            if give_up and give_up(state, fate):
                return state, fate
            batch = pending[start : start + at_once]
            state[batch], fate[batch] = _search(hosts[batch], rtol, steps)
    return state, fate


def seem_to_diverge(hosts: Hosts) -> Flags:
    """A guess, for a hundredth of the work: whether the Gauss-Seidel iteration runs away."""
    state = np.empty_like(hosts.capacity)
    contract(*hosts.arcs.ends, *hosts.parameters[1:], state, *np.empty((2, len(hosts)), bool))
    return np.asarray(~(state.max(axis=1) < RUNAWAY * hosts.capacity.max(axis=1)))


def _has_one_outcome(hosts: Hosts) -> Flags:
    """Whether each host provably ends at its one state that no species can invade."""
    ends = hosts.arcs.ends
    proven = diagonally_stable(*ends, hosts.capacity, hosts.alpha, hosts.initial > 0)
    if not proven.all():
        proven[~proven] = squeeze(*ends, *hosts[~proven].parameters[1:])
    return proven


def _prove(hosts: Hosts, chosen: Indices, converged: Flags, state: Floats, fate: Array) -> None:
    """Mark as unfinished those of the chosen hosts whose fate no algebra gives."""
    some, unique = hosts[chosen], converged.copy()
    unique[converged] = _has_one_outcome(some[converged])
    state[chosen[~unique]], fate[chosen[~unique]] = np.nan, Fate.UNFINISHED
    # A host whose arcs are all benefits reaches its interior point, or else diverges.
    for kind in batches(hosts, chosen[~unique & (some.alpha >= 0).all(axis=1)]):
        point = interior_point(hosts[kind])
        finite = (point >= 0).all(axis=1)
        state[kind[finite]] = point[finite]
        fate[kind] = np.where(finite, Fate.DONE, Fate.DIVERGED)


def _search(hosts: Hosts, rtol: float, steps: int) -> tuple[Floats, Array]:
    """Integrate, and take the first checkpoint at which a host is next to a stable point."""
    is_last = steps > _FEW_STEPS
    earlier = _EARLIER if is_last else _EARLIER[:0]
    times = np.append(earlier, CHECKPOINTS) / hosts.growth.mean(axis=1, keepdims=True)
    path, fate = follow(hosts, times, rtol, effort=Effort(1.0, patience=30, most_steps=steps))
    fate[fate == Fate.DONE.value] = Fate.UNSETTLED  # Until it is shown to have settled.
    if is_last:
        fate[fate == Fate.UNFINISHED.value] = Fate.UNSETTLED
    last = np.count_nonzero(path[: len(earlier) + 1, :, 0] >= 0, axis=0) - 1
    state = np.where((fate == Fate.UNSETTLED.value)[:, None], path[last, range(len(last))], np.nan)
    for reached in path[len(earlier) :]:
        if not (chosen := np.flatnonzero((fate != Fate.DONE.value) & (reached[:, 0] >= 0))).size:
            break
        some, point = hosts[chosen], reached[chosen]
        bound = polish(*hosts.arcs.ends, hosts.arcs.pattern, *some.parameters[1:], point)
        bound[bound] = locally_stable(some[bound], point[bound])
        state[chosen[bound]], fate[chosen[bound]] = point[bound], Fate.DONE
    return state, fate
