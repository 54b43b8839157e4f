"""The implicit integrator, which carries on with hosts that have become stiff.

It is Hairer and Wanner's fourth-order RODAS on log abundance, for WIDTH hosts at once. Near an
equilibrium its steps grow without limit, so even very late times are cheap.
"""

import math
from typing import NamedTuple

import numpy as np

from sweep.arrays import Array, Floats
from sweep.compiled.kernels import inlined, kernel, subroutine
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
from sweep.simulation.hosts import HostStatus
from sweep.simulation.models.glv.elimination import Pattern, decompose, solve
from sweep.simulation.models.glv.equation import RUNAWAY, relative_growth

# The method's published coefficients.
GAMMA = 0.25
STAGES = 6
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
            8.083246795921522,
            -7.981132988064893,
            -31.52159432874371,
            16.31930543123136,
            -6.058818238834054,
        ),
    ]
)

# The rows of the scratch array by species, after one for each stage. First come r, 1 / K and N at
# time 0. Then the changes in log N since time 0: now, after the step, and at a sample within it.
_RATE, _LIMITATION, _INITIAL = range(STAGES, STAGES + 3)
_GAINED, _AFTER_STEP, _AT_SAMPLE = range(STAGES + 3, STAGES + 6)
_ABUNDANCE, _DIAGONAL, _WORK = range(STAGES + 6, STAGES + 9)
# The rows of the scratch array by host. _DUE is the time of its next sample, or inf once it has
# finished. _FLAG marks the hosts that need attention one by one.
_NOW, _STEP, _STEP_TO_SAMPLE, _DUE, _FLAG = range(5)


class _Workspace(NamedTuple):
    """All that a step reads and writes."""

    targets: Array
    sources: Array
    pattern: Pattern
    table: LaneArray  # The scratch array by species.
    alpha: LaneArray
    jacobian: LaneArray  # Minus the Jacobian's entries, by arc.
    factors: LaneArray


@subroutine
def _step(work: _Workspace, length: LaneArray, row: np.intp) -> None:
    """Put the changes in log abundance after a step of length[0] in this row of the table.

    The last stage's row is left holding an estimate of their error.
    """
    targets, sources, pattern, table, alpha, jacobian, factors = work
    rate, abundance, trial = table[_RATE], table[_ABUNDANCE], table[row]
    species = len(rate)
    per_time = 1.0 / length[0]
    for stage in range(STAGES):
        for i in range(species):
            log = table[_GAINED, i]
            for earlier in range(stage):
                log += table[earlier, i] * _STATE[stage, earlier]
            trial[i] = log
            abundance[i] = table[_INITIAL, i] * exp(log)
        if stage == 0:  # Every stage solves with the one matrix, 1 / (GAMMA × step) - Jacobian.
            for i in range(species):
                table[_DIAGONAL, i] = (
                    per_time * (1 / GAMMA) + rate[i] * table[_LIMITATION, i] * abundance[i]
                )
            for arc in range(len(sources)):
                jacobian[arc] = 0.0 - rate[targets[arc]] * alpha[arc] * abundance[sources[arc]]
            decompose(pattern, table[_DIAGONAL], jacobian, factors, table[_WORK])
        slope = table[stage]
        relative_growth(targets, sources, table[_LIMITATION], alpha, abundance, slope)
        for i in range(species):
            carried = fill(0.0)
            for earlier in range(stage):
                carried += table[earlier, i] * _SLOPE[stage, earlier]
            slope[i] = slope[i] * rate[i] + carried * per_time
        solve(pattern, factors, slope)
    for i in range(species):
        trial[i] += table[STAGES - 1, i]


@inlined
def _error(table: LaneArray, tolerance: float) -> Lanes:
    """Return the step's largest error, as a multiple of what is allowed.

    A species that has fallen far is allowed more, in proportion to the fall in its logarithm.
    """
    worst = fill(0.0)
    for i in range(table.shape[1]):
        allowed = larger(1.0, table[_GAINED, i] * -0.1) * tolerance
        worst = larger(worst, smaller(magnitude(table[STAGES - 1, i]) / allowed, 1e30))
    return worst


