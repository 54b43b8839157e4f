"""A directed estimator. Where species i is present at equilibrium, N_i = K_i + Σ_j K_i α_ij N_j.

So a sparse regression of each species on the others, over the hosts that have it, gives direction
and sign (the idea is from Xiao et al. 2017). Least squares proposes the partners and measures their
effects, and tests on ranks decide which to believe. Matrices are (species, partner).
"""

import numpy as np

from sweep.arrays import Floats
from sweep.inference.estimators.equilibrium.arcs import TestedArcs
from sweep.inference.estimators.equilibrium.background import Background
from sweep.inference.estimators.equilibrium.equations import fit_community
from sweep.inference.estimators.equilibrium.exclusions import chance_of_so_few_meetings, driven_out
from sweep.inference.estimators.equilibrium.rank_test import z_of_p_value
from sweep.inference.spread import map_parts


def steady_state(table: Floats, scale: str, rounds: int) -> dict[str, Floats]:
    """Return the slope, p-value and evidence of every arc, from a (host, species) table.

    Unless the scale is absolute, the hosts' unknown totals are refined in so many `rounds`.
    """
    profiles = np.ascontiguousarray(np.maximum(table.T, 0))
    community = fit_community(profiles, scale, rounds)
    background = Background(profiles, community.abundances, scale)
    arcs = TestedArcs(profiles, scale, community, background)

    slope, p_value, evidence = np.full((3, len(profiles), len(profiles)), np.nan)
    fitted = list(community.equations)
    for species, support in zip(fitted, map_parts(arcs.into, fitted, "Tests"), strict=True):
        slope[species] = community.equations[species].slopes
        p_value[species], evidence[species] = support

    # A partner that always drives a species out is in none of its hosts, so no regression sees it.
    present = profiles > 0
    usual = community.abundances.sum(axis=1) / np.maximum(present.sum(axis=1), 1)
    for species, partner in np.argwhere(driven_out(present)):
        chance = chance_of_so_few_meetings(present, species, partner, background)
        # This is the weakest slope at which the partner's usual level leaves none of the species.
        slope[species, partner] = -usual[species] / usual[partner]
        p_value[species, partner] = chance
        evidence[species, partner] = z_of_p_value(chance)
    return {"association": slope, "p_value": p_value, "evidence": evidence}
