"""The compiled integrator: it steps WIDTH hosts at once, each by its own lengths.

A series gives a step's length before it is taken, and the state anywhere within it, so a host's
path does not depend on which times are sampled.
"""

import math

import numpy as np

from sweep.arrays import Array, Floats
from sweep.ecology.solver.contraction import prove_stable
from sweep.ecology.solver.hosts import FIRST, NEXT, RUNAWAY, Fate
from sweep.ecology.solver.lanes import (
    WIDTH,
    LaneArray,
    Lanes,
    any_lane,
    as_lanes,
    exp,
    fill,
    gather,
    inlined,
    kernel,
    larger,
    magnitude,
    scratch,
    where,
)
from sweep.ecology.solver.series import (
    MAX_RISE,
    ORDER,
    Model,
    bend,
    expand,
    integrate_series,
    step_length,
)

# Errors fade in a host that provably has one stable state. Cycles and saddles can magnify them,
# so any other host gets this share of the tolerance.
CAUTION = 1e-3
# A host whose path is still straight over a step after this many is left to an implicit method.
STIFF_STEPS = 50_000


@inlined
def _prepare(
    model: Model, capacity: LaneArray, origin: LaneArray, unit: LaneArray
) -> tuple[Lanes, Lanes]:
    """In place, turn α into E, and K into x at t = 0. Return 1/t0 and a runaway's abundance."""
    targets, sources, rate, effect = model
    pace = scale = fill(0.0)
    for i in range(len(rate)):
        scale = larger(scale, larger(capacity[i], origin[i]))
        pace = larger(pace, rate[i])
        unit[i] = capacity[i] / rate[i]
    arc = FIRST
    for i in range(len(rate)):
        rate[i] = where(origin[i] > 0.0, rate[i], 0.0)
        capacity[i] = origin[i] / unit[i]
        change = rate[i] - capacity[i]
        while targets[arc] == i:
            change += rate[i] * effect[arc] * origin[sources[arc]]
            effect[arc] = rate[i] * effect[arc] * unit[sources[arc]]
            arc += NEXT
        pace = larger(magnitude(change), pace)  # A host that starts as NaN must end as NaN.
    return pace, scale * RUNAWAY


@kernel
def advance(
    targets: Array,
    sources: Array,
    growth: Floats,
    capacity: Floats,
    alpha: Floats,
    initial: Floats,
    times: Floats,
    rtol: float,
    state: Floats,
    fate: Array,
) -> int:
    """Fill state[time, host, species] and fate[host], and count the hosts that stopped early.

    Those are NaN from then on. Each host's times[host] must ascend.
    """
    hosts, species = growth.shape
    samples = times.shape[1]
    # Plain arrays where single hosts are read or written, and views of them as lanes.
    by_species, by_arc, by_host = scratch(6, species), scratch(1, len(sources))[0], scratch(1, 3)[0]
    lanes, effect, host = as_lanes(by_species), as_lanes(by_arc), as_lanes(by_host)
    model = targets, sources, lanes[0], effect
    crowding, origin, sample, gained, rise = lanes[1], lanes[2], lanes[3], lanes[4], lanes[5]
    sampled = by_species[3]
    due, marked, pace = 0, 1, 2  # Rows of `by_host`. A finished host is due at infinity.
    w, g = as_lanes(scratch(species, ORDER)), as_lanes(scratch(species, ORDER))
    powers = as_lanes(scratch(1, ORDER))[0]
    taken, stops = np.empty(WIDTH, np.uintp), 0

    for first in range(0, hosts, WIDTH):
        used = min(WIDTH, hosts - first)
        gather(growth, first, by_species[0])
        gather(capacity, first, by_species[1])  # `_prepare` makes this the crowding, x at t = 0.
        gather(initial, first, by_species[2])
        gather(alpha, first, by_arc)
        stable = prove_stable(targets, sources, crowding, effect, origin, rise)
        tolerance = where(stable > 0.0, rtol, rtol * CAUTION)
        host[pace], ceiling = _prepare(model, crowding, origin, rise)
        host[due] = fill(math.inf)
        for lane in range(used):
            taken[lane], fate[first + lane] = 0, Fate.DONE.value
            by_host[due, lane] = math.log(1 + times[first + lane, 0] * by_host[pace, lane])
        now = fill(0.0)  # log(s / t0)
        clock = offset = 1.0 / host[pace]
        for i in range(species):
            gained[i], w[i, 0] = now, crowding[i] * clock

        for step in range(1, 2**62):
            expand(model, clock, w, g)
            # Errors pile up along a cycle, so later steps get less: their sum stays bounded.
            share = max(1 / (1 + (step / 20) ** 3), 1e-3)
            length = step_length(g, larger(tolerance * share, 1e-15))
            length = where(host[due] < math.inf, length, 0.0)
            while True:
                too_far = integrate_series(g, length, powers, rise) > 1.5 * MAX_RISE
                if not any_lane(too_far & (length > 0.0)):
                    break
                length = where(too_far, length * 0.5, length)

            end = now + length
            while any_lane(host[due] < end):
                reached = host[due] < end
                integrate_series(g, where(reached, host[due] - now, 0.0), powers, sample)
                for i in range(species):
                    sample[i] = origin[i] * exp(gained[i] + sample[i])
                host[marked] = where(reached, 1.0, 0.0)
                for lane in range(used):
                    if by_host[marked, lane]:
                        m = np.uintp(first + lane)
                        for i in range(species):
                            state[taken[lane], m, i] = sampled[i, lane]
                        taken[lane] += 1
                        if taken[lane] < samples:
                            later = times[m, taken[lane]] * by_host[pace, lane]
                            by_host[due, lane] = math.log(1 + later)
                        else:
                            by_host[due, lane] = math.inf
            if not any_lane(host[due] < math.inf):
                break

            now, clock, total = end, offset * exp(end), fill(0.0)
            for i in range(species):
                gained[i] += rise[i]
                factor = exp(gained[i])
                w[i, 0] = crowding[i] * factor * clock
                total += origin[i] * factor
            outcome = where(total < ceiling, Fate.DONE.value, Fate.DIVERGED.value)
            if step % STIFF_STEPS == 0:
                outcome = where(bend(g, length) < 1e-3, Fate.STIFF.value, outcome)
            stopped = (outcome > 0.0) & (host[due] < math.inf)
            if any_lane(stopped):
                host[marked] = where(stopped, outcome, 0.0)
                host[due] = where(stopped, math.inf, host[due])
                for lane in range(used):
                    if by_host[marked, lane]:
                        fate[first + lane] = by_host[marked, lane]
                        stops += 1
                        for at in range(taken[lane], samples):
                            for i in range(species):
                                state[at, first + lane, i] = math.nan
    return stops
