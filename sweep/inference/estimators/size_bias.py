"""The correlations that come of dividing species by a size that was estimated from themselves.

If e is the error in a host's log size, cov(a - e, b - e) = cov(a, b) + u_a + u_b, where each u
depends on one species alone. A robust fit of that form finds it. Real correlations can have that
form too, so the fit is held to what a size from so many species can do.
"""

import numpy as np

from sweep.arrays import Floats

_MOST_ROUNDS, _SETTLED, _OUTLYING = 50, 0.01, 1.5  # The last two are in standard errors.
_LARGEST = 3  # The most that the bias can be, times the species in a host.


def without_size_bias(
    correlation: Floats,
    variance: Floats,
    unit: Floats,
    levels: Floats,
    gradients: Floats,
    left: Floats | float = 1,
) -> tuple[Floats, Floats]:
    """Give the correlations without that bias, and the variance that its own error adds to them.

    `unit` has the species' standardised scores, and `left` their lengths once the (host, gradient)
    `gradients` are taken out.
    """
    exposures = _exposure(unit, levels)
    hosts = levels.shape[1]
    richness = max(np.count_nonzero(levels) / hosts, 1)
    # Species that vary much less than the rest are moved together by the size's error itself.
    # That is judged before gradients are out, as one can take much of a close pair with it.
    steadiness = np.outer(exposures, exposures) * _scatter(levels, gradients)
    doubt = (np.maximum(steadiness - 2, 0) / richness) ** 2
    if richness >= 6 * np.sqrt(hosts):  # About 1 / richness is then lost in noise of 1 / √hosts.
        return correlation, doubt
    largest = min(_LARGEST / richness, 0.9)
    bias = _fit(correlation, np.sqrt(variance), exposures / left).clip(-largest, largest)
    # The form is only near for ranks and reads. This much held the error rate in simulations.
    return less(correlation, bias), doubt + (0.5 * bias) ** 2 + (0.2 / richness) ** 2


def _scatter(levels: Floats, gradients: Floats) -> float:
    """Give the variance of a host's log size, times the number of species that it is from."""
    logs = _log_deviations(levels)
    # An error that follows the gradients is taken out with them.
    deviations = (logs - logs @ gradients @ gradients.T)[levels > 0]
    if not deviations.size:
        return 0.0
    return float(np.pi / 2 * (1.48 * np.median(abs(deviations))) ** 2)  # That of a median.


def _log_deviations(levels: Floats) -> Floats:
    """Give each species' log levels less their mean, and 0 where it is not seen."""
    seen = levels > 0
    logs = np.log(np.where(seen, levels, 1))
    return np.asarray(seen * (logs - (logs.sum(axis=1) / np.maximum(seen.sum(axis=1), 1))[:, None]))


def less(correlation: Floats, bias: Floats | float) -> Floats:
    """Subtract on Fisher's scale, tanh(atanh r - atanh b), on which a correlation stays one."""
    return np.asarray((correlation - bias) / (1 - correlation * bias))


def _exposure(unit: Floats, levels: Floats) -> Floats:
    """By species, how far a change in the log size moves its standardised ranks. Zeros stay put."""
    logs, count = _log_deviations(levels), (levels > 0).sum(axis=1)
    slope = abs((unit * logs).sum(axis=1)) / np.maximum((logs**2).sum(axis=1), 1e-12)
    return np.asarray(slope * count / np.sqrt(levels.shape[1]))


def _fit(correlation: Floats, error: Floats, exposures: Floats) -> Floats:
    """Huber's fit of u_a v_b + u_b v_a, with the exposures as v. NaN is no pair."""
    precision = np.where(np.isnan(correlation), 0, 1 / error)
    known = np.nan_to_num(correlation)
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
