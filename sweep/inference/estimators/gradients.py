"""The hidden gradients of a table: habitats, diseases or batches, which move many species at once.

They are the factors of a factor analysis of the species' correlations.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from sweep.arrays import Floats
from sweep.inference.estimators.scores import orthonormal

# Groups of fewer hosts are left to `inflation`, as a person's visits are. Gradients would take away
# all that differs between people, and with it the associations that are sought.
_HOSTS_A_GRADIENT = 10
_SPECIES_A_GRADIENT, _FEWEST_SPECIES, _MOST_GRADIENTS = 4, 12, 50
_MARGIN = 1.05  # Over the largest eigenvalue that chance gives.
_NEIGHBOURS, _ROUNDS = 6, 6
_FEW, _SPECIES_A_GUILD_MEMBER, _CLOSE = 3, 12, 0.4
_LEAST_OWN = 0.1  # Of a species' variance. None may stand for a gradient on its own.


@dataclass(frozen=True)
class Gradients:
    directions: Floats  # (host, gradient), orthonormal
    rest: Floats  # (species, host): the scores without the gradients.
    bias: Floats | float  # (species, partner): the correlation that their removal itself makes.
    share: float  # Of the scores' variance, on average, that they explain.

    @property
    def count(self) -> int:
        return int(self.directions.shape[1])


def find_gradients(unit: Floats, freedom: int) -> Gradients:
    """Find those of standardised (species, host) scores, which have so many degrees of freedom."""
    species, hosts = unit.shape
    most = min(species // _SPECIES_A_GRADIENT, freedom // _HOSTS_A_GRADIENT, _MOST_GRADIENTS)
    none = Gradients(np.empty((hosts, 0)), unit, 0.0, 0.0)
    if not most or species < _FEWEST_SPECIES:
        return none

    correlation = unit @ unit.T
    broad = _without_close_partners(correlation)
    wanted = species - most - _NEIGHBOURS, species - 1
    values, vectors = linalg.eigh(broad, subset_by_index=wanted, check_finite=False)
    values, vectors = values[::-1] + 1, vectors[:, ::-1]
    count = _count(values, species + np.vdot(broad, broad), species, freedom)
    if not count:
        return none
    loadings = _refined(vectors[:, :count] * np.sqrt(values[:count] - 1), correlation)
    # With many hosts, a faint gradient can be refined into one close pair, which is no gradient.
    loadings = loadings[:, _carriers(loadings) >= _FEW]
    if not loadings.size:
        return none

    # Each host's place on the gradients is estimated from its species, by Bartlett's method.
    own = _own_variance(loadings)
    weights = np.linalg.pinv(loadings.T @ (loadings / own[:, None])) @ (loadings.T / own)
    places = weights @ unit
    rest = unit - loadings @ places

    # Those places hold a little of each species' own variation, which their removal spreads about,
    # and of what it shares with its close partners.
    left = _left(correlation, loadings)
    unshared = left - _without_close_partners(left)
    np.fill_diagonal(unshared, 1)
    unshared *= np.sqrt(np.outer(own, own))
    taken = weights @ unshared
    leak = loadings @ (taken - taken @ weights.T @ loadings.T / 2)
    length = np.maximum(np.linalg.norm(rest, axis=1), 1e-6)
    bias = (-(leak + leak.T) / np.outer(length, length)).clip(-0.9, 0.9)
    share = float((loadings**2).sum() / species)
    return Gradients(orthonormal(places.T), rest, bias, share)


def _without_close_partners(correlation: Floats) -> Floats:
    """Cut down each correlation that is among the strongest of both species, and the diagonal.

    What a few species share is an association to be found. Only what many share is a gradient. The
    closer the correlations, the more species can share them and still be taken for a guild.
    """
    broad = correlation.copy()
    np.fill_diagonal(broad, 0)
    members = max(_FEW, len(broad) // _SPECIES_A_GUILD_MEMBER)
    size = abs(broad)
    strongest = np.sort(np.partition(size, -members, axis=1)[:, -members:], axis=1)
    few, guild = strongest[:, -_FEW], strongest[:, 0]
    limit = np.where(size > _CLOSE, np.maximum.outer(guild, guild), np.maximum.outer(few, few))
    return np.asarray(broad.clip(-limit, limit))


def _count(values: Floats, sum_of_squares: float, species: int, freedom: int) -> int:
    """Count the leading eigenvalues that stand apart from the rest.

    The last of them must lie beyond the edge that Marchenko and Pastur's law gives for the others'
    spread, and after it must come a gap of twice what their slope explains (Onatski 2010). Both
    rules allow for hosts that are not independent, which spread all of the eigenvalues.
    """
    count = 0
    for n in range(1, len(values) - _NEIGHBOURS + 1):
        others = species - n
        mean = (species - values[:n].sum()) / others
        if mean <= 0:
            break
        spread = (sum_of_squares - (values[:n] ** 2).sum()) / others / mean**2 - 1
        edge = mean * (1 + np.sqrt(max(spread, others / (freedom - n)))) ** 2
        places = np.arange(n, n + _NEIGHBOURS) ** (2 / 3)
        slope = np.polyfit(places, values[n : n + _NEIGHBOURS], 1)[0]
        if values[n - 1] > max(_MARGIN * edge, 1) and values[n - 1] - values[n] > -2 * slope:
            count = n
    return count


def _refined(loadings: Floats, correlation: Floats) -> Floats:
    """Improve the loadings, with close partners now judged by what the gradients leave."""
    for _ in range(_ROUNDS):
        spread = np.sqrt(_own_variance(loadings))[:, None]
        scaled = loadings / spread
        target = scaled @ scaled.T + _without_close_partners(_left(correlation, loadings))
        # The leading eigenvectors are nearly known, so one step of the power method finds them.
        space = np.linalg.qr(target @ scaled)[0]
        values, vectors = np.linalg.eigh(space.T @ target @ space)
        loadings = spread * (space @ vectors) * np.sqrt(np.maximum(values, 0))
    return loadings


def _carriers(loadings: Floats) -> Floats:
    """Give the number of species that each gradient rests on, as Simpson's index counts them."""
    signal = loadings**2 / _own_variance(loadings)[:, None]
    return np.asarray(signal.sum(axis=0) ** 2 / np.maximum((signal**2).sum(axis=0), 1e-300))


def _left(correlation: Floats, loadings: Floats) -> Floats:
    """Give the correlations of what gradients with these loadings leave of the species."""
    spread = np.sqrt(_own_variance(loadings))
    return np.asarray((correlation - loadings @ loadings.T) / np.outer(spread, spread))


def _own_variance(loadings: Floats) -> Floats:
    return np.asarray(np.maximum(1 - (loadings**2).sum(axis=1), _LEAST_OWN))