@kernel
def integrate_implicitly(
    targets: Array,
    sources: Array,
    pattern: Pattern,
    growth: Floats,
    capacity: Floats,
    alpha: Floats,
    initial: Floats,
    log_gains: Floats,
    time_and_step: Floats,
    times: Floats,
    tolerance: float,
    most_steps: int,
    state: Floats,
) -> Array:
    """Fill what is NaN of state[time, host, species], and return each host's status.

    Hosts go on from the `log_gains` and `time_and_step` that `integrate_explicitly` left.
    """
    hosts, species = growth.shape
    samples = times.shape[1]
    status = np.full(hosts, HostStatus.UNFINISHED.value, np.int8)
    by_species, by_arc = scratch(_WORK + 1, species), scratch(2, len(sources))
    by_host = scratch(1, 5)[0]
    factors = as_lanes(scratch(1, len(pattern.columns)))[0]
    table, host = as_lanes(by_species), as_lanes(by_host)
    work = _Workspace(
        targets, sources, pattern, table, as_lanes(by_arc[0]), as_lanes(by_arc[1]), factors
    )
    taken = np.zeros(WIDTH, np.uintp)  # The number of samples that each host has given.

    for first in range(0, hosts, WIDTH):
        used = min(WIDTH, hosts - first)
        gather(growth, first, by_species[_RATE])
        gather(capacity, first, by_species[_LIMITATION])
        gather(initial, first, by_species[_INITIAL])
        gather(log_gains, first, by_species[_GAINED])
        gather(alpha, first, by_arc[0])
        gather(time_and_step, first, by_host[: _STEP + 1])
        ceiling = fill(0.0)  # The total at which a host has diverged.
        for i in range(species):
            ceiling = larger(ceiling, larger(table[_LIMITATION, i], table[_INITIAL, i]) * RUNAWAY)
            table[_LIMITATION, i] = 1.0 / table[_LIMITATION, i]
            table[_RATE, i] = where(table[_INITIAL, i] > 0.0, table[_RATE, i], 0.0)
        host[_DUE] = fill(math.inf)
        for lane in range(used):
            taken[lane] = 0
            while not math.isnan(state[taken[lane], first + lane, 0]):
                taken[lane] += 1
            by_host[_DUE, lane] = times[first + lane, taken[lane]]

        for _ in range(most_steps):
            _step(work, host[_STEP:], np.intp(_AFTER_STEP))
            error = _error(table, tolerance)
            accepted = (error < 1.0) & (host[_DUE] < math.inf)
            end = where(accepted, host[_NOW] + host[_STEP], host[_NOW])
            # Each sample takes a step of its own, so the path does not depend on their times.
            while any_lane(accepted & (host[_DUE] < end)):
                host[_STEP_TO_SAMPLE] = larger(
                    smaller(host[_DUE], end) - host[_NOW], host[_STEP] * 1e-16
                )
                host[_FLAG] = where(accepted & (host[_DUE] < end), 1.0, 0.0)
                _step(work, host[_STEP_TO_SAMPLE:], np.intp(_AT_SAMPLE))
                for i in range(species):
                    table[_ABUNDANCE, i] = table[_INITIAL, i] * exp(table[_AT_SAMPLE, i])
                for lane in range(used):
                    if by_host[_FLAG, lane]:
                        for i in range(species):
                            state[taken[lane], first + lane, i] = by_species[_ABUNDANCE, i, lane]
                        taken[lane] += 1
                        if taken[lane] < samples:
                            by_host[_DUE, lane] = times[first + lane, taken[lane]]
                        else:
                            by_host[_DUE, lane] = math.inf
                            status[first + lane] = HostStatus.DONE.value

            total = fill(0.0)
            for i in range(species):
                table[_GAINED, i] = where(accepted, table[_AFTER_STEP, i], table[_GAINED, i])
                total += table[_INITIAL, i] * exp(table[_GAINED, i])
            runaway = (total > ceiling) & (host[_DUE] < math.inf)
            if any_lane(runaway):
                host[_FLAG] = where(runaway, 1.0, 0.0)
                for lane in range(used):
                    if by_host[_FLAG, lane]:
                        by_host[_DUE, lane] = math.inf
                        status[first + lane] = HostStatus.DIVERGED.value
            active = host[_DUE] < math.inf
            if not any_lane(active):
                break
            stretch = larger(0.2, smaller(6.0, exp(rough_log(error) * -0.25) * 0.85))
            host[_NOW] = end
            host[_STEP] = where(active, host[_STEP] * stretch, host[_STEP])
    return status
