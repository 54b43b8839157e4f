"""The implicit integrator, which carries on with hosts that have become stiff.

It is Hairer and Wanner's fourth-order RODAS on log abundance, for WIDTH hosts at once. Near an
equilibrium its steps grow without limit, so even very late times are cheap.
"""

import math

import numpy as np

from sweep.arrays import Array, Floats
from sweep.compiled.kernels import inlined, kernel, shared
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
    rough_log,
    scratch,
    smaller,
    where,
)
from sweep.simulation.models.glv.elimination import Pattern, decompose, solve
from sweep.simulation.models.glv.hosts import FIRST, NEXT, RUNAWAY, Fate

GAMMA, STAGES = 0.25, 6
_FIFTH = (1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895)
# What each stage takes from the earlier ones: for the state, and for the right-hand side.
_STATE = np.array(
    [
        (0, 0, 0, 0, 0),
        (1.544, 0, 0, 0, 0),
        (0.9466785280815826, 0.2557011698983284, 0, 0, 0),
        (3.314825187068521, 2.896124015972201, 0.9986419139977817, 0, 0),
        (*_FIFTH, 0),
        (*_FIFTH, 1),
    ]
)
_SLOPE = np.array(
    [
        (0, 0, 0, 0, 0),
        (-5.6688, 0, 0, 0, 0),
        (-2.430093356833875, -0.2063599157091915, 0, 0, 0),
        (-0.1073529058151375, -9.594562251023355, -20.47028614809616, 0, 0),
        (7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616, 0),
        (
            *(8.083246795921522, -7.981132988064893, -31.52159432874371),
            *(16.31930543123136, -6.058818238834054),
        ),
    ]
)

# Rows of the table of lanes by species. The stages come first.
_RATE, _SELF, _ORIGIN, _GAINED, _NEXT, _ASIDE, _LEVEL, _DIAGONAL, _WORK = range(STAGES, STAGES + 9)
# The arcs' targets and sources, the pattern, the table by species, α and space by arc, the factors.
Work = tuple[Array, Array, Pattern, LaneArray, LaneArray, LaneArray]


@inlined
def balance(
    targets: Array, sources: Array, own: LaneArray, alpha: LaneArray, n: LaneArray, out: LaneArray
) -> None:
    """1 - N / K + α N: each species' growth per head, over its growth rate. `own` is 1 / K."""
    arc = FIRST
    for i in range(len(n)):
        total = 1.0 - own[i] * n[i]
        while targets[arc] == i:
            total += alpha[arc] * n[sources[arc]]
            arc += NEXT
        out[i] = total


@shared
def _step(work: Work, length: LaneArray, row: np.intp) -> None:
    """Put the log gains after length[0] in this row. The last stage is left as their error."""
    targets, sources, pattern, table, by_arc, entries = work
    rate, level, gained, trial = table[_RATE], table[_LEVEL], table[_GAINED], table[row]
    species, pace = len(rate), 1.0 / length[0]
    for stage in range(STAGES):
        for i in range(species):
            log = gained[i]
            for earlier in range(stage):
                log += table[earlier, i] * _STATE[stage, earlier]
            trial[i], level[i] = log, table[_ORIGIN, i] * exp(log)
        if stage == 0:
            for i in range(species):
                table[_DIAGONAL, i] = pace * (1 / GAMMA) + rate[i] * table[_SELF, i] * level[i]
            for arc in range(len(sources)):
                by_arc[1, arc] = 0.0 - rate[targets[arc]] * by_arc[0, arc] * level[sources[arc]]
            decompose(pattern, table[_DIAGONAL], by_arc[1], entries, table[_WORK])
        slope = table[stage]
        balance(targets, sources, table[_SELF], by_arc[0], level, slope)
        for i in range(species):
            carried = fill(0.0)
            for earlier in range(stage):
                carried += table[earlier, i] * _SLOPE[stage, earlier]
            slope[i] = slope[i] * rate[i] + carried * pace
        solve(pattern, entries, slope)
    for i in range(species):
        trial[i] += table[STAGES - 1, i]


@inlined
def _error(table: LaneArray, tolerance: float) -> Lanes:
    """The step's largest error over what is allowed. A species far down may err in proportion."""
    worst = fill(0.0)
    for i in range(table.shape[1]):
        allowed = larger(1.0, table[_GAINED, i] * -0.1) * tolerance
        worst = larger(worst, smaller(magnitude(table[STAGES - 1, i]) / allowed, 1e30))
    return worst


