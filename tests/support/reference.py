"""Slow, plain versions of what the package does fast."""

import numpy as np
from scipy.integrate import solve_ivp


def taylor(growth, capacity, alpha, initial, end, tolerance=1e-10, order=12):
    """One host at time `end`, by the compiled solver's method with none of its tricks.

    Writing dN/dt = N g with g = r + M N, the series of N and g follow from one another:
    g[k] = M N[k], and (k + 1) N[k + 1] = sum over j of g[j] N[k - j].
    """
    effects = growth[:, None] * (alpha - np.diag(1 / capacity))
    state, time = initial, 0.0
    while time < end:
        n, g = [state], []
        for k in range(order):
            g.append(effects @ n[k] + (growth if k == 0 else 0))
            n.append(sum(g[j] * n[k - j] for j in range(k + 1)) / (k + 1))
        last = np.max(np.abs(n[-1]) / np.where(state > 0, state, 1))
        step = min((tolerance / max(last, 1e-300)) ** (1 / order), end - time)
        state, time = sum(term * step**k for k, term in enumerate(n)), time + step
    return state


def scipy_path(growth, capacity, alpha, initial, times, method="DOP853"):
    """One host's (time, species) path at tight tolerance."""
    solution = solve_ivp(
        lambda _, n: growth * n * (1 - n / capacity + alpha @ n),
        (0, times[-1]),
        initial,
        method=method,
        t_eval=times,
        rtol=1e-12,
        atol=1e-100,
    )
    assert solution.success
    return solution.y.T


def random_hosts(seed, species, hosts=5, density=0.25, strength=0.3, growth=(0.05, 0.1)):
    """growth, capacity, alpha and initial, as `sweep.integrate` takes them."""
    rng = np.random.default_rng(seed)
    arcs = (rng.random((species, species)) < density) & ~np.eye(species, dtype=bool)
    alpha = arcs * rng.uniform(-strength, strength, (hosts, species, species))
    shape = (hosts, species)
    return rng.uniform(*growth, shape), rng.uniform(0.001, 1, shape), alpha, rng.random(shape)


def error(states, exact):
    """The worst error, as a share of the host's largest abundance at that time."""
    return np.max(np.abs(states - exact).max(axis=-1) / exact.max(axis=-1))


def plain_sparcc(logs, exclusions):
    """Friedman and Alm's correlations from (species, host) logs, solving anew each time."""
    ratios = np.var(logs[:, None] - logs[None], axis=-1)
    kept = 1 - np.eye(len(logs))
    for _ in range(exclusions + 1):
        own = np.linalg.solve(kept + np.diag(kept.sum(axis=1)), (kept * ratios).sum(axis=1))
        correlation = (own[:, None] + own - ratios) / (2 * np.sqrt(np.outer(own, own)))
        i, j = divmod(np.abs(correlation * kept).argmax(), len(logs))
        if abs(correlation[i, j]) > 0.1:
            kept[i, j] = kept[j, i] = 0
    return correlation.clip(-1, 1)


def scipy_equilibrium(growth, capacity, alpha, initial, end=1e8):
    """Where one host is very late, by LSODA on log abundance, so that no invader is lost."""
    there = initial > 0
    effects = (growth[:, None] * (alpha - np.diag(1 / capacity)))[np.ix_(there, there)]
    solution = solve_ivp(
        lambda _, log: growth[there] + effects @ np.exp(log.clip(max=50)),
        (0, end),
        np.log(initial[there]),
        method="LSODA",
        jac=lambda _, log: effects * np.exp(log.clip(max=50)),
        rtol=1e-10,
        atol=1e-9,
    )
    assert solution.success
    state = np.zeros(len(initial))
    state[there] = np.exp(solution.y[:, -1])
    return state
