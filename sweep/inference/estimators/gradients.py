"""The hidden gradients of a table: habitats, diseases or batches, which move many species at once.

Species that follow the same gradient correlate without interacting, so `adjusted-ranks` takes the
gradients out. They are the factors of a factor analysis of the species' correlations. A species'
loading on a gradient says how closely it follows it, and its unique variance is the share of its
variance that no gradient explains. Loadings are (species, gradient).
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from sweep.arrays import Floats
from sweep.inference.estimators.scores import orthonormal

# Groups of fewer hosts, such as one person's visits, are left to `inflation`. Gradients would take
# away all that differs between people, and with it the associations that are sought.
_HOSTS_PER_GRADIENT = 10
_SPECIES_PER_GRADIENT = 4
_MOST_GRADIENTS = 50
_FEWEST_SPECIES = 12  # A smaller table is not searched for gradients.
_FEW_SPECIES = 3  # What so few species share is an association, and no gradient.
_CLOSE_CORRELATION = 0.4  # Species that correlate more may form a guild, which is no gradient,
_SPECIES_PER_GUILD_MEMBER = 12  # as long as it has no more than one in so many of all species.
_NEXT_EIGENVALUES = 6  # A gap is judged against the slope of so many eigenvalues after it.
_LEAST_UNIQUE_VARIANCE = 0.1  # So that no species can stand for a gradient on its own.


@dataclass(frozen=True)
class Gradients:
    """The gradients that were found in a table, and what they leave of its scores."""

    directions: Floats  # (host, gradient): orthonormal columns that span the gradients.
    residuals: Floats  # (species, host): the scores with the gradients taken out.
    bias: Floats | float  # (species, partner): the correlation that taking them out itself makes.
    share: float  # The share of a species' variance that they explain, on average.


def find_gradients(scores: Floats, freedom: int) -> Gradients:
    """Find the gradients in standardised (species, host) scores, and take them out.

    `freedom` is the scores' degrees of freedom: the number of hosts less the number of groups.
    """
    species, hosts = scores.shape
    no_gradients = Gradients(np.empty((hosts, 0)), scores, bias=0.0, share=0.0)
    most = min(species // _SPECIES_PER_GRADIENT, freedom // _HOSTS_PER_GRADIENT, _MOST_GRADIENTS)
    if not most or species < _FEWEST_SPECIES:
        return no_gradients
    correlation = scores @ scores.T
    loadings = _find_loadings(correlation, freedom, most)
    if not loadings.size:
        return no_gradients

    # Each host's position on the gradients is estimated from its species, by Bartlett's method.
    unique = _unique_variance(loadings)
    weights = np.linalg.pinv(loadings.T @ (loadings / unique[:, None])) @ (loadings.T / unique)
    positions = weights @ scores
    residuals = scores - loadings @ positions

    # Those positions hold a little of each species' unique variation, and of what it shares with
    # its close partners. Taking them out spreads that over the other species, as a known bias.
    remaining = _residual_correlation(correlation, loadings)
    local_covariance = remaining - _without_close_partners(remaining)
    np.fill_diagonal(local_covariance, 1)
    local_covariance *= np.sqrt(np.outer(unique, unique))
    in_positions = weights @ local_covariance
    leaked = loadings @ (in_positions - in_positions @ weights.T @ loadings.T / 2)
    length = np.maximum(np.linalg.norm(residuals, axis=1), 1e-6)
    bias = (-(leaked + leaked.T) / np.outer(length, length)).clip(-0.9, 0.9)
    share = float((loadings**2).sum() / species)
    return Gradients(orthonormal(positions.T), residuals, bias, share)


def _find_loadings(correlation: Floats, freedom: int, most: int) -> Floats:
    """Return the loadings of up to `most` gradients, starting from the principal components."""
    species = len(correlation)
    widespread = _without_close_partners(correlation)
    largest = species - most - _NEXT_EIGENVALUES, species - 1
    values, vectors = linalg.eigh(widespread, subset_by_index=largest, check_finite=False)
    # The largest now comes first. Putting 1 back on the diagonal adds 1 to each eigenvalue.
    values, vectors = values[::-1] + 1, vectors[:, ::-1]
    count = _count_gradients(values, species + np.vdot(widespread, widespread), species, freedom)
    if not count:
        return np.empty((species, 0))
    loadings = _refine(vectors[:, :count] * np.sqrt(values[:count] - 1), correlation)
    # With many hosts, a faint gradient can be refined into one close pair, which is no gradient.
    return loadings[:, _effective_species(loadings) >= _FEW_SPECIES]


def _without_close_partners(correlation: Floats) -> Floats:
    """Return the correlations with those of close partners cut down, and with 0 on the diagonal.

    What a few species share is an association to be found, and only what many share is a gradient.
    So a correlation that is among the few strongest of both its species is cut down to the weakest
    of those. Very close correlations can be shared by more species and still be taken for a guild.
    """
    between = correlation.copy()
    np.fill_diagonal(between, 0)
    guild = max(_FEW_SPECIES, len(between) // _SPECIES_PER_GUILD_MEMBER)
    strength = abs(between)
    strongest = np.sort(np.partition(strength, -guild, axis=1)[:, -guild:], axis=1)
    last_of_few, last_of_guild = strongest[:, -_FEW_SPECIES], strongest[:, 0]
    limit = np.where(
        strength > _CLOSE_CORRELATION,
        np.maximum.outer(last_of_guild, last_of_guild),
        np.maximum.outer(last_of_few, last_of_few),
    )
    return between.clip(-limit, limit)


def _count_gradients(values: Floats, sum_of_squares: float, species: int, freedom: int) -> int:
    """Count the leading eigenvalues that stand apart from the rest.

    `values` are the largest eigenvalues, and `sum_of_squares` is over all of them. The last one to
    count must pass by 5% the edge that Marchenko and Pastur's law gives for the others' spread.
    After it must come a gap of twice what their slope explains (Onatski 2010). Both rules allow for
    hosts that are not independent, which spread all of the eigenvalues.
    """
    count = 0
    for n in range(1, len(values) - _NEXT_EIGENVALUES + 1):
        others = species - n
        mean = (species - values[:n].sum()) / others
        if mean <= 0:
            break
        relative_variance = (sum_of_squares - (values[:n] ** 2).sum()) / others / mean**2 - 1
        edge = mean * (1 + np.sqrt(max(relative_variance, others / (freedom - n)))) ** 2
        following = np.arange(n, n + _NEXT_EIGENVALUES)
        slope = np.polyfit(following ** (2 / 3), values[following], 1)[0]
        if values[n - 1] > max(1.05 * edge, 1) and values[n - 1] - values[n] > -2 * slope:
            count = n
    return count


def _refine(loadings: Floats, correlation: Floats) -> Floats:
    """Improve the loadings in a few rounds, with close partners judged by what gradients leave."""
    for _ in range(6):
        unique_sd = np.sqrt(_unique_variance(loadings))[:, None]
        scaled = loadings / unique_sd
        remaining = _residual_correlation(correlation, loadings)
        target = scaled @ scaled.T + _without_close_partners(remaining)
        # The leading eigenvectors are nearly known, so one step of the power method finds them.
        basis = np.linalg.qr(target @ scaled).Q
        values, vectors = np.linalg.eigh(basis.T @ target @ basis)
        loadings = unique_sd * (basis @ vectors) * np.sqrt(np.maximum(values, 0))
    return loadings


def _effective_species(loadings: Floats) -> Floats:
    """Return the number of species that each gradient rests on, as the inverse Simpson index."""
    signal = loadings**2 / _unique_variance(loadings)[:, None]
    return np.asarray(signal.sum(axis=0) ** 2 / np.maximum((signal**2).sum(axis=0), 1e-300))


def _residual_correlation(correlation: Floats, loadings: Floats) -> Floats:
    """Return the correlations that remain once gradients with these loadings are taken out."""
    unique_sd = np.sqrt(_unique_variance(loadings))
    return np.asarray((correlation - loadings @ loadings.T) / np.outer(unique_sd, unique_sd))


def _unique_variance(loadings: Floats) -> Floats:
    return np.asarray(np.maximum(1 - (loadings**2).sum(axis=1), _LEAST_UNIQUE_VARIANCE))
