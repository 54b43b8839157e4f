"""A proof that a host has a single outcome, by bounds on where each species can end up.

No species ends above what its capacity, its helpers' upper bounds and its harmers' lower bounds
allow, nor below the converse. Each bound tightens others, and a species whose upper bound reaches 0
stops mattering. If they all meet, every path ends there.
"""

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.compiled.kernels import kernel
from sweep.compiled.lanes import (
    WIDTH,
    any_lane,
    as_lanes,
    fill,
    gather,
    larger,
    magnitude,
    scratch,
    smaller,
    where,
)
from sweep.simulation.models.glv.equation import FIRST, NEXT

SWEEPS = 200  # For each of the two stages.
_STILL = 1e-12  # A relative change that counts as none.
_MET = 1e-9  # A relative gap between two bounds that counts as none.
_CAPACITY, _LOW, _HIGH = range(3)  # The rows of the scratch array by species.


@kernel
def bounds_meet(
    targets: Array, sources: Array, capacities: Floats, alpha: Floats, initial: Floats
) -> Flags:
    """Return, for each host, whether every species' upper and lower bounds meet."""
    hosts, species = capacities.shape
    proven = np.empty(hosts, np.bool_)
    by_species, by_arc, by_host = scratch(3, species), scratch(1, len(sources))[0], scratch(1, 1)[0]
    lanes, effect = as_lanes(by_species), as_lanes(by_arc)
    capacity, low, high = lanes[_CAPACITY], lanes[_LOW], lanes[_HIGH]
    for first in range(0, hosts, WIDTH):
        gather(capacities, first, by_species[_CAPACITY])
        gather(initial, first, by_species[_HIGH])
        gather(alpha, first, by_arc)
        for i in range(species):
            high[i] = capacity[i] = where(high[i] > 0.0, capacity[i], 0.0)
            low[i] = fill(0.0)

        # First only the upper bounds move: they rise to what benefits alone would give, and the
        # proof fails if that is not finite. In the second stage both bounds tighten.
        holds = fill(1.0)
        for is_tightening in range(2):
            moving = holds
            for _ in range(SWEEPS):
                moved = fill(0.0)
                arc = FIRST
                for i in range(species):
                    least = most = fill(1.0)
                    while targets[arc] == i:
                        at_low = effect[arc] * low[sources[arc]]
                        at_high = effect[arc] * high[sources[arc]]
                        least += smaller(at_low, at_high)
                        most += larger(at_low, at_high)
                        arc += NEXT
                    least = capacity[i] * larger(0.0, least)
                    least = where(moving * is_tightening > 0.0, least, low[i])
                    most = where(moving > 0.0, capacity[i] * larger(0.0, most), high[i])
                    change = magnitude(most - high[i]) + magnitude(least - low[i])
                    moved = where(change > (most + capacity[i]) * _STILL, 1.0, moved)
                    low[i], high[i] = least, most
                moving = moved
                if not any_lane(moving > 0.0):
                    break
            if not is_tightening:
                holds = holds - moving

        for i in range(species):
            holds = where(high[i] - low[i] < (low[i] + capacity[i]) * _MET + 1e-300, holds, 0.0)
        as_lanes(by_host)[0] = holds
        for lane in range(min(WIDTH, hosts - first)):
            proven[first + lane] = by_host[0, lane] > 0
    return proven
