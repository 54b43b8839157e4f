"""Paths through process noise and perturbations. The model stops exactly at each event."""

import heapq
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sweep.arrays import Floats
from sweep.simulation.hosts import Hosts
from sweep.simulation.lognormal import lognormal_around
from sweep.simulation.models.protocol import AnyModel

MAX_BURN_IN = 100_000


@dataclass(frozen=True)
class Disturbance:
    """What happens to hosts from outside. By default there is no perturbation."""

    noise: float  # After each unit of time, abundances are multiplied by exp(noise × z).
    generator: np.random.Generator
    perturbed: Hosts | None = None  # The hosts as they are from `start` until `end`.
    start: float = math.inf
    end: float = math.inf

    def events(self) -> Iterator[float]:
        """Return the times at which something happens, in order, once each, and lastly inf."""
        whole_times = itertools.count(1.0) if self.noise else ()
        in_order = heapq.merge(whole_times, (self.start, self.end, math.inf))
        return (time for time, _ in itertools.groupby(in_order))


def advance_disturbed(
    model: AnyModel, hosts: Hosts, times: Floats, disturbance: Disturbance
) -> Floats:
    """Return the (time, host, variable) states at ascending (host, time) times.

    A sample at the time of an event is taken just after it.
    """
    states = np.empty((times.shape[1], *hosts.initial.shape))
    earliest, latest = times.min(axis=0), times.max(axis=0)
    now = 0.0
    state = hosts.initial
    for event in disturbance.events():
        current = hosts
        if disturbance.perturbed is not None and disturbance.start <= now < disturbance.end:
            current = disturbance.perturbed
        # Stop at the sampling times that fall to any host in this stretch, and then at its end.
        span = min(event, latest[-1]) - now
        first, last = latest.searchsorted(now), earliest.searchsorted(event)
        stops = np.full((len(hosts), last - first + 1), span)
        if last > first:
            stops[:, :-1] = (times[:, first:last] - now).clip(0, span)
        reached = model.advance(replace(current, initial=state), stops)
        if last > first:
            # A host whose own time is still to come is overwritten in a later stretch.
            not_yet_sampled = (times[:, first:last] >= now).T
            states[first:last][not_yet_sampled] = reached[:-1][not_yet_sampled]
        if event > latest[-1]:
            break
        now = event
        state = reached[-1]
        if disturbance.noise and now.is_integer() and now > 0:
            state[:, : model.species] = lognormal_around(
                state[:, : model.species], disturbance.noise, disturbance.generator, len(hosts)
            )
    return states


def burn_in(model: AnyModel, hosts: Hosts, equilibrium: Floats, noise: float) -> float:
    """Return the whole units of time in which noisy hosts forget that they began at equilibrium."""
    rates = model.slowest_rates(hosts, equilibrium)
    # Small displacements fade at the rate of recovery. Strong noise throws a species far down,
    # from where it climbs back as a random walk whose drift is its growth rate.
    fading = 7 / max(rates.recovery, 1 / MAX_BURN_IN)
    climbing = 6 * (noise / rates.growth) ** 2
    return float(math.ceil(min(max(fading, climbing), MAX_BURN_IN)))
