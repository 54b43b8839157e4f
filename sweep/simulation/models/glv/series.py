"""One step's Taylor series of log abundance in log time, for WIDTH hosts at once.

Let x = r N / K, so that d(log N)/dt = r - x + E x, where E_ij = r_i α_ij K_j / r_j. With a clock
s = t + t0, w = s x, and ' for d/d(log s),

    (log N)' = g = r s - w + E w        w' = w + g w        s' = s

so each further term of the series costs one pass over the arcs and one short convolution. In the
code, w[i, k] and g[i, k] are term k of species i's series, and x is called its crowding.

Log abundance keeps N positive and makes the error relative, which a rare invader needs. Log time
removes the pole just before t = 0 that a species starting far above its capacity has, and that
would otherwise take as many steps as all the rest.
"""

from typing import NamedTuple

import numpy as np

from sweep.arrays import Array
from sweep.compiled.kernels import inlined
from sweep.compiled.lanes import LaneArray, Lanes, exp, fill, larger, magnitude, rough_log, smaller
from sweep.simulation.models.glv.equation import FIRST, NEXT

ORDER = 10
# A rare species hardly shows in the series, which so cannot tell when it will start to matter.
# Hence a limit on how far any log abundance rises in one step.
MAX_RISE = 4.0


class Coefficients(NamedTuple):
    """The constants in the equations above."""

    targets: Array
    sources: Array
    rate: LaneArray  # r, by species.
    effect: LaneArray  # E, by arc.


@inlined
def _term(k: np.intp, equations: Coefficients, clock: Lanes, w: LaneArray, g: LaneArray) -> Lanes:
    """Set g[species, k] and w[species, k + 1] from term k of the clock, and return its next."""
    targets, sources, rate, effect = equations
    arc = FIRST
    for i in range(len(g)):
        term = rate[i] * clock - w[i, k]
        while targets[arc] == i:
            term += effect[arc] * w[sources[arc], k]
            arc += NEXT
        g[i, k] = term
        if k + 1 == ORDER:
            continue
        # The convolution of g and w gives w's next term. Reading memory limits the speed, so an
        # odd k also sums what it can of the next convolution, and leaves that in w[i, k + 2].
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
def expand(equations: Coefficients, clock: Lanes, w: LaneArray, g: LaneArray) -> None:
    """Fill in all ORDER terms of w and g, given the first term of w.

    The calls are written out, because a constant k unrolls each convolution, which saves 20%.
    """
    clock = _term(np.intp(0), equations, clock, w, g)
    clock = _term(np.intp(1), equations, clock, w, g)
    clock = _term(np.intp(2), equations, clock, w, g)
    clock = _term(np.intp(3), equations, clock, w, g)
    clock = _term(np.intp(4), equations, clock, w, g)
    clock = _term(np.intp(5), equations, clock, w, g)
    clock = _term(np.intp(6), equations, clock, w, g)
    clock = _term(np.intp(7), equations, clock, w, g)
    clock = _term(np.intp(8), equations, clock, w, g)
    _term(np.intp(9), equations, clock, w, g)


@inlined
def step_length(g: LaneArray, tolerance: Lanes) -> Lanes:
    """Return the longest step that keeps the last two terms small. One may vanish by chance."""
    last = previous = fastest = fill(0.0)
    for i in range(len(g)):
        last = larger(last, magnitude(g[i, ORDER - 1]))
        previous = larger(previous, magnitude(g[i, ORDER - 2]))
        fastest = larger(fastest, g[i, 0])
    # The error is about the first term left out, and each term is about a third of the one before.
    log_rate = larger(
        rough_log(last / (tolerance * (3.0 * ORDER))) * (1 / ORDER),
        rough_log(previous / (tolerance * (5.0 * (ORDER - 1)))) * (1 / (ORDER - 1)),
    )
    return smaller(MAX_RISE / larger(fastest, 2.0), exp(0.0 - log_rate))


@inlined
def integrate_series(g: LaneArray, length: Lanes, powers: LaneArray, rise: LaneArray) -> Lanes:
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
def is_stiff(w: LaneArray, length: Lanes) -> Lanes:
    """Return whether the step is near the limit set by the most crowded species' return rate."""
    fastest = fill(0.0)
    for i in range(len(w)):
        fastest = larger(fastest, w[i, 0])
    return fastest * length > 2.5
