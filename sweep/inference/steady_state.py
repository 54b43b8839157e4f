"""A directed estimator. Where species i is present at equilibrium, N_i = K_i + Σ_j K_i α_ij N_j.

So a sparse regression of each species on the others, over the hosts that have it, gives direction
and sign (the idea is from Xiao et al. 2017). Matrices are (species, partner).
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from sweep.arrays import Flags, Floats, Indices
from sweep.inference.compositions import sizes
from sweep.inference.spread import each
from sweep.inference.stepwise import Partners

FEWEST_HOSTS, _MANY_HOSTS = 6, 30  # With a species: for its regression, and to know its noise.
_RESOLUTION = 1e-6  # Of float32 abundances, with a margin. A smaller residual is no evidence.
_REWEIGHTINGS, _FIRST_DOUBT = 2, 0.01


class _Fit(NamedTuple):
    """One species' regression."""

    chosen: Indices
    statistics: Floats  # (coefficient, t, degrees of freedom) by partner
    residual: Floats  # By host, of those that have the species.
    variance: Floats
    intercept: float
    noise: float  # The residual variance, relative to the squares of the equation's terms.


def steady_state(table: Floats, scale: str, rounds: int) -> dict[str, Floats]:
    profiles, size = np.ascontiguousarray(np.maximum(table.T, 0)), table.shape[1]
    # What one read stands for in each host, in the units that are regressed.
    units = np.ones(len(table)) if scale == "absolute" else 1 / sizes(profiles)
    doubt = 0.0 if scale == "absolute" else _FIRST_DOUBT
    common = [i for i in range(size) if np.count_nonzero(profiles[i]) >= FEWEST_HOSTS]
    for left in range(0 if scale == "absolute" else rounds, -1, -1):
        fit = partial(_fit, Partners(profiles * units), units if scale == "counts" else None, doubt)
        fits = dict(zip(common, each(fit, common, "Regressions"), strict=True))
        if left:
            corrections = _corrections(profiles, fits)
            units, doubt = units * corrections, float(corrections.std())
    if usual := _usual_noise([*fits.values()]):
        fits |= {i: fit(i, usual) for i in fits if len(fits[i].residual) < _MANY_HOSTS}

    statistics = np.full((4, size, size), np.nan)
    for i, own in fits.items():
        statistics[:, i] = *own.statistics, np.isin(np.arange(size), own.chosen)
    slope, t, freedom, is_chosen = statistics
    # A partner that the model left out is tested, and counts in the correction, but gets no edge.
    p = np.where(is_chosen == 0, 1 + 0 * t, 2 * special.stdtr(freedom, -abs(t)))
    is_excluded, chance, least = _exclusions(profiles * units)
    slope[is_excluded], p[is_excluded], t[is_excluded] = -least, chance, special.ndtri(chance / 2)
    return {"association": slope, "p_value": p, "evidence": abs(t)}


def _exclusions(profiles: Floats) -> tuple[Flags, Floats, Floats]:
    """A partner that always drives a species out is in none of its hosts, and so in no regression.

    Of two that never meet, the rarer is taken to be the one driven out. Gives those places; the
    chance of never meeting (Fisher's exact test); and the weakest harm that would do it.
    """
    present = (profiles > 0).astype(float)
    hosts, count = profiles.shape[1], present.sum(axis=1)
    is_excluded = (present @ present.T == 0) & (count[:, None] > 0) & (count[:, None] < count)
    species, partner = np.nonzero(is_excluded)
    without, rare, log = hosts - count[partner], count[species], special.gammaln
    chance = np.exp(
        log(without + 1) - log(without - rare + 1) - log(hosts + 1) + log(hosts - rare + 1)
    )
    level = profiles.sum(axis=1) / np.maximum(count, 1)
    return is_excluded, chance.clip(1e-300, 1), level[species] / level[partner]


