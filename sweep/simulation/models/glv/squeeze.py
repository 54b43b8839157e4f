"""A proof of a single outcome, by bounds on where each species can end up.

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
from sweep.simulation.models.glv.hosts import FIRST, NEXT

SWEEPS = 200  # For each of the two stages.
_STILL, _MET = 1e-12, 1e-9


@kernel
def squeeze(
    targets: Array, sources: Array, capacity: Floats, alpha: Floats, initial: Floats
) -> Flags:
    hosts, species = capacity.shape
    by_species, by_arc, by_host = scratch(3, species), scratch(1, len(sources))[0], scratch(1, 1)[0]
    lanes, effect, proven = as_lanes(by_species), as_lanes(by_arc), np.empty(hosts, np.bool_)
    base, low, high = lanes[0], lanes[1], lanes[2]
    for first in range(0, hosts, WIDTH):
        gather(capacity, first, by_species[0])
        gather(initial, first, by_species[1])
        gather(alpha, first, by_arc)
        for i in range(species):
            high[i] = base[i] = where(low[i] > 0.0, base[i], 0.0)
            low[i] = fill(0.0)
        # First the upper bounds rise to what benefits alone would give, if that is finite.
        good = fill(1.0)
        for tightening in range(2):
            moving = good
            for _ in range(SWEEPS):
                moved, arc = fill(0.0), FIRST
                for i in range(species):
                    least = most = fill(1.0)
                    while targets[arc] == i:
                        one, other = (
                            effect[arc] * low[sources[arc]],
                            effect[arc] * high[sources[arc]],
                        )
                        least += smaller(one, other)
                        most += larger(one, other)
                        arc += NEXT
                    least, most = base[i] * larger(0.0, least), base[i] * larger(0.0, most)
                    least = where(moving * tightening > 0.0, least, low[i])
                    most = where(moving > 0.0, most, high[i])
                    change = magnitude(most - high[i]) + magnitude(least - low[i])
                    moved = where(change > (most + base[i]) * _STILL, 1.0, moved)
                    low[i], high[i] = least, most
                moving = moved
                if not any_lane(moving > 0.0):
                    break
            good = good if tightening else good - moving
        for i in range(species):
            good = where(high[i] - low[i] < (low[i] + base[i]) * _MET + 1e-300, good, 0.0)
        as_lanes(by_host)[0] = good
        for lane in range(min(WIDTH, hosts - first)):
            proven[first + lane] = by_host[0, lane] > 0
    return proven
