"""The fixed point beside a state, by Newton's method, for WIDTH hosts at once."""

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.compiled.kernels import kernel
from sweep.compiled.lanes import (
    WIDTH,
    as_lanes,
    fill,
    gather,
    larger,
    magnitude,
    scratch,
    where,
)
from sweep.simulation.models.glv.elimination import Pattern, decompose, solve
from sweep.simulation.models.glv.rosenbrock import balance

NEAR = 1e-4  # How close, relatively, the state must be to the point.
NEUTRAL = 1e-10  # Relative growth that counts as none.
DAMPING = 1e-7  # This trace keeps a host that rests on a line of equilibria where it is.
ITERATIONS = 6


@kernel
def polish(
    targets: Array,
    sources: Array,
    pattern: Pattern,
    capacity: Floats,
    alpha: Floats,
    initial: Floats,
    state: Floats,
) -> Flags:
    """Move each state to its point. Say which were near one that no lost species could invade."""
    hosts, species = capacity.shape
    by_species, by_arc, by_host = scratch(9, species), scratch(2, len(sources)), scratch(1, 1)[0]
    lanes, entries = as_lanes(by_species), as_lanes(scratch(1, len(pattern[2])))[0]
    own, present, start, point, net = lanes[0], lanes[1], lanes[2], lanes[3], lanes[4]
    weight, alive, diagonal, work = lanes[5], lanes[6], lanes[7], lanes[8]
    effect, response = as_lanes(by_arc)[0], as_lanes(by_arc)[1]
    near = np.empty(hosts, np.bool_)

    for first in range(0, hosts, WIDTH):
        gather(capacity, first, by_species[0])
        gather(initial, first, by_species[1])
        gather(state, first, by_species[2])
        gather(alpha, first, by_arc[0])
        for i in range(species):
            weight[i] = own[i] = 1.0 / own[i]
        for arc in range(len(sources)):
            weight[sources[arc]] = larger(weight[sources[arc]], magnitude(effect[arc]))
        balance(targets, sources, own, effect, start, net)
        for i in range(species):
            lost = (start[i] * weight[i] < NEAR) & (net[i] < 0.0)
            alive[i] = where(lost, 0.0, where(present[i] > 0.0, 1.0, 0.0))
            point[i] = start[i] = start[i] * alive[i]
            diagonal[i] = where(alive[i] > 0.0, start[i] * own[i] + DAMPING, 1.0)
        # The Jacobian for relative changes in the survivors, but for their growth rates.
        for arc in range(len(sources)):
            response[arc] = 0.0 - alive[targets[arc]] * effect[arc] * start[sources[arc]]
        decompose(pattern, diagonal, response, entries, work)
        for iteration in range(ITERATIONS + 1):
            balance(targets, sources, own, effect, point, net)
            if iteration < ITERATIONS:
                for i in range(species):
                    net[i] = net[i] * alive[i]
                solve(pattern, entries, net)
                for i in range(species):
                    point[i] += start[i] * net[i]

        for i in range(species):
            work[i] = 1.0 + own[i] * start[i]  # The size of the terms, which sets their rounding.
        for arc in range(len(sources)):
            work[targets[arc]] += magnitude(response[arc])
        good = fill(1.0)
        for i in range(species):
            moved = magnitude(point[i] - start[i])
            rests = (magnitude(net[i]) < work[i] * 1e-13) & (moved < start[i] * NEAR)
            stays_out = where(net[i] < NEUTRAL, good, where(present[i] > 0.0, 0.0, good))
            good = where(alive[i] > 0.0, where(rests, good, 0.0), stays_out)
        as_lanes(by_host)[0] = good
        for lane in range(min(WIDTH, hosts - first)):
            near[first + lane] = by_host[0, lane] > 0
            for i in range(species):
                state[first + lane, i] = by_species[3, i, lane]
    return near
