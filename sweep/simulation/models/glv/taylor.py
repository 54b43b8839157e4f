"""The explicit integrator: it steps WIDTH hosts at once, each by its own lengths.

A series gives a step's length before it is taken, and the state anywhere within it, so a host's
path does not depend on which times are sampled. `series.py` has the equations, and their symbols.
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
from sweep.simulation.hosts import HostStatus
from sweep.simulation.models.glv.contraction import prove_stable
from sweep.simulation.models.glv.equation import FIRST, NEXT, RUNAWAY
from sweep.simulation.models.glv.series import (
    MAX_RISE,
    ORDER,
    Coefficients,
    expand,
    integrate_series,
    is_stiff,
    step_length,
)

STIFFNESS_EVERY = 8  # The number of steps from one test for stiffness to the next.

# The rows of the scratch array by species. The last two hold changes in log abundance: since time
# 0, and within the present step.
_RATE, _CROWDING, _INITIAL, _SAMPLE, _GAINED, _RISE = range(6)
# The rows of the scratch array by host. _DUE is the log time of its next sample, or inf once it
# has finished. _FLAG marks the hosts that need attention one by one, and _PACE is 1 / t0.
_DUE, _FLAG, _PACE, _ELAPSED, _LAST_STEP = range(5)


@inlined
def _prepare(
    equations: Coefficients, capacity: LaneArray, start: LaneArray, unit: LaneArray
) -> tuple[Lanes, Lanes]:
    """In place, turn α into E, and K into x at t = 0. `unit` is space for K / r.

    Return 1 / t0, which is the fastest rate at the start, and the total at which a host diverges.
    """
    targets, sources, rate, effect = equations
    pace = scale = fill(0.0)
    for i in range(len(rate)):
        scale = larger(scale, larger(capacity[i], start[i]))
        pace = larger(pace, rate[i])
        unit[i] = capacity[i] / rate[i]
    arc = FIRST
    for i in range(len(rate)):
        rate[i] = where(start[i] > 0.0, rate[i], 0.0)
        capacity[i] = start[i] / unit[i]
        change = rate[i] - capacity[i]
        while targets[arc] == i:
            change += rate[i] * effect[arc] * start[sources[arc]]
            effect[arc] = rate[i] * effect[arc] * unit[sources[arc]]
            arc += NEXT
        pace = larger(magnitude(change), pace)  # A host that starts as NaN must end as NaN.
    return pace, scale * RUNAWAY


@kernel
def integrate_explicitly(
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
    status: Array,
    log_gains: Floats,
    time_and_step: Floats,
) -> int:
    """Fill state[time, host, species] and status[host], and count the hosts that stopped early.

    `state` must start as NaN and `status` as DONE, and each host's times[host] must ascend. A host
    stops if it diverges, if it has taken `most_steps`, or if stiffness has cut short more than
    `stiff_steps`. It then leaves its changes in log abundance in log_gains[host], and its time and
    last step in time_and_step[host].
    """
    hosts, species = growth.shape
    samples = times.shape[1]
    by_species, by_arc, by_host = scratch(6, species), scratch(1, len(sources))[0], scratch(1, 5)[0]
    lanes, effect, host = as_lanes(by_species), as_lanes(by_arc), as_lanes(by_host)
    equations = Coefficients(targets, sources, lanes[_RATE], effect)
    crowding, start = lanes[_CROWDING], lanes[_INITIAL]
    sample, gained, rise = lanes[_SAMPLE], lanes[_GAINED], lanes[_RISE]
    w, g = as_lanes(scratch(species, ORDER)), as_lanes(scratch(species, ORDER))
    powers = as_lanes(scratch(1, ORDER))[0]
    taken = np.empty(WIDTH, np.uintp)  # The number of samples that each host has given.
    stops = 0

    for first in range(0, hosts, WIDTH):
        used = min(WIDTH, hosts - first)
        gather(growth, first, by_species[_RATE])
        gather(capacity, first, by_species[_CROWDING])  # `_prepare` converts it.
        gather(initial, first, by_species[_INITIAL])
        gather(alpha, first, by_arc)
        stable = prove_stable(targets, sources, crowding, effect, start, rise)
        tolerance = where(stable > 0.0, rtol, rtol * caution)
        host[_PACE], ceiling = _prepare(equations, crowding, start, rise)
        host[_DUE] = fill(math.inf)
        for lane in range(used):
            taken[lane] = 0
            by_host[_DUE, lane] = math.log(1 + times[first + lane, 0] * by_host[_PACE, lane])
        now = fill(0.0)  # The log time, log(s / t0).
        wasted = fill(0.0)  # The steps that stiffness has cut short.
        clock = offset = 1.0 / host[_PACE]  # s and t0.
        for i in range(species):
            gained[i] = fill(0.0)
            w[i, 0] = crowding[i] * clock

        for step in range(1, most_steps + 1):
            # Choose each host's step, and halve it while any species would rise too far.
            expand(equations, clock, w, g)
            # Errors pile up along a cycle, so later steps get less: their sum stays bounded.
            share = max(1 / (1 + (step / 20) ** 3), caution)
            length = step_length(g, larger(tolerance * share, 1e-15))
            length = where(host[_DUE] < math.inf, length, 0.0)
            while True:
                too_far = integrate_series(g, length, powers, rise) > 1.5 * MAX_RISE
                if not any_lane(too_far & (length > 0.0)):
                    break
                length = where(too_far, length * 0.5, length)

            # Read off the samples that fall within the step.
            end = now + length
            while any_lane(host[_DUE] < end):
                reached = host[_DUE] < end
                integrate_series(g, where(reached, host[_DUE] - now, 0.0), powers, sample)
                for i in range(species):
                    sample[i] = start[i] * exp(gained[i] + sample[i])
                host[_FLAG] = where(reached, 1.0, 0.0)
                for lane in range(used):
                    if by_host[_FLAG, lane]:
                        row = np.uintp(first + lane)
                        for i in range(species):
                            state[taken[lane], row, i] = by_species[_SAMPLE, i, lane]
                        taken[lane] += 1
                        if taken[lane] < samples:
                            later = times[row, taken[lane]] * by_host[_PACE, lane]
                            by_host[_DUE, lane] = math.log(1 + later)
                        else:
                            by_host[_DUE, lane] = math.inf
            if not any_lane(host[_DUE] < math.inf):
                break

            # Take the step, and set aside the hosts that cannot go on.
            if step % STIFFNESS_EVERY == 0:
                wasted += where(is_stiff(w, length), STIFFNESS_EVERY, 0.0)
            now = end
            clock = offset * exp(end)
            total = fill(0.0)
            for i in range(species):
                gained[i] += rise[i]
                factor = exp(gained[i])
                w[i, 0] = crowding[i] * factor * clock
                total += start[i] * factor
            if_healthy = HostStatus.DONE.value if step < most_steps else HostStatus.UNFINISHED.value
            new_status = where(wasted > stiff_steps, HostStatus.STIFF.value, if_healthy)
            new_status = where(total < ceiling, new_status, HostStatus.DIVERGED.value)
            stopped = (new_status > 0.0) & (host[_DUE] < math.inf)
            if any_lane(stopped):
                host[_FLAG] = where(stopped, new_status, 0.0)
                host[_DUE] = where(stopped, math.inf, host[_DUE])
                host[_ELAPSED] = clock - offset
                host[_LAST_STEP] = clock * length
                for lane in range(used):
                    if by_host[_FLAG, lane]:
                        status[first + lane] = by_host[_FLAG, lane]
                        time_and_step[first + lane, 0] = by_host[_ELAPSED, lane]
                        time_and_step[first + lane, 1] = by_host[_LAST_STEP, lane]
                        for i in range(species):
                            log_gains[first + lane, i] = by_species[_GAINED, i, lane]
                        stops += 1
    return stops
