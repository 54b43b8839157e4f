"""The state that each host approaches from its initial abundances as time goes to infinity."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.ecology.solver.contraction import contract
from sweep.ecology.solver.hosts import Fate, Hosts
from sweep.ecology.solver.proofs import batches, dissipative, interior_point
from sweep.ecology.solver.trajectory import RTOL, follow

# Times at which a host is examined, in units of 1 / (its mean growth rate).
HORIZON = 4096.0
CHECKPOINTS = (64.0, 256.0, 1024.0, *(HORIZON * 8.0**k for k in range(12)))
# Past the horizon only creeping hosts go on: those whose log abundances, at their present speed,
# would have moved less than this since the start. A cycle soon exceeds any such bound.
CREEPING = 256.0
NEAR = 1e-4  # How close, relatively, the path must come to a stable state.
NEUTRAL = 1e-10  # Relative growth that counts as none.


def settle(
    hosts: Hosts, rtol: float = RTOL, give_up: Callable[[Floats, Array], bool] | None = None
) -> tuple[Floats, Array]:
    """Each host's (host, species) equilibrium and Fate.

    An unsettled host is given at the horizon, and a diverged one as NaN. `give_up` sees the
    results so far, in which hosts still open are unsettled and NaN, and may end the search.
    """
    state, fate = np.empty_like(hosts.capacity), np.zeros(len(hosts), np.int8)
    converged, proven = np.empty((2, len(hosts)), bool)
    contract(*hosts.arcs.ends, *hosts.parameters[1:], state, converged, proven)
    pending = (~(converged & proven)).nonzero()[0]
    if not pending.size:
        return state, fate
    guess = np.where(converged[:, None], state, np.nan)
    state[pending], fate[pending] = np.nan, Fate.UNSETTLED
    if give_up and give_up(state, fate):
        return state, fate
    for batch in batches(hosts, pending):
        some = hosts[batch]
        unique: Any = np.isfinite(guess[batch]).all(axis=1)
        unique &= dissipative(some.feedback(), (some.initial > 0) & unique[:, None])
        state[batch[unique]], fate[batch[unique]] = guess[batch[unique]], Fate.DONE
        # A host whose arcs are all benefits reaches its interior point, or else diverges.
        if (kind := batch[~unique & (some.alpha >= 0).all(axis=1)]).size:
            point = interior_point(hosts[kind])
            finite = (point >= 0).all(axis=1)
            state[kind[finite]] = point[finite]
            fate[kind] = np.where(finite, Fate.DONE, Fate.DIVERGED)
    pending = pending[fate[pending] == Fate.UNSETTLED]

    for checkpoint in CHECKPOINTS:
        if not pending.size or (give_up and give_up(state, fate)):
            break
        still_open = []
        for batch in batches(hosts, pending):
            some = hosts[batch]
            times = checkpoint / some.growth.mean(axis=1, keepdims=True)
            (reached,), fates = follow(some, times, rtol)
            polished, settled, speed = _polish(some, reached)
            diverged = fates == Fate.DIVERGED
            if checkpoint == HORIZON:
                state[batch] = reached
            state[batch[settled]], fate[batch[settled]] = polished[settled], Fate.DONE
            state[batch[diverged]], fate[batch[diverged]] = np.nan, Fate.DIVERGED
            patient = (checkpoint < HORIZON) | (speed * times[:, 0] < CREEPING)
            still_open.append(batch[patient & ~settled & ~diverged])
        pending = np.concatenate(still_open)
    return state, fate


def _polish(hosts: Hosts, reached: Floats) -> tuple[Floats, Flags, Floats]:
    """The fixed point beside each state, whether the host is bound for it, and the host's speed."""
    feedback, present = hosts.feedback(), hosts.initial > 0
    balance = _balance(feedback, reached)
    negligible = reached * np.abs(feedback).max(axis=1) < NEAR
    alive = present & ~(negligible & (balance < 0))
    speed = np.abs(hosts.growth * balance * alive).max(axis=1)

    close = np.flatnonzero(np.abs(balance * alive).max(axis=1) < 100 * NEAR)
    feedback, alive, start = feedback[close], alive[close], (reached * alive)[close]
    # The Jacobian for relative changes in the survivors, but for their growth rates.
    response = feedback * start[:, None, :] * alive[:, :, None]
    # A trace of damping keeps a host that rests on a line of equilibria where it is.
    damping = np.where(alive, 1e-7, 1.0)[:, :, None] * np.eye(alive.shape[1])
    inverse = np.linalg.inv(response - damping)
    point = start.copy()
    for _ in range(6):
        point -= start * (inverse @ (_balance(feedback, point) * alive)[..., None])[..., 0]

    balance = _balance(feedback, point)
    rounding = 1e-13 * _balance(np.abs(feedback), np.abs(point))
    bound: Any = np.where(
        alive,
        (np.abs(balance) < rounding) & (np.abs(point - start) < NEAR * start),
        ~present[close] | (balance < NEUTRAL),  # No lost species could invade.
    ).all(axis=1)
    doubtful = bound & ~dissipative(feedback, alive & bound[:, None])  # Far cheaper than this:
    growth = hosts.growth[close[doubtful]]
    jacobian = (growth * point[doubtful])[:, :, None] * feedback[doubtful]
    slack = NEUTRAL * growth.min(axis=1) + 1e-14 * np.abs(jacobian).max(axis=(1, 2))
    bound[doubtful] = np.linalg.eigvals(jacobian).real.max(axis=1) < slack

    polished, settled = np.empty_like(reached), np.zeros(len(hosts), bool)
    polished[close], settled[close] = point, bound
    return polished, settled, speed


def _balance(feedback: Floats, state: Floats) -> Floats:
    """1 + A N: each species' growth per head, over its growth rate."""
    return 1 + (feedback @ state[..., None])[..., 0]
