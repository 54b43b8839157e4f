"""Each species' equilibrium equation, fitted by least squares, and the hosts' hidden totals.

These fits propose partners and measure their effects. Their t statistics are no valid tests.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.inference.estimators.compositions import sizes
from sweep.inference.estimators.stepwise import Partners
from sweep.inference.spread import each

FEWEST_HOSTS = 6  # A species in fewer hosts gets no equation.
_RESOLUTION = 1e-6  # Of float32 abundances, with a margin. A smaller residual is no evidence.
_REWEIGHTINGS = 2
_FIRST_DOUBT = 0.01  # The relative error of the hosts' totals, until a fit has measured it.


@dataclass(frozen=True)
class Equation:
    """One species' regression on its partners, over the hosts that have it."""

    chosen: Indices
    slopes: Floats  # By partner: in the model, or if added to it. NaN if it could not be added.
    intercept: float
    residual: Floats  # By host.
    variance: Floats  # By host.
    # From 0 to 1: how much of the residual is more than rounding and the totals' error could be.
    credibility: float


@dataclass(frozen=True)
class Community:
    """The equations of all species that have one, and the abundances that they were fitted to."""

    equations: dict[int, Equation]
    units: Floats  # By host: the abundance that one unit of the table stands for.
    abundances: Floats


def fit_community(profiles: Floats, scale: str, rounds: int) -> Community:
    """Shares and counts hide each host's total, so fit and refine the totals by turns."""
    if scale == "absolute":
        return _fit_all(profiles, np.ones(profiles.shape[1]), scale, doubt=0.0)
    community = _fit_all(profiles, 1 / sizes(profiles), scale, _FIRST_DOUBT)
    for _ in range(rounds):
        corrections = _corrections(community)
        units = community.units * corrections
        community = _fit_all(profiles, units, scale, doubt=float(corrections.std()))
    return community


def _fit_all(profiles: Floats, units: Floats, scale: str, doubt: float) -> Community:
    abundances = profiles * units
    common = np.flatnonzero(np.count_nonzero(profiles, axis=1) >= FEWEST_HOSTS).tolist()
    one_read = units if scale == "counts" else None
    fit = partial(_fit, Partners(abundances), one_read, doubt)
    equations = dict(zip(common, each(fit, common, "Regressions"), strict=True))
    return Community(equations, units, abundances)


def _fit(partners: Partners, one_read: Floats | None, doubt: float, species: int) -> Equation:
    """Choose partners and weigh hosts by turns. `doubt` is the relative error of the totals."""
    present = partners.profiles[species] > 0
    abundance = partners.profiles[species, present]
    hosts = len(abundance)
    chosen, residual = np.empty(0, np.intp), abundance
    variance = np.ones(hosts)
    if one_read is not None:
        variance = one_read[present] / one_read[present].mean()
    # All species share the totals' error, so any would explain it. This floor keeps that to t = 3.
    totals_error = (doubt * abundance.mean() / 3) ** 2 * hosts
    rounding = _RESOLUTION**2 * np.mean(abundance**2)

    for _ in range(1 + _REWEIGHTINGS):
        earlier_chosen, earlier_variance = chosen, variance
        chosen, statistics = partners.regress(
            species, 1 / variance, totals_error + rounding, chosen, residual
        )
        slopes = statistics[0]
        others = partners.profiles[chosen][:, present]
        effects = slopes[chosen, None] * others
        intercept = np.average(abundance - effects.sum(axis=0), weights=1 / variance)
        expected = intercept + effects.sum(axis=0)
        residual = abundance - expected

        squared_effects = (effects**2).sum(axis=0)
        shapes = [np.ones(hosts), expected**2 + squared_effects, squared_effects]
        if one_read is not None:
            shapes.append(one_read[present] * (abs(expected) + slopes[chosen] ** 2 @ others))
        variance = _likeliest(np.array(shapes), residual)
        rounding = _RESOLUTION**2 * np.mean(abundance**2 + squared_effects)

        is_exact = abs(residual).max() ** 2 < rounding
        is_settled = (abs(variance - earlier_variance) <= 0.05 * earlier_variance).all()
        has_seen_all = not partners.are_many or set(chosen) == set(earlier_chosen)
        if has_seen_all and (is_exact or is_settled):
            break

    scatter = np.sum(residual**2 / variance) / (hosts - len(chosen) - 1)
    return Equation(
        chosen=chosen,
        slopes=slopes,
        intercept=float(intercept),
        residual=residual,
        variance=variance * (scatter + rounding),
        credibility=min(1.0, float(np.sqrt(scatter / (totals_error + rounding)))),
    )


def _likeliest(shapes: Floats, residual: Floats) -> Floats:
    """How the error's variance differs between hosts: like one of these, or an even mix of two.

    They are a constant; noise in proportion to each abundance; arcs that differ between hosts; and
    the sampling of reads.
    """
    shapes = shapes[shapes.any(axis=1)]
    shapes = shapes / shapes.mean(axis=1, keepdims=True)
    first, second = _pairs(len(shapes))
    mixes = (shapes[first] + shapes[second]) / 2 + 0.01
    misfit = np.log((residual**2 / mixes).mean(axis=1) + 1e-300) + np.log(mixes).mean(axis=1)
    return np.asarray(mixes[misfit.argmin()])


_pairs = cache(np.triu_indices)


def _corrections(community: Community) -> Floats:
    """A host scaled by c is off by (c - 1) K_i in each of its species' equations. This is 1 / c."""
    guesses = np.zeros(community.abundances.shape)
    weights = np.zeros(community.abundances.shape)
    for species, equation in community.equations.items():
        if equation.intercept > 0:
            present = community.abundances[species] > 0
            guesses[species, present] = equation.residual / equation.intercept
            weights[species, present] = equation.intercept**2 / equation.variance
    if not weights.any():
        return np.ones(len(community.units))

    # A weighted median, and no species may outweigh the rest: it would only confirm its own guess.
    weights = np.minimum(weights, 4 * np.median(weights[weights > 0]))
    order = guesses.argsort(axis=0)
    below = np.take_along_axis(weights, order, 0).cumsum(axis=0)
    middle = np.take_along_axis(order, (below >= below[-1] / 2).argmax(axis=0)[None], 0)
    excess = np.take_along_axis(guesses, middle, 0)[0] * (below[-1] > 0)
    return np.asarray(1 / (1 + excess.clip(-0.5, 1)))
