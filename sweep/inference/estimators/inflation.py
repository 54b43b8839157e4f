"""How much more widely correlations scatter by chance than they would among independent hosts.

Five samples of one person say little more than one does, and every correlation then has up to five
times the variance that the test expects. Most pairs of species have little to do with each other,
so the spread of their z-scores measures that factor. In genetics this is called genomic control
(Devlin and Roeder 1999).

Many true associations would widen the z-scores too. To tell the two apart, this also looks for
relatives: hosts that resemble each other more than any would by chance, as one person's samples do.
"""

import numpy as np
from scipy import special

from sweep.arrays import Floats
from sweep.inference.estimators.scores import standardised
from sweep.inference.pairs import matrix_to_pairs

MANY_SPECIES = 40  # With fewer, most pairs may truly be associated.
# Mean numbers of relatives for a host, above which it is likely or clear that hosts have some.
_SOME_RELATIVES, _CLEAR_RELATIVES = 0.15, 0.3
_STRONG_INFLATION = 1.5
_NEIGHBOURS_BY_CHANCE = 0.1  # "Close" is defined so that a shuffled host has so many close to it.
_MOST_SIMILARITIES = 4_000_000  # With more pairs of hosts than this, only a sample is compared.


def find_inflation(
    squared_z: Floats, scores: Floats, gradients: int
) -> tuple[float, Floats | float]:
    """Return the typical inflation, and then that of each pair, which may be the same for all.

    `squared_z` has the (species, partner) squared z-scores of the correlations. `scores` are the
    standardised (species, host) scores that were correlated, and `gradients` is the number of
    gradients that were taken out of them.
    """
    species, hosts = scores.shape
    typical = max(_null_variance(matrix_to_pairs(squared_z)[None], cutoff=2.5).item(), 1)
    relatives = _relatives_per_host(scores)
    if species < MANY_SPECIES and hosts > 3 * species and not gradients:
        # So many hosts can reveal a dense network, so wide z-scores count as inflation only as far
        # as relatives can explain them.
        if relatives <= _CLEAR_RELATIVES:
            relatives = 0
        typical = float(np.clip(typical, 1 + relatives, 1 + 3 * relatives))
        return typical, typical

    # Beside the gradients that were found lie weaker ones, which only many hosts can show.
    has_weak_gradients = gradients > 0 and hosts > species
    if has_weak_gradients or relatives > _SOME_RELATIVES or typical > _STRONG_INFLATION:
        by_species = _extra_by_species(squared_z / typical)
        return typical, typical * np.outer(by_species, by_species)
    # Among unrelated hosts, a species that correlates with many others is a hub, and is left alone.
    return typical, typical


def _extra_by_species(squared_z: Floats) -> Floats:
    """Return each species' inflation beyond the typical, shrunk towards 1 as far as it is in doubt.

    Some species are steadier within a person than others, or follow a gradient too weak to find.
    """
    logs = np.log(np.maximum(_null_variance(squared_z, cutoff=3), 1))
    sampling_variance = 3 / np.maximum(np.isfinite(squared_z).sum(axis=1), 1)
    # The mean square is doubled, because the negative half of the logs was set to 0.
    true_variance = max(2 * np.mean(logs**2) - np.median(sampling_variance), 0)
    return np.asarray(np.exp(logs * true_variance / (true_variance + sampling_variance)))


def _null_variance(squared_z: Floats, cutoff: float) -> Floats:
    """Return the variance of the z-scores of unassociated pairs, for each row. NaN is ignored.

    The first estimate is from the median. Pairs more than `cutoff` standard deviations from 0 are
    then taken to be associated, and a normal curve is fitted to the rest, a few times over.
    """
    ordered = np.sort(squared_z, axis=1)
    middle = np.isfinite(ordered).sum(axis=1) // 2
    median = np.nan_to_num(ordered[np.arange(len(ordered)), middle])
    variance: Floats = median / special.chdtri(1, 0.5)  # That is the median of χ².
    # A normal distribution keeps this share of its variance when its tails are cut off.
    share_kept = special.chdtr(3, cutoff**2) / special.chdtr(1, cutoff**2)
    for _ in range(5):
        is_kept = ordered <= cutoff**2 * variance[:, None]
        count = np.maximum(is_kept.sum(axis=1), 1)
        variance = ordered.sum(axis=1, where=is_kept) / count / share_kept
    return variance


def _relatives_per_host(scores: Floats) -> float:
    """Return how many more close neighbours a host has, on average, than in a shuffled table."""
    hosts = scores.shape[1]
    sampled = np.arange(0, hosts, 1 + hosts**2 // _MOST_SIMILARITIES)

    def similarities(table: Floats) -> Floats:
        """Return the cosine similarities of each sampled host to all others, on a robust scale."""
        by_host = standardised(table.T)
        cosines = (by_host[sampled] @ by_host.T)[sampled[:, None] != np.arange(hosts)]
        # Correlated species widen the cosines on both sides, and this scale undoes that. Relatives
        # add only to the top.
        low, middle, high = np.quantile(cosines, [0.25, 0.5, 0.75])
        return np.asarray((cosines - middle) / max(high - low, 1e-6))

    # Sorting first makes the shuffled table the same in whatever order the hosts come.
    by_chance = similarities(np.random.default_rng(0).permuted(np.sort(scores, axis=1), axis=1))
    top = max(int(_NEIGHBOURS_BY_CHANCE * len(sampled)), 1)
    close = np.partition(by_chance, -top)[-top] - 1e-9
    excess = (similarities(scores) >= close).sum() - (by_chance >= close).sum()
    return float(excess / len(sampled))
