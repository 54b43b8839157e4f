"""True abundances at the sampling times, cleared of solver error."""

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.ecology.solver.hosts import Hosts
from sweep.ecology.solver.lanes import kernel
from sweep.ecology.solver.trajectory import follow
from sweep.study.settings import Dynamics

# Relative distances within which two hosts' values may differ by solver error alone.
TOLERANCES_APART = 5.0
AT_EQUILIBRIUM = 1e-10


def sample(
    hosts: Hosts, equilibrium: Floats, times: Floats, dynamics: Dynamics, rtol: float
) -> Floats:
    """The (time, host, species) abundances at ascending times, of which the last may be inf."""
    finite = times.searchsorted(np.inf)
    state = np.empty((len(times), *equilibrium.shape))
    if finite:
        state[:finite] = follow(hosts, times[:finite], rtol)[0]
    state[finite:] = equilibrium
    for time, table in zip(times, state, strict=True):
        if time > 0:
            bound = AT_EQUILIBRIUM if time == np.inf else TOLERANCES_APART * rtol
            tie(table, table.T.argsort(axis=1), bound)
    state[state < dynamics.extinct_below] = 0
    return state


@kernel
def tie(table: Floats, order: Indices, bound: float) -> None:
    """Set equal a species' values that agree across hosts to within `bound`, relatively.

    Otherwise a rank correlation reads the error as signal. Each group of values ends at the widest
    gap within reach of its first, so a tight cluster is never cut in two. `order` sorts each
    species' column of the (host, species) table.
    """
    hosts, species = table.shape
    ranked = np.empty(hosts + 1)
    for i in range(species):
        count = 0
        while count < hosts and not np.isnan(table[order[i, count], i]):
            ranked[count] = table[order[i, count], i]
            count += 1
        ranked[count] = np.inf
        first = 0
        while first < count:
            reach, last, n = ranked[first] * (1 + bound), first, first + 1
            while ranked[n] <= reach:
                if ranked[n + 1] - ranked[n] >= ranked[last + 1] - ranked[last]:
                    last = n
                n += 1
            if ranked[last] > ranked[first]:
                for n in range(first, last + 1):
                    table[order[i, n], i] = ranked[(first + last) // 2]
            first = last + 1