@kernel
def carry_on(
    targets: Array,
    sources: Array,
    pattern: Pattern,
    growth: Floats,
    capacity: Floats,
    alpha: Floats,
    initial: Floats,
    gained: Floats,
    progress: Floats,
    times: Floats,
    tolerance: float,
    most_steps: int,
    state: Floats,
    fate: Array,
) -> None:
    """Fill what is NaN of state[time, host, species], and set fate[host].

    Each host has `gained` in log abundance by progress[host, 0], with a step of progress[host, 1].
    """
    hosts, species = growth.shape
    samples = times.shape[1]
    by_species, by_arc = scratch(_WORK + 1, species), scratch(2, len(sources))
    by_host, entries = scratch(1, 5)[0], as_lanes(scratch(1, len(pattern[2])))[0]
    table, host = as_lanes(by_species), as_lanes(by_host)
    work = targets, sources, pattern, table, as_lanes(by_arc), entries
    now, length, aside, due, marked = range(5)  # Rows of `by_host`. A finished host is never due.
    taken = np.zeros(WIDTH, np.uintp)

    for first in range(0, hosts, WIDTH):
        used = min(WIDTH, hosts - first)
        gather(growth, first, by_species[_RATE])
        gather(capacity, first, by_species[_SELF])
        gather(initial, first, by_species[_ORIGIN])
        gather(gained, first, by_species[_GAINED])
        gather(alpha, first, by_arc[0])
        gather(progress, first, by_host[:aside])
        ceiling = fill(0.0)
        for i in range(species):
            ceiling = larger(ceiling, larger(table[_SELF, i], table[_ORIGIN, i]) * RUNAWAY)
            table[_SELF, i] = 1.0 / table[_SELF, i]
            table[_RATE, i] = where(table[_ORIGIN, i] > 0.0, table[_RATE, i], 0.0)
        host[due] = fill(math.inf)
        for lane in range(used):
            taken[lane], fate[first + lane] = 0, Fate.UNFINISHED.value
            while not math.isnan(state[taken[lane], first + lane, 0]):
                taken[lane] += 1
            by_host[due, lane] = times[first + lane, taken[lane]]

        for _ in range(most_steps):
            _step(work, host[length:], np.intp(_NEXT))
            error = _error(table, tolerance)
            accepted = (error < 1.0) & (host[due] < math.inf)
            end = where(accepted, host[now] + host[length], host[now])
            # Samples are steps aside, so that the path does not depend on which times they are.
            while any_lane(accepted & (host[due] < end)):
                host[aside] = larger(smaller(host[due], end) - host[now], host[length] * 1e-16)
                host[marked] = where(accepted & (host[due] < end), 1.0, 0.0)
                _step(work, host[aside:], np.intp(_ASIDE))
                for i in range(species):
                    table[_LEVEL, i] = table[_ORIGIN, i] * exp(table[_ASIDE, i])
                for lane in range(used):
                    if by_host[marked, lane]:
                        for i in range(species):
                            state[taken[lane], first + lane, i] = by_species[_LEVEL, i, lane]
                        taken[lane] += 1
                        if taken[lane] < samples:
                            by_host[due, lane] = times[first + lane, taken[lane]]
                        else:
                            by_host[due, lane], fate[first + lane] = math.inf, Fate.DONE.value

            total = fill(0.0)
            for i in range(species):
                table[_GAINED, i] = where(accepted, table[_NEXT, i], table[_GAINED, i])
                total += table[_ORIGIN, i] * exp(table[_GAINED, i])
            runaway = (total > ceiling) & (host[due] < math.inf)
            if any_lane(runaway):
                host[marked] = where(runaway, 1.0, 0.0)
                for lane in range(used):
                    if by_host[marked, lane]:
                        by_host[due, lane], fate[first + lane] = math.inf, Fate.DIVERGED.value
            active = host[due] < math.inf
            if not any_lane(active):
                break
            stretch = larger(0.2, smaller(6.0, exp(rough_log(error) * -0.25) * 0.85))
            host[now], host[length] = end, where(active, host[length] * stretch, host[length])
