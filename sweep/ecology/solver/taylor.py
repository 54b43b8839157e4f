"""The compiled integrator: Taylor series of log abundance in log time, WIDTH hosts at once.

The model is d(log N)/dt = r + M N. With a clock s = t + t0, w = s N and ' for d/d(log s),

    (log N)' = g = r s + M w        w' = w + g w        s' = s

so each further term of the series costs one pass over the arcs and one short convolution.

Log abundance keeps N positive and makes the error relative, which a rare invader needs. Log time
removes the pole just before t = 0 that a species starting far above its capacity has, and that
would otherwise force many short steps. The series gives a step's length before it is taken, and
the state anywhere within it, so the path does not depend on which times are sampled.
"""

import math

import numpy as np

from sweep.arrays import Array, Floats
from sweep.ecology.solver.contraction import prove_stable
from sweep.ecology.solver.hosts import RUNAWAY, Fate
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
    rough_log,
    scratch,
    smaller,
    where,
)

ORDER = 10
# Errors fade in a host that provably has one stable state. Cycles and saddles can magnify them,
# so any other host gets this share of the tolerance.
CAUTION = 1e-3
# A rare species hardly shows in the series, which so cannot tell when it will start to matter.
# Hence a limit on how far any log abundance rises in one step.
MAX_RISE = 4.0
# A host whose path is still straight over a step after this many is left to an implicit method.
STIFF_STEPS = 50_000

Model = tuple[Array, Array, LaneArray, LaneArray, LaneArray]


@inlined
def _term(k: np.intp, model: Model, clock: Lanes, w: LaneArray, g: LaneArray) -> Lanes:
    """Set g[species, k] and w[species, k + 1] from term k of the clock, and return its next."""
    starts, sources, rate, crowding, effect = model
    for i in range(len(g)):
        term = crowding[i] * w[i, k] + rate[i] * clock
        for arc in range(starts[i], starts[i + 1]):
            term += effect[arc] * w[sources[arc], k]
        g[i, k] = term
        if k + 1 == ORDER:
            continue
        # Loads limit the speed, so an odd k also sums what it can of the next convolution.
        product = w[i, k] + term * w[i, 0]
        if k % 2:
            ahead = term * w[i, 1]
            for j in range(k - 1, 0, -1):
                product += g[i, j] * w[i, k - j]
                ahead += g[i, j] * w[i, k + 1 - j]
            w[i, k + 2] = ahead
        elif k:
            product += w[i, k + 1]
        if k:
            product += g[i, 0] * w[i, k]
        w[i, k + 1] = product * (1 / (k + 1))
    return clock * (1 / (k + 1))


@inlined
def _expand(model: Model, clock: Lanes, w: LaneArray, g: LaneArray) -> None:
    """All ORDER terms. Written out, because a constant k unrolls each convolution: 20% faster."""
    clock = _term(np.intp(0), model, clock, w, g)
    clock = _term(np.intp(1), model, clock, w, g)
    clock = _term(np.intp(2), model, clock, w, g)
    clock = _term(np.intp(3), model, clock, w, g)
    clock = _term(np.intp(4), model, clock, w, g)
    clock = _term(np.intp(5), model, clock, w, g)
    clock = _term(np.intp(6), model, clock, w, g)
    clock = _term(np.intp(7), model, clock, w, g)
    clock = _term(np.intp(8), model, clock, w, g)
    _term(np.intp(9), model, clock, w, g)


@inlined
def _step_length(g: LaneArray, tolerance: Lanes) -> Lanes:
    """The longest step that keeps the last two terms small (one alone may vanish by chance)."""
    last = previous = fastest = fill(0.0)
    for i in range(len(g)):
        last = larger(last, magnitude(g[i, ORDER - 1]))
        previous = larger(previous, magnitude(g[i, ORDER - 2]))
        fastest = larger(fastest, g[i, 0])
    # The error is about the first term left out, and each term is about a third of the one before.
    log_rate = larger(
        rough_log(last / (tolerance * (2.5 * ORDER))) * (1 / ORDER),
        rough_log(previous / (tolerance * (10.0 * (ORDER - 1)))) * (1 / (ORDER - 1)),
    )
    return smaller(MAX_RISE / larger(fastest, 2.0), exp(0.0 - log_rate))


@inlined
def _integrate_series(g: LaneArray, length: Lanes, powers: LaneArray, rise: LaneArray) -> Lanes:
    """Set each species' rise in log abundance over `length`, and return the largest."""
    power = length
    for k in range(ORDER):
        powers[k] = power * (1 / (k + 1))
        power = power * length
    highest = fill(0.0)
    for i in range(len(g)):
        total = fill(0.0)
        for k in range(ORDER):
            total += g[i, k] * powers[k]
        rise[i] = total
        highest = larger(highest, total)
    return highest


