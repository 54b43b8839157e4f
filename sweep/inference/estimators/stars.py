"""The two methods of SPIEC-EASI (Kurtz et al. 2015), with a penalty chosen by StARS."""

import math
from functools import partial

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.inference.estimators.compositions import clr
from sweep.inference.estimators.correlation import pearson
from sweep.inference.estimators.lasso import Glasso, Neighbourhoods
from sweep.inference.spread import map_parts


def _select_by_stars(
    method: type[Neighbourhoods],
    table: Floats,
    *,
    generator: np.random.Generator,
    scale: str,
    stars: float,
    subsamples: int,
    penalties: int,
    min_ratio: float,
    pseudocount: float | str,
) -> dict[str, Floats]:
    """Return the network at the lowest penalty at which subsamples of the hosts agree on the edges.

    Their disagreement is the mean of 4 θ (1 - θ) over all pairs, where θ is the share of subsamples
    with an edge, and it must stay under `stars`. That is SPIEC-EASI's scale, which is twice that of
    Liu, Roeder and Wasserman (2010).
    """
    profiles = table.T if scale == "absolute" else clr(table.T, pseudocount)
    species, hosts = profiles.shape
    whole_table = method(_correlation(profiles))
    # At this penalty there are no edges yet.
    largest = max(np.abs(whole_table.correlation - np.eye(species)).max(), 1e-6)
    size = math.floor(10 * math.sqrt(hosts) if hosts > 144 else 0.8 * hosts)
    drawn = (generator.choice(hosts, size, replace=False) for _ in range(subsamples))
    fits = [method(_correlation(profiles[:, subsample])) for subsample in drawn]

    stability = np.zeros((species, species))
    for n, penalty in enumerate(largest * np.geomspace(1, min_ratio, penalties)):
        edges = map_parts(partial(_edges_at, penalty), fits, f"Subsamples at penalty {n + 1}")
        share = sum(edges, np.zeros((species, species))) / subsamples
        if n > 0 and 4 * (share * (1 - share)).sum() >= stars * species * (species - 1):
            break
        stability = share
        whole_table.fit(penalty * (1 + 1e-12))  # At the largest, rounding must not make an edge.
    association = whole_table.association
    # The second term is less than one subsample's worth, so it only breaks ties.
    evidence = stability + np.tanh(abs(association)) / (2 * subsamples)
    return {"association": association, "stability": stability, "evidence": evidence}


def _edges_at(penalty: float, fit: Neighbourhoods) -> Flags:
    fit.fit(penalty)
    return np.asarray((fit.coefficients != 0) | (fit.coefficients.T != 0))


neighbourhood = partial(_select_by_stars, Neighbourhoods)
glasso = partial(_select_by_stars, Glasso)


def _correlation(profiles: Floats) -> Floats:
    """Return the correlation matrix, in which a constant species correlates with no other."""
    varies = np.ptp(profiles, axis=1) > 1e-12 * abs(profiles).max(axis=1)
    matrix = np.nan_to_num(pearson(profiles[None], varies[None])[0])
    np.fill_diagonal(matrix, 1)
    return np.asarray(matrix)
