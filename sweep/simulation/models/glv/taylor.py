"""The explicit integrator: it steps WIDTH hosts at once, each by its own lengths.

A series gives a step's length before it is taken, and the state anywhere within it, so a host's
path does not depend on which times are sampled.
"""

import math

import numpy as np

from sweep.arrays import Array, Floats
from sweep.compiled.kernels import inlined, kernel
from sweep.compiled.lanes import (
    WIDTH,
    LaneArray,
    Lanes,
    any_lane,
    as_lanes,
    exp,
    fill,
    gather,
    larger,
    magnitude,
    scratch,
    where,
)
from sweep.simulation.models.glv.contraction import prove_stable
from sweep.simulation.models.glv.hosts import FIRST, NEXT, RUNAWAY, Fate
from sweep.simulation.models.glv.series import (
    MAX_RISE,
    ORDER,
    Model,
    expand,
    integrate_series,
    is_stiff,
    step_length,
)

STIFFNESS_EVERY = 8  # Steps between looks at it.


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
    caution: float,
    stiff_steps: float,
    most_steps: int,
    state: Floats,
    fate: Array,
    paused: Floats,
    progress: Floats,
) -> int:
    """Fill state[time, host, species] and fate[host], and count the hosts that stopped early.

    Those are NaN from then on. Each host's times[host] must ascend. A host that stops leaves its
    log gains in paused[host], and its time and last step in progress[host].
    """
    hosts, species = growth.shape
    samples = times.shape[1]
    # Plain arrays where single hosts are read or written, and views of them as lanes.
    by_species, by_arc, by_host = scratch(6, species), scratch(1, len(sources))[0], scratch(1, 5)[0]
    lanes, effect, host = as_lanes(by_species), as_lanes(by_arc), as_lanes(by_host)
    model = targets, sources, lanes[0], effect
    crowding, origin, sample, gained, rise = lanes[1], lanes[2], lanes[3], lanes[4], lanes[5]
    sampled = by_species[3]
    due, marked, pace, elapsed, last = range(5)  # Rows of `by_host`. A finished host is never due.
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
        tolerance = where(stable > 0.0, rtol, rtol * caution)
        host[pace], ceiling = _prepare(model, crowding, origin, rise)
        host[due] = fill(math.inf)
        for lane in range(used):
            taken[lane], fate[first + lane] = 0, Fate.DONE.value
            by_host[due, lane] = math.log(1 + times[first + lane, 0] * by_host[pace, lane])
        now = wasted = fill(0.0)  # log(s / t0), and the steps that stiffness has cut short.
        clock = offset = 1.0 / host[pace]
        for i in range(species):
            gained[i], w[i, 0] = now, crowding[i] * clock

        for step in range(1, most_steps + 1):
            expand(model, clock, w, g)
            # Errors pile up along a cycle, so later steps get less: their sum stays bounded.
            share = max(1 / (1 + (step / 20) ** 3), caution)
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

            if step % STIFFNESS_EVERY == 0:
                wasted += where(is_stiff(w, length), STIFFNESS_EVERY, 0.0)
            now, clock, total = end, offset * exp(end), fill(0.0)
            for i in range(species):
                gained[i] += rise[i]
                factor = exp(gained[i])
                w[i, 0] = crowding[i] * factor * clock
                total += origin[i] * factor
            going = Fate.DONE.value if step < most_steps else Fate.UNFINISHED.value
            outcome = where(wasted > stiff_steps, Fate.STIFF.value, going)
            outcome = where(total < ceiling, outcome, Fate.DIVERGED.value)
            stopped = (outcome > 0.0) & (host[due] < math.inf)
            if any_lane(stopped):
                host[marked] = where(stopped, outcome, 0.0)
                host[due] = where(stopped, math.inf, host[due])
                host[elapsed], host[last] = clock - offset, clock * length
                for lane in range(used):
                    if by_host[marked, lane]:
                        fate[first + lane] = by_host[marked, lane]
                        progress[first + lane, 0] = by_host[elapsed, lane]
                        progress[first + lane, 1] = by_host[last, lane]
                        for i in range(species):
                            paused[first + lane, i] = by_species[4, i, lane]
                        stops += 1
                        for at in range(taken[lane], samples):
                            for i in range(species):
                                state[at, first + lane, i] = math.nan
    return stops