@inlined
def _bend(g: LaneArray, length: Lanes) -> Lanes:
    """How far log abundances depart over a step from a straight line in ordinary time."""
    most = fill(0.0)
    for i in range(len(g)):
        most = larger(most, magnitude(g[i, 1] - g[i, 0]))
    return most * length * length


@inlined
def _prepare(model: Model, origin: LaneArray) -> tuple[Lanes, Lanes]:
    """Turn r, K and α into r and M in place. Return 1/t0, and the abundance of a runaway."""
    starts, sources, rate, crowding, effect = model
    pace = scale = fill(0.0)
    for i in range(len(rate)):
        scale = larger(scale, larger(crowding[i], origin[i]))
        pace = larger(pace, rate[i])
        rate[i] = where(origin[i] > 0.0, rate[i], 0.0)
        crowding[i] = (0.0 - rate[i]) / crowding[i]
        change = rate[i] + crowding[i] * origin[i]
        for arc in range(starts[i], starts[i + 1]):
            effect[arc] = effect[arc] * rate[i]
            change += effect[arc] * origin[sources[arc]]
        pace = larger(pace, magnitude(change))
    return pace, scale * RUNAWAY


@kernel
def advance(
    starts: Array,
    sources: Array,
    growth: Floats,
    capacity: Floats,
    alpha: Floats,
    initial: Floats,
    times: Floats,
    rtol: float,
    state: Floats,
    fate: Array,
) -> None:
    """Fill state[time, host, species] and fate[host]. Each host's times[host] must ascend."""
    hosts, species = growth.shape
    samples = times.shape[1]
    # Plain arrays where single hosts are read or written, and views of them as lanes.
    by_species, by_arc, by_host = scratch(6, species), scratch(1, len(sources))[0], scratch(1, 3)[0]
    lanes, host = as_lanes(by_species), as_lanes(by_host)
    model = starts, sources, lanes[0], lanes[1], as_lanes(by_arc)
    origin, sample, gained, rise, sampled = lanes[2], lanes[3], lanes[4], lanes[5], by_species[3]
    due, marked, pace = 0, 1, 2  # Rows of `by_host`. A finished host is due at infinity.
    w, g = as_lanes(scratch(species, ORDER)), as_lanes(scratch(species, ORDER))
    powers = as_lanes(scratch(1, ORDER))[0]
    taken = np.empty(WIDTH, np.uintp)

    for first in range(0, hosts, WIDTH):
        used = min(WIDTH, hosts - first)
        gather(growth, first, by_species[0])
        gather(capacity, first, by_species[1])
        gather(initial, first, by_species[2])
        gather(alpha, first, by_arc)
        stable = prove_stable(starts, sources, lanes[1], model[4], origin, rise, 12)
        tolerance = where(stable > 0.0, rtol, rtol * CAUTION)
        host[pace], ceiling = _prepare(model, origin)
        host[due] = fill(math.inf)
        for lane in range(used):
            taken[lane], fate[first + lane] = 0, Fate.DONE.value
            by_host[due, lane] = math.log(1 + times[first + lane, 0] * by_host[pace, lane])
        now = fill(0.0)  # log(s / t0)
        clock = offset = 1.0 / host[pace]
        for i in range(species):
            gained[i], w[i, 0] = now, origin[i] * clock

        for step in range(1, 2**62):
            _expand(model, clock, w, g)
            # Errors pile up along a cycle, so later steps get less: their sum stays bounded.
            share = max(1 / (1 + (step / 20) ** 3), 1e-3)
            length = _step_length(g, larger(tolerance * share, 1e-15))
            length = where(host[due] < math.inf, length, 0.0)
            while True:
                too_far = _integrate_series(g, length, powers, rise) > 1.5 * MAX_RISE
                if not any_lane(too_far & (length > 0.0)):
                    break
                length = where(too_far, length * 0.5, length)

            end = now + length
            while any_lane(host[due] < end):
                reached = host[due] < end
                _integrate_series(g, where(reached, host[due] - now, 0.0), powers, sample)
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
                abundance = origin[i] * exp(gained[i])
                w[i, 0] = abundance * clock
                total += abundance
            outcome = where(total < ceiling, Fate.DONE.value, Fate.DIVERGED.value)
            if step % STIFF_STEPS == 0:
                outcome = where(_bend(g, length) < 1e-3, Fate.STIFF.value, outcome)
            stopped = (outcome > 0.0) & (host[due] < math.inf)
            if any_lane(stopped):
                host[marked] = where(stopped, outcome, 0.0)
                host[due] = where(stopped, math.inf, host[due])
                for lane in range(used):
                    if by_host[marked, lane]:
                        fate[first + lane] = by_host[marked, lane]
                        for at in range(taken[lane], samples):
                            for i in range(species):
                                state[at, first + lane, i] = math.nan
