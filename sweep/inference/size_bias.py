"""The correlations that come of dividing species by a size that was estimated from themselves.

If e is the error in a host's log size, cov(a - e, b - e) = cov(a, b) + u_a + u_b, where each u
depends on one species alone. So if most pairs are independent, a robust fit of that form finds it.
"""

import numpy as np

from sweep.arrays import Floats

_MOST_ROUNDS, _SETTLED, _OUTLYING = 50, 0.01, 1.5  # The last two are in standard errors.


def is_noticeable(richness: float, hosts: int) -> bool:
    """It is about 1 / richness, and a correlation's standard error 1 / √hosts."""
    return bool(richness < 6 * np.sqrt(hosts))


def exposure(unit: Floats, levels: Floats) -> Floats:
    """By species, how far a change in the log size moves its standardised ranks. Zeros stay put."""
    seen = levels > 0
    logs, count = np.log(np.where(seen, levels, 1)), seen.sum(axis=1)
    logs = seen * (logs - (logs.sum(axis=1) / np.maximum(count, 1))[:, None])
    slope = abs((unit * logs).sum(axis=1)) / np.maximum((logs**2).sum(axis=1), 1e-12)
    return np.asarray(slope * count / np.sqrt(levels.shape[1]))


def size_bias(correlation: Floats, error: Floats, exposures: Floats) -> Floats:
    """Huber's fit of u_a v_b + u_b v_a, with the exposures as v. NaN is no pair."""
    precision, known = np.nan_to_num(1 / error), np.nan_to_num(correlation)
    bias = np.zeros_like(known)
    for _ in range(_MOST_ROUNDS):
        rest = known - bias
        weight = precision**2 / np.maximum(abs(rest) * precision, _OUTLYING)
        # All species move at once, so whole steps would swing.
        step = 0.6 * ((weight * rest) @ exposures) / np.maximum(weight @ exposures**2, 1e-300)
        bias += (change := np.outer(step, exposures)) + change.T
        if (abs(change) * precision).max() < _SETTLED:
            break
    return bias


def doubt(bias: Floats, richness: float) -> Floats:
    """The form is only near for ranks and reads. This much held the error rate in simulations."""
    return np.hypot(0.5 * bias, 0.2 / richness)
