"""Hosts' abundances at finite times."""

import numpy as np

from sweep.arrays import Array, Floats
from sweep.ecology.solver.hosts import RUNAWAY, Fate, Hosts
from sweep.ecology.solver.taylor import advance

RTOL = 1e-6


def follow(
    hosts: Hosts, times: Floats, rtol: float = RTOL, out: Floats | None = None
) -> tuple[Floats, Array]:
    """The (time, host, species) states, NaN after a divergence, and each host's Fate.

    `times` ascends, and is (time,) or (host, time).
    """
    own_times = np.empty((len(hosts), times.shape[-1]))
    own_times[:] = times
    state = np.empty((times.shape[-1], *hosts.growth.shape)) if out is None else out
    fate = np.empty(len(hosts), np.int8)
    stops = advance(*hosts.arcs.ends, *hosts.parameters, own_times, rtol, state, fate)
    for m in np.flatnonzero(fate == Fate.STIFF) if stops else ():
        left = np.isnan(state[:, m, 0])
        state[left, m] = _follow_implicitly(hosts[m : m + 1], own_times[m, left], rtol)
        fate[m] = Fate.DIVERGED if np.isnan(state[-1, m, 0]) else Fate.DONE
    return state, fate


def _follow_implicitly(host: Hosts, times: Floats, rtol: float) -> Floats:
    """One very stiff host's (time, species) states, by LSODA on log abundance."""
    from scipy.integrate import solve_ivp

    present = host.initial[0] > 0
    growth = host.growth[0, present]
    effects = growth[:, None] * host.feedback()[0][np.ix_(present, present)]
    ceiling = np.log(RUNAWAY * max(host.capacity.max(), host.initial.max()))

    def abundance(log: Floats) -> Floats:
        return np.asarray(np.exp(log.clip(max=ceiling + 1)))  # A trial step may overshoot.

    def runaway(_: float, log: Floats) -> float:
        return float(log.max() - ceiling)

    runaway.terminal = True  # type: ignore[attr-defined]
    distinct, position = np.unique(times, return_inverse=True)
    path = solve_ivp(
        lambda _, log: growth + effects @ abundance(log),
        (0, times[-1]),
        np.log(host.initial[0, present]),
        method="LSODA",
        t_eval=distinct,
        events=runaway,
        jac=lambda _, log: effects * abundance(log),
        rtol=1e-13,
        atol=max(rtol * 1e-4, 1e-13),
    )
    if not path.success:
        raise ArithmeticError(f"A host could not be followed to time {times[-1]:g}: {path.message}")
    state = np.full((len(distinct), len(present)), np.nan)
    state[: len(path.t)] = 0
    state[: len(path.t), present] = np.exp(path.y).reshape(len(growth), -1).T
    return state[position]
