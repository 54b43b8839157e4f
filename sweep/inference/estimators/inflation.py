"""How much more all pairs correlate than they would among independent hosts.

Five samples of one person say little more than one does, and every correlation then varies up to
five times as much as it should. Most pairs of species have little to do with each other, so their
spread measures that. In genetics this is genomic control (Devlin and Roeder 1999).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sweep.arrays import Floats
from sweep.inference.estimators.scores import standardised
from sweep.inference.pairs import of_pairs

MANY_SPECIES = 40  # With fewer, most pairs may truly be associated.
_CUT, _SPECIES_CUT = 2.5, 3  # Standard deviations, past which a pair is taken to be associated.
_CLOSE = 0.1  # The close neighbours that a host has by chance.
_SOME_RELATIVES, _CLEAR_RELATIVES, _STRONG = 0.15, 0.3, 1.5
_MOST_COSINES = 4_000_000


@dataclass(frozen=True)
class Inflation:
    """The factor by which the variance of a correlation exceeds that among independent hosts."""

    typical: float
    by_pair: Floats | float


def find_inflation(squared_z: Floats, unit: Floats, gradients: int) -> Inflation:
    """Estimate it from the pairs' squared z-scores, and the (species, host) scores behind them."""
    species, hosts = unit.shape
    typical = max(float(_null_variance(of_pairs(squared_z)[None], _CUT)[0]), 1)
    relatives = _relatives(unit)
    if species < MANY_SPECIES and hosts > 3 * species and not gradients:
        # So many hosts can show a dense network. It is inflation only as far as they bear that out.
        relatives = relatives if relatives > _CLEAR_RELATIVES else 0
        typical = float(np.clip(typical, 1 + relatives, 1 + 3 * relatives))
        return Inflation(typical, typical)

    # Beside the gradients that were found lie weaker ones, which only many hosts can show.
    has_weak_gradients = gradients > 0 and hosts > species
    if has_weak_gradients or relatives > _SOME_RELATIVES or typical > _STRONG:
        own = _by_species(squared_z / typical)
        return Inflation(typical, typical * np.outer(own, own))
    # Among unrelated hosts, a species that correlates with many others is a hub, and is let be.
    return Inflation(typical, typical)


def _by_species(squared_z: Floats) -> Floats:
    """Give each species' inflation beyond the typical, shrunk by as much as it is in doubt.

    Some are steadier within a person than others, or follow a gradient too weak to be found.
    """
    logs = np.log(np.maximum(_null_variance(squared_z, _SPECIES_CUT), 1))
    noise = 3 / np.maximum(np.isfinite(squared_z).sum(axis=1), 1)
    real = max(2 * np.mean(logs**2) - np.median(noise), 0)  # Twice, as half of the logs were cut.
    return np.asarray(np.exp(logs * real / (real + noise)))


def _null_variance(squares: Floats, cut: float) -> Floats:
    """Fit a normal curve to the middle of each row, and give its variance. NaN is no value."""
    ordered = np.sort(squares, axis=1)
    middle = np.isfinite(ordered).sum(axis=1) // 2
    variance = np.nan_to_num(ordered[np.arange(len(ordered)), middle]) / special.chdtri(1, 0.5)
    within_cut = special.chdtr(3, cut**2) / special.chdtr(1, cut**2)  # Of a normal's variance.
    for _ in range(5):
        is_kept = ordered <= cut**2 * variance[:, None]
        variance = ordered.sum(axis=1, where=is_kept) / np.maximum(is_kept.sum(axis=1), 1)
        variance /= within_cut
    return np.asarray(variance)


def _relatives(unit: Floats) -> float:
    """Count the close neighbours that a host has, on average, beyond those in a shuffled table."""
    hosts = unit.shape[1]
    some = np.arange(0, hosts, 1 + hosts**2 // _MOST_COSINES)

    def likeness(scores: Floats) -> Floats:
        directions = standardised(scores.T)
        cosines = (directions[some] @ directions.T)[some[:, None] != np.arange(hosts)]
        # Correlated species widen the cosines on both sides. Relatives add only to the top.
        low, middle, high = np.quantile(cosines, [0.25, 0.5, 0.75])
        return np.asarray((cosines - middle) / max(high - low, 1e-6))

    # Sorting first makes the shuffled table the same in whatever order the hosts come.
    by_chance = likeness(np.random.default_rng(0).permuted(np.sort(unit, axis=1), axis=1))
    place = -max(int(_CLOSE * len(some)), 1)
    close = np.partition(by_chance, place)[place] - 1e-9
    return float(((likeness(unit) >= close).sum() - (by_chance >= close).sum()) / len(some))
