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
