"""The two methods of SPIEC-EASI (Kurtz et al. 2015), with a penalty chosen by StARS."""

import math
from functools import partial

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.inference.estimators.compositions import clr
from sweep.inference.estimators.correlation import pearson
from sweep.inference.estimators.lasso import Glasso, Neighbourhoods
from sweep.inference.spread import each


def _select(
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
    """Lower the penalty for as long as subsamples of the hosts agree on the edges.

    Their disagreement is 4 θ (1 - θ) over all pairs, where θ is the share that have an edge. That
    is SPIEC-EASI's scale, twice that of Liu, Roeder and Wasserman (2010).
    """
    profiles = table.T if scale == "absolute" else clr(table.T, pseudocount)
    species, hosts = profiles.shape
    whole = method(correlation(profiles))
    largest = max(np.abs(whole.correlation - np.eye(species)).max(), 1e-6)
    size = math.floor(10 * math.sqrt(hosts) if hosts > 144 else 0.8 * hosts)
    drawn = (generator.choice(hosts, size, replace=False) for _ in range(subsamples))
    fits = [method(correlation(profiles[:, some])) for some in drawn]

    stability = np.zeros((species, species))
    for n, penalty in enumerate(largest * np.geomspace(1, min_ratio, penalties)):
        share = np.zeros((species, species))
        for linked in each(partial(_links, penalty), fits, f"Subsamples at penalty {n + 1}"):
            share += linked
        share /= subsamples
        if n and 4 * (share * (1 - share)).sum() >= stars * species * (species - 1):
            break
        stability = share
        whole.fit(penalty * (1 + 1e-12))  # At the largest, rounding must not make an edge.
    association = whole.association
    evidence = stability + np.tanh(abs(association)) / (2 * subsamples)  # That only breaks ties.
    return {"association": association, "stability": stability, "evidence": evidence}


def _links(penalty: float, fit: Neighbourhoods) -> Flags:
    fit.fit(penalty)
    return np.asarray((fit.coefficients != 0) | (fit.coefficients.T != 0))


neighbourhood, glasso = partial(_select, Neighbourhoods), partial(_select, Glasso)


def correlation(profiles: Floats) -> Floats:
    """A species that is constant here correlates with no other."""
    varies = np.ptp(profiles, axis=1) > 1e-12 * abs(profiles).max(axis=1)
    matrix = np.nan_to_num(pearson(profiles[None], varies[None])[0])
    np.fill_diagonal(matrix, 1)
    return np.asarray(matrix)
