"""The false correlation that comes from dividing all species by the same estimate of a host's size.

A host's size is estimated from its species (see `levels`), and its error moves all of their levels
together. If a and b are two species' log abundances, and e is the error in the log size, then
cov(a - e, b - e) = cov(a, b) + u_a + u_b, where each u depends on one species alone. A robust fit
of that form finds the bias. Real correlations can have that form too, so the fit is held to what a
size from so many species can do.

Matrices are (species, partner), and scores and levels are (species, host).
"""

import numpy as np

from sweep.arrays import Flags, Floats

_LARGEST_BIAS = 3  # The bias is at most this over the mean number of species in a host.
_MOST_ROUNDS = 50
_SETTLED = 0.01  # The fit ends once no pair's bias changes by so many standard errors.
_OUTLYING = 1.5  # A pair counts for less if it is over so many standard errors from the fit.


def without_size_bias(
    correlation: Floats,
    variance: Floats,
    scores: Floats,
    levels: Floats,
    gradients: Floats,
    residual_length: Floats | float = 1,
) -> tuple[Floats, Floats]:
    """Return the correlations without the bias, and the variance that doubt about it adds to them.

    `variance` is that of each correlation by chance, and `scores` are the standardised ranks of the
    `levels`. `residual_length` is the length of each species' scores once the (host, gradient)
    `gradients` are taken out.
    """
    hosts = levels.shape[1]
    is_seen = levels > 0
    logs = _centred_logs(levels, is_seen)
    # This is how far a change in the log size moves each species' scores. It is their slope on the
    # log levels, weighted by the hosts that have the species, because a zero stays a zero.
    slope = abs((scores * logs).sum(axis=1)) / np.maximum((logs**2).sum(axis=1), 1e-12)
    sensitivity = slope * is_seen.sum(axis=1) / np.sqrt(hosts)
    richness = max(np.count_nonzero(levels) / hosts, 1)
    # Species that vary much less than the rest are moved together by the size's error itself.
    # That is judged before gradients are out, as one can take much of a close pair with it.
    shared_error = np.outer(sensitivity, sensitivity) * _size_variance(logs, is_seen, gradients)
    extra_variance = (np.maximum(shared_error - 2, 0) / richness) ** 2
    if richness >= 6 * np.sqrt(hosts):
        # A bias of about 1 / richness is lost in noise of 1 / √hosts.
        return correlation, extra_variance
    largest = min(_LARGEST_BIAS / richness, 0.9)
    bias = _fit_bias(correlation, variance, sensitivity / residual_length).clip(-largest, largest)
    # For ranks and reads the fitted form is only approximate. In simulations, this much more
    # variance kept the rate of false edges at its level.
    extra_variance = extra_variance + (0.5 * bias) ** 2 + (0.2 / richness) ** 2
    return subtract_bias(correlation, bias), extra_variance


def subtract_bias(correlation: Floats, bias: Floats | float) -> Floats:
    """Subtract a bias b from a correlation r on Fisher's scale, which keeps it between -1 and 1.

    The result is tanh(atanh r - atanh b).
    """
    return (correlation - bias) / (1 - correlation * bias)


def _size_variance(logs: Floats, is_seen: Flags, gradients: Floats) -> float:
    """Return the variance of the error in a host's log size, times the number of its species."""
    # An error that follows the gradients is taken out with them.
    deviations = (logs - logs @ gradients @ gradients.T)[is_seen]
    if not deviations.size:
        return 0.0
    robust_sd = 1.48 * np.median(abs(deviations))
    return float(np.pi / 2 * robust_sd**2)  # A median has π / 2 times the variance of a mean.


def _centred_logs(levels: Floats, is_seen: Flags) -> Floats:
    """Return each species' log levels less their mean, with 0 where the species is not seen."""
    logs = np.log(np.where(is_seen, levels, 1))
    means = logs.sum(axis=1) / np.maximum(is_seen.sum(axis=1), 1)
    return np.asarray(is_seen * (logs - means[:, None]))


def _fit_bias(correlation: Floats, variance: Floats, sensitivity: Floats) -> Floats:
    """Fit u_a v_b + u_b v_a to the correlations, where v is the sensitivity, and return that fit.

    Huber's weights keep truly associated pairs from pulling on it. Pairs with NaN are ignored.
    """
    inverse_error = np.where(np.isnan(correlation), 0, 1 / np.sqrt(variance))
    observed = np.nan_to_num(correlation)
    bias = np.zeros_like(observed)
    for _ in range(_MOST_ROUNDS):
        residual = observed - bias
        weight = inverse_error**2 / np.maximum(abs(residual) * inverse_error, _OUTLYING)
        # Each u is moved only part of the way to its best value, because all of them move at once
        # and whole steps would overshoot.
        pull = 0.6 * ((weight * residual) @ sensitivity)
        change = np.outer(pull / np.maximum(weight @ sensitivity**2, 1e-300), sensitivity)
        bias += change + change.T
        if (abs(change) * inverse_error).max() < _SETTLED:
            break
    return bias
