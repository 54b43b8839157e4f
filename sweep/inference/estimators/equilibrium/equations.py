"""Each species' equilibrium equation, fitted by least squares, and the hosts' hidden totals.

In the hosts that have species i, its abundance at equilibrium is N_i = K_i + Σ_j K_i α_ij N_j. So
the intercept of its regression on the others is its carrying capacity, and the slopes are their
effects on it. These fits propose partners and measure their effects. They give no valid tests,
because the partners were searched for and the noise is far from normal.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.inference.estimators.compositions import size_factors
from sweep.inference.estimators.stepwise import Partners
from sweep.inference.spread import map_parts

FEWEST_HOSTS = 6  # A species in fewer hosts gets no equation.
_RESOLUTION = 1e-6  # That of float32 abundances, with a margin. A smaller residual is no evidence.
_MOST_FITS = 3  # Of one species, each with the weights that the fit before it suggests.
_FIRST_TOTALS_ERROR = 0.01  # The relative error of the hosts' totals, until a fit has measured it.

_pairs_with_repeats = cache(np.triu_indices)  # Making these anew would take 7% of the time.


@dataclass(frozen=True)
class Equation:
    """One species' regression on its partners, over the hosts that have the species."""

    chosen: Indices  # The partners in the model.
    slopes: Floats  # For every partner: in the model, or if added to it. NaN if it adds nothing.
    intercept: float
    residual: Floats  # For each of those hosts.
    variance: Floats  # Of the error in each of those hosts.
    # This is 1 if the residual is larger than rounding and the totals' error could make it, and
    # falls to 0 as it becomes smaller, when patterns in it mean nothing.
    credibility: float


@dataclass(frozen=True)
class FittedCommunity:
    """The equations of all species that have one, and the abundances that they were fitted to."""

    equations: dict[int, Equation]
    units: Floats  # For each host, the abundance that one read or one whole share stands for.
    abundances: Floats  # (species, host): the profiles times those units.


def fit_community(profiles: Floats, scale: str, rounds: int) -> FittedCommunity:
    """Fit the equation of every species that is in enough hosts.

    Shares and counts hide each host's total. For them, the totals are first guessed, and then
    corrected from the residuals and the equations fitted again, `rounds` times.
    """
    if scale == "absolute":
        return _fit_all(profiles, np.ones(profiles.shape[1]), scale, totals_error=0.0)
    community = _fit_all(profiles, 1 / size_factors(profiles), scale, _FIRST_TOTALS_ERROR)
    for _ in range(rounds):
        corrections = _unit_corrections(community)
        units = community.units * corrections
        community = _fit_all(profiles, units, scale, totals_error=float(corrections.std()))
    return community


def _fit_all(profiles: Floats, units: Floats, scale: str, totals_error: float) -> FittedCommunity:
    abundances = profiles * units
    common = np.flatnonzero(np.count_nonzero(profiles, axis=1) >= FEWEST_HOSTS).tolist()
    one_read = units if scale == "counts" else None
    fit = partial(_fit_species, Partners(abundances), one_read, totals_error)
    equations = dict(zip(common, map_parts(fit, common, "Regressions"), strict=True))
    return FittedCommunity(equations, units, abundances)


