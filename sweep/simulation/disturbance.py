"""Paths through process noise and perturbations. The model stops exactly at each event."""

import heapq
import itertools
import math
from dataclasses import replace

import numpy as np

from sweep.arrays import Floats
from sweep.simulation.hosts import Hosts
from sweep.simulation.lognormal import lognormal_around
from sweep.simulation.models.protocol import AnyModel

MAX_BURN_IN = 100_000


def advance_disturbed(
    model: AnyModel,
    hosts: Hosts,
    times: Floats,
    generator: np.random.Generator,
    perturbed: Hosts | None = None,
    start: float = math.inf,
    end: float = math.inf,
) -> Floats:
    """Return the (time, host, variable) states at ascending (host, time) times.

    After each unit of time, abundances are multiplied by exp(process noise × z), with z from the
    generator. From `start` until `end`, the hosts have the parameters of `perturbed`. A sample at
    the time of any such event is taken just after it.
    """
    noise = model.settings.dynamics.process_noise
    events = heapq.merge(itertools.count(1.0) if noise else (), (start, end, math.inf))
    states = np.empty((times.shape[1], *hosts.initial.shape))
    earliest, latest = times.min(axis=0), times.max(axis=0)
    now = 0.0
    state = hosts.initial
    for event, _ in itertools.groupby(events):  # Events at the same time count as one.
        current = perturbed if perturbed is not None and start <= now < end else hosts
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
        if noise and now.is_integer() and now > 0:
            state[:, : model.species] = lognormal_around(
                state[:, : model.species], noise, generator, len(hosts)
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
