"""True abundances at the sampling times, cleared of solver error."""

from dataclasses import replace

import numpy as np

from sweep.arrays import Floats
from sweep.simulation.disturbance import Disturbance, burn_in, follow_through
from sweep.simulation.draws import draw
from sweep.simulation.models.glv.hosts import Hosts
from sweep.simulation.models.glv.trajectory import follow
from sweep.simulation.network import Streams
from sweep.simulation.ties import tie
from sweep.study.settings import Settings

# Relative distances within which two hosts' values may differ by solver error alone.
TOLERANCES_APART = 5.0
AT_EQUILIBRIUM = 1e-9


def sampling_times(times: Floats, count: int, window: float, streams: Streams) -> Floats:
    """Each host's own (host, time) times. One whose window would start before 0 is NaN."""
    shift = (streams("sampling window").random((count, 1)) - 0.5) * window if window else 0.0
    return np.broadcast_to(np.where(times < window / 2, np.nan, times) + shift, (count, len(times)))


def sample(
    hosts: Hosts,
    equilibrium: Floats,
    times: Floats,
    settings: Settings,
    streams: Streams,
    rtol: float,
    state: Floats,
) -> None:
    """Fill state[time, host, species] at ascending times, of which the last may be inf."""
    dynamics, noise = settings.dynamics, settings.dynamics.process_noise
    first, finite = times.searchsorted(dynamics.sampling_window / 2), times.searchsorted(np.inf)
    state[:first] = np.nan
    if first < finite:
        own = times[first:finite]
        if dynamics.sampling_window or noise or dynamics.perturbation:
            own = sampling_times(own, len(hosts), dynamics.sampling_window, streams)
            disturbance = _disturbance(hosts, settings, streams)
            state[first:finite] = follow_through(hosts, own, disturbance, rtol)
        else:
            follow(hosts, own, rtol, out=state[first:finite])
    if finite < len(times) and noise:
        length = np.full((len(hosts), 1), burn_in(hosts, equilibrium, noise))
        shaken = Disturbance(noise, streams("process noise at equilibrium"))
        state[finite:] = follow_through(replace(hosts, initial=equilibrium), length, shaken, rtol)
    else:
        state[finite:] = equilibrium

    bounds = np.where(times == np.inf, AT_EQUILIBRIUM, TOLERANCES_APART * rtol * (times > 0))
    tie(state, bounds)
    np.putmask(state, state < dynamics.extinct_below, 0)


def _disturbance(hosts: Hosts, settings: Settings, streams: Streams) -> Disturbance:
    noisy = Disturbance(settings.dynamics.process_noise, streams("process noise"))
    if not (perturbation := settings.dynamics.perturbation):
        return noisy
    source, (count, species) = streams("perturbation"), hosts.capacity.shape
    capacity = draw(
        settings.community.capacity, count, species, lambda n: source.random((count, n))
    )
    end = perturbation.start + perturbation.duration
    return replace(noisy, start=perturbation.start, end=end, capacity=capacity)
