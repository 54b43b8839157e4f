"""A directed estimator. Where species i is present at equilibrium, N_i = K_i + Σ_j K_i α_ij N_j.

So a sparse regression of each species on the others, over the hosts that have it, gives direction
and sign (the idea is from Xiao et al. 2017). Least squares proposes the partners and measures their
effects, and tests on ranks decide which to believe. Matrices are (species, partner).
"""

import numpy as np

from sweep.arrays import Floats
from sweep.inference.estimators.equilibrium.arcs import Arcs
from sweep.inference.estimators.equilibrium.background import Background
from sweep.inference.estimators.equilibrium.equations import fit_community
from sweep.inference.estimators.equilibrium.exclusions import chance_of_so_few_meetings, driven_out
from sweep.inference.estimators.equilibrium.scores import deviate
from sweep.inference.spread import each


def steady_state(table: Floats, scale: str, rounds: int) -> dict[str, Floats]:
    """Estimate and test every arc of a (host, species) table."""
    profiles = np.ascontiguousarray(np.maximum(table.T, 0))
    community = fit_community(profiles, scale, rounds)
    background = Background(profiles, community.abundances, scale)
    arcs = Arcs(profiles, scale, community, background)

    slope, p_value, evidence = np.full((3, len(profiles), len(profiles)), np.nan)
    fitted = list(community.equations)
    for species, support in zip(fitted, each(arcs.into, fitted, "Tests"), strict=True):
        slope[species] = community.equations[species].slopes
        p_value[species] = support.p_value
        evidence[species] = support.evidence

    present = profiles > 0
    level = community.abundances.sum(axis=1) / np.maximum(present.sum(axis=1), 1)
    for species, partner in np.argwhere(driven_out(present)):
        chance = chance_of_so_few_meetings(present, species, partner, background)
        slope[species, partner] = -level[species] / level[partner]  # The least that would do it.
        p_value[species, partner] = chance
        evidence[species, partner] = deviate(chance)
    return {"association": slope, "p_value": p_value, "evidence": evidence}
