"""Paths through process noise and perturbations. The solver stops exactly at each event."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from heapq import merge
from itertools import count, groupby

import numpy as np

from sweep.arrays import Floats
from sweep.simulation.models.glv.hosts import Hosts
from sweep.simulation.models.glv.trajectory import follow
from sweep.simulation.network import scattered

MAX_BURN_IN = 100_000


@dataclass(frozen=True)
class Disturbance:
    noise: float  # After each unit of time, abundances are multiplied by exp(noise z).
    generator: np.random.Generator
    start: float = math.inf  # From here until `end`, hosts have the capacities below.
    end: float = math.inf
    capacity: Floats | None = None

    def events(self) -> Iterator[float]:
        ticks = count(1.0) if self.noise else ()
        return (time for time, _ in groupby(merge(ticks, (self.start, self.end, math.inf))))


def follow_through(hosts: Hosts, times: Floats, disturbance: Disturbance, rtol: float) -> Floats:
    """The (time, host, species) states at ascending (host, time) times, just after any event."""
    states = np.empty((times.shape[1], *hosts.initial.shape))
    earliest, latest = times.min(axis=0), times.max(axis=0)
    perturbed = (
        hosts if disturbance.capacity is None else replace(hosts, capacity=disturbance.capacity)
    )
    now, state = 0.0, hosts.initial
    for event in disturbance.events():
        current = perturbed if disturbance.start <= now < disturbance.end else hosts
        span = min(event, latest[-1]) - now
        # The sampling times that fall to any host in this stretch, and then its end.
        first, last = latest.searchsorted(now), earliest.searchsorted(event)
        stops = np.full((len(hosts), last - first + 1), span)
        if last > first:
            stops[:, :-1] = (times[:, first:last] - now).clip(0, span)
        reached, _ = follow(Hosts(current.arcs, *current.parameters[:3], state), stops, rtol)
        if last > first:
            due = (times[:, first:last] >= now).T  # A later stretch overwrites any that are early.
            states[first:last][due] = reached[:-1][due]
        if event > latest[-1]:
            break
        now, state = event, reached[-1]
        if disturbance.noise and now.is_integer() and now > 0:
            state = scattered(state, disturbance.noise, disturbance.generator, len(hosts))
    return states


def burn_in(hosts: Hosts, equilibrium: Floats, noise: float) -> float:
    """Whole units of time in which noisy hosts forget that they started at their equilibrium."""
    alive = (equilibrium > 0).any(axis=0)
    if not alive.any():
        return 0.0
    typical = Hosts(hosts.arcs, *(np.median(v, axis=0, keepdims=True) for v in hosts.parameters))
    level = np.nanmedian(np.where(equilibrium > 0, equilibrium, np.nan)[:, alive], axis=0)
    growth = typical.growth[0, alive]
    with np.errstate(over="ignore", invalid="ignore"):
        jacobian = (growth * level)[:, None] * typical.feedback()[0][alive][:, alive]
    in_range = np.asarray((equilibrium < np.finfo(np.float32).max).all(axis=1))
    if not np.isfinite(jacobian).all() and not in_range.all():  # No table can hold those hosts.
        return burn_in(hosts[in_range], equilibrium[in_range], noise)
    # Small displacements fade at the slowest rate of the typical host. Strong noise throws a
    # species far down, from where it climbs back as a random walk whose drift is its growth rate.
    fading = max(np.abs(np.linalg.eigvals(jacobian).real).min(), 1 / MAX_BURN_IN)
    needed = max(7 / fading, 6 * (noise / growth.min()) ** 2)
    return float(math.ceil(min(needed, MAX_BURN_IN)))