def _fit_species(
    partners: Partners, one_read: Floats | None, totals_error: float, species: int
) -> Equation:
    """Fit one species' equation, by choosing its partners and weighting its hosts in turn.

    For counts, `one_read` is the abundance that a read stands for in each host. `totals_error` is
    the relative error of the hosts' totals.
    """
    present = partners.profiles[species] > 0
    abundance = partners.profiles[species, present]
    hosts = len(abundance)
    # The first model has no partners, and hosts are weighted only by their depth.
    chosen, residual = np.empty(0, np.intp), abundance
    relative_variance = np.ones(hosts)
    if one_read is not None:
        relative_variance = one_read[present] / one_read[present].mean()
    # All species share the totals' error, so any of them would seem to explain it. With this much
    # residual variance at least, that can give a t statistic of only 3.
    from_totals = (totals_error * abundance.mean() / 3) ** 2 * hosts
    from_rounding = _RESOLUTION**2 * np.mean(abundance**2)

    for _ in range(_MOST_FITS):
        earlier_chosen, earlier_variance = chosen, relative_variance
        weight = 1 / relative_variance
        chosen, slopes = partners.regress(
            species, weight, from_totals + from_rounding, chosen, residual
        )
        others = partners.profiles[chosen][:, present]
        effects = slopes[chosen, None] * others
        intercept = np.average(abundance - effects.sum(axis=0), weights=weight)
        expected = intercept + effects.sum(axis=0)
        residual = abundance - expected

        squared_effects = (effects**2).sum(axis=0)
        noise_models = [
            np.ones(hosts),  # The same noise in every host.
            expected**2 + squared_effects,  # Noise in proportion to each species' abundance.
            squared_effects,  # Arcs whose strengths differ between hosts.
        ]
        if one_read is not None:  # The Poisson noise of sampling reads.
            noise_models.append(one_read[present] * (abs(expected) + slopes[chosen] ** 2 @ others))
        relative_variance = _likeliest_variance(np.array(noise_models), residual)
        from_rounding = _RESOLUTION**2 * np.mean(abundance**2 + squared_effects)

        is_exact = abs(residual).max() ** 2 < from_rounding
        is_settled = (abs(relative_variance - earlier_variance) <= 0.05 * earlier_variance).all()
        # If partners are screened, the residual of a new model may bring new ones to light.
        has_seen_all = not partners.are_screened or set(chosen) == set(earlier_chosen)
        if has_seen_all and (is_exact or is_settled):
            break

    mean_square = np.sum(residual**2 / relative_variance) / (hosts - len(chosen) - 1)
    return Equation(
        chosen=chosen,
        slopes=slopes,
        intercept=float(intercept),
        residual=residual,
        variance=relative_variance * (mean_square + from_rounding),
        credibility=min(1.0, float(np.sqrt(mean_square / (from_totals + from_rounding)))),
    )


def _likeliest_variance(noise_models: Floats, residual: Floats) -> Floats:
    """Return each host's relative variance, under the model of noise that best fits the residual.

    Each row of `noise_models` gives the hosts' variances up to a factor. An even mix of any two
    rows is tried too.
    """
    models = noise_models[noise_models.any(axis=1)]
    models = models / models.mean(axis=1, keepdims=True)
    first, second = _pairs_with_repeats(len(models))
    mixes = (models[first] + models[second]) / 2 + 0.01  # So no host gets an unbounded weight.
    # This falls as the normal likelihood rises, with the factor of each mix at its best value.
    misfit = np.log((residual**2 / mixes).mean(axis=1) + 1e-300) + np.log(mixes).mean(axis=1)
    return np.asarray(mixes[misfit.argmin()])


def _unit_corrections(community: FittedCommunity) -> Floats:
    """Return the factor by which each host's abundances should be multiplied to fit the equations.

    If they are all c times too high, each species i has a residual of (c - 1) K_i. So each gives an
    estimate of the excess c - 1, and their weighted median is used.
    """
    excesses = np.zeros(community.abundances.shape)
    weights = np.zeros(community.abundances.shape)
    for species, equation in community.equations.items():
        if equation.intercept > 0:
            present = community.abundances[species] > 0
            excesses[species, present] = equation.residual / equation.intercept
            weights[species, present] = equation.intercept**2 / equation.variance
    if not weights.any():
        return np.ones(len(community.units))

    # No species may outweigh the rest, since it would only confirm its own estimate.
    weights = np.minimum(weights, 4 * np.median(weights[weights > 0]))
    weights[:, ~weights.any(axis=0)] = 1  # A host with no estimates has only excesses of 0.
    excess = np.quantile(excesses, 0.5, axis=0, weights=weights, method="inverted_cdf")
    return np.asarray(1 / (1 + excess.clip(-0.5, 1)))
