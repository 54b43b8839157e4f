"""The fixed point beside a state, found by Newton's method for WIDTH hosts at once."""

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.compiled.kernels import kernel
from sweep.compiled.lanes import WIDTH, as_lanes, fill, gather, larger, magnitude, scratch, where
from sweep.simulation.models.glv.elimination import Pattern, decompose, solve
from sweep.simulation.models.glv.equation import NEUTRAL, relative_growth

NEAR = 1e-4  # How close, relatively, the state must be to the point.
DAMPING = 1e-7  # This trace keeps a host that rests on a line of equilibria where it is.
ITERATIONS = 6

# The rows of the scratch array by species.
_LIMITATION, _INITIAL, _START, _POINT, _GROWTH, _IMPACT, _ALIVE, _DIAGONAL, _WORK = range(9)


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
    """Move each (host, species) state, in place, to the fixed point of its surviving species.

    Return which hosts were near that point already, and have lost no species that could invade it.
    """
    hosts, species = capacity.shape
    is_near = np.empty(hosts, np.bool_)
    by_species, by_arc, by_host = scratch(9, species), scratch(2, len(sources)), scratch(1, 1)[0]
    lanes = as_lanes(by_species)
    limitation, start, point = lanes[_LIMITATION], lanes[_START], lanes[_POINT]
    growth, impact, alive, work = lanes[_GROWTH], lanes[_IMPACT], lanes[_ALIVE], lanes[_WORK]
    effect, jacobian = as_lanes(by_arc[0]), as_lanes(by_arc[1])
    factors = as_lanes(scratch(1, len(pattern.columns)))[0]

    for first in range(0, hosts, WIDTH):
        gather(capacity, first, by_species[_LIMITATION])
        gather(initial, first, by_species[_INITIAL])
        gather(state, first, by_species[_START])
        gather(alpha, first, by_arc[0])

        # A species is lost if it is declining, and too rare to affect itself or any other.
        for i in range(species):
            impact[i] = limitation[i] = 1.0 / limitation[i]
        for arc in range(len(sources)):
            impact[sources[arc]] = larger(impact[sources[arc]], magnitude(effect[arc]))
        relative_growth(targets, sources, limitation, effect, start, growth)
        for i in range(species):
            is_lost = (start[i] * impact[i] < NEAR) & (growth[i] < 0.0)
            alive[i] = where(is_lost, 0.0, where(lanes[_INITIAL, i] > 0.0, 1.0, 0.0))
            point[i] = start[i] = start[i] * alive[i]
            lanes[_DIAGONAL, i] = where(alive[i] > 0.0, start[i] * limitation[i] + DAMPING, 1.0)

        # The Jacobian is for relative changes in the survivors, and leaves out their growth rates.
        for arc in range(len(sources)):
            jacobian[arc] = 0.0 - alive[targets[arc]] * effect[arc] * start[sources[arc]]
        decompose(pattern, lanes[_DIAGONAL], jacobian, factors, work)
        for iteration in range(ITERATIONS + 1):
            relative_growth(targets, sources, limitation, effect, point, growth)
            if iteration < ITERATIONS:  # The last pass only finds the growth that is left.
                for i in range(species):
                    growth[i] = growth[i] * alive[i]
                solve(pattern, factors, growth)
                for i in range(species):
                    point[i] += start[i] * growth[i]

        # Survivors must be at rest to within rounding, which the size of their terms sets.
        for i in range(species):
            work[i] = 1.0 + limitation[i] * start[i]
        for arc in range(len(sources)):
            work[targets[arc]] += magnitude(jacobian[arc])
        passes = fill(1.0)
        for i in range(species):
            moved = magnitude(point[i] - start[i])
            rests = (magnitude(growth[i]) < work[i] * 1e-13) & (moved < start[i] * NEAR)
            if_alive = where(rests, passes, 0.0)
            if_out = where(
                growth[i] < NEUTRAL, passes, where(lanes[_INITIAL, i] > 0.0, 0.0, passes)
            )
            passes = where(alive[i] > 0.0, if_alive, if_out)
        as_lanes(by_host)[0] = passes
        for lane in range(min(WIDTH, hosts - first)):
            is_near[first + lane] = by_host[0, lane] > 0
            for i in range(species):
                state[first + lane, i] = by_species[_POINT, i, lane]
    return is_near