def _fit(
    partners: Partners,
    reads: Floats | None,
    doubt: float,
    species: int,
    usual: float = 0.0,
) -> _Fit:
    """`doubt` is the relative error of the hosts' totals. No fit counts as better than `usual`."""
    present = partners.profiles[species] > 0
    y = residual = partners.profiles[species, present]
    chosen = np.empty(0, np.intp)
    variance = np.ones(len(y)) if reads is None else reads[present] / reads[present].mean()
    # All species share the totals' error, so any would explain it. This floor keeps that to t = 3.
    size, least = np.mean(y**2), (doubt * y.mean() / 3) ** 2 * len(y)
    for _ in range(1 + _REWEIGHTINGS):
        floor, earlier = least + (_RESOLUTION**2 + usual) * size, chosen
        chosen, statistics = partners.regress(species, 1 / variance, floor, earlier, residual)
        slopes, x = statistics[0, chosen], partners.profiles[chosen][:, present]
        effects = slopes[:, None] * x
        intercept = np.average(y - effects.sum(axis=0), weights=1 / variance)
        expected, squares = intercept + effects.sum(axis=0), (effects**2).sum(axis=0)
        residual, size, before = y - expected, np.mean(y**2 + squares), variance
        shapes = [np.ones(len(y)), expected**2 + squares, squares]
        if reads is not None:
            shapes.append(reads[present] * (abs(expected) + slopes**2 @ x))
        variance = _likeliest(np.array(shapes), residual)
        is_exact = abs(residual).max() ** 2 < _RESOLUTION**2 * size
        is_complete = not partners.are_many or {*chosen} == {*earlier}
        if is_complete and (is_exact or np.allclose(variance, before, rtol=0.05)):
            break
    scatter = np.sum(residual**2 / variance) / (len(y) - len(chosen) - 1) + _RESOLUTION**2 * size
    return _Fit(chosen, statistics, residual, variance * scatter, float(intercept), scatter / size)


def _usual_noise(fits: list[_Fit]) -> float:
    """That of the common species. With few hosts, a fit that is better still is mere luck."""
    common = [fit.noise for fit in fits if len(fit.residual) >= _MANY_HOSTS]
    return float(np.median(common)) if len(common) >= 10 else 0.0


def _likeliest(shapes: Floats, residual: Floats) -> Floats:
    """How the error's variance differs between hosts: like one of these, or an even mix of two.

    They are a constant; noise in proportion to each abundance; arcs that differ between hosts; and
    the sampling of reads.
    """
    shapes = shapes[shapes.any(axis=1)]
    shapes = shapes / shapes.mean(axis=1, keepdims=True)
    mixes = np.add(*shapes[np.array(np.triu_indices(len(shapes)))]) / 2 + 0.01
    misfit = np.log((residual**2 / mixes).mean(axis=1) + 1e-300) + np.log(mixes).mean(axis=1)
    return np.asarray(mixes[misfit.argmin()])


def _corrections(profiles: Floats, fits: dict[int, _Fit]) -> Floats:
    """A host scaled by c is off by (c - 1) K_i in each of its species' equations. This is 1 / c."""
    guesses, weights = np.zeros((2, *profiles.shape))
    for i, fit in fits.items():
        if fit.intercept > 0:
            guesses[i, profiles[i] > 0] = fit.residual / fit.intercept
            weights[i, profiles[i] > 0] = fit.intercept**2 / fit.variance
    # A weighted median, and no species may outweigh the rest: it would only confirm its own guess.
    weights = np.minimum(weights, np.median(weights[weights > 0]) * 4 if weights.any() else 0)
    order = guesses.argsort(axis=0)
    below = np.take_along_axis(weights, order, 0).cumsum(axis=0)
    middle = np.take_along_axis(order, (below >= below[-1] / 2).argmax(axis=0)[None], 0)
    excess = np.take_along_axis(guesses, middle, 0)[0] * (below[-1] > 0)
    return np.asarray(1 / (1 + excess.clip(-0.5, 1)))
