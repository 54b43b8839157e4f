"""True abundances at the sampling times, cleared of solver error."""

from dataclasses import replace

import numpy as np

from sweep.arrays import Floats
from sweep.simulation.disturbance import advance_disturbed, burn_in
from sweep.simulation.hosts import Hosts
from sweep.simulation.models.protocol import AnyModel
from sweep.simulation.streams import Streams
from sweep.simulation.ties import tie_close_values

# How far apart, relatively, solver error alone can put two hosts' values.
ERROR_IN_TOLERANCES = 5.0  # At a finite time, as a multiple of the solver's tolerance.
ERROR_AT_EQUILIBRIUM = 1e-9


def sampling_times(times: Floats, count: int, window: float, streams: Streams) -> Floats:
    """Return each host's own (host, time) times. One whose window would start before 0 is NaN."""
    shift = np.zeros((count, 1))
    if window:
        shift = (streams("sampling window").random((count, 1)) - 0.5) * window
    return np.where(times < window / 2, np.nan, times) + shift


def sample(
    model: AnyModel, hosts: Hosts, equilibrium: Floats, times: Floats, streams: Streams, out: Floats
) -> None:
    """Fill out[time, host, species] with abundances at ascending times. The last may be inf."""
    dynamics = model.settings.dynamics
    too_early = times.searchsorted(dynamics.sampling_window / 2)
    finite = times.searchsorted(np.inf)
    out[:too_early] = np.nan
    if too_early < finite:
        states = _at_finite_times(model, hosts, times[too_early:finite], streams)
        out[too_early:finite] = states[..., : model.species]
    if finite < len(times):
        out[finite] = _at_equilibrium(model, hosts, equilibrium, streams)[:, : model.species]

    error = np.where(times > 0, ERROR_IN_TOLERANCES * model.rtol, 0)
    error[finite:] = ERROR_AT_EQUILIBRIUM
    tie_close_values(out, error)
    np.putmask(out, out < dynamics.extinct_below, 0)


def _at_finite_times(model: AnyModel, hosts: Hosts, times: Floats, streams: Streams) -> Floats:
    dynamics = model.settings.dynamics
    host_times = sampling_times(times, len(hosts), dynamics.sampling_window, streams)
    if not (dynamics.process_noise or dynamics.perturbation):
        return model.advance(hosts, host_times)
    generator = streams("process noise")
    if not dynamics.perturbation:
        return advance_disturbed(model, hosts, host_times, generator)
    perturbed = model.perturb(hosts, streams("perturbation"))
    start = dynamics.perturbation.start
    end = start + dynamics.perturbation.duration
    return advance_disturbed(model, hosts, host_times, generator, perturbed, start, end)


def _at_equilibrium(model: AnyModel, hosts: Hosts, equilibrium: Floats, streams: Streams) -> Floats:
    """Under process noise there is no fixed point, so run from it until it is forgotten."""
    noise = model.settings.dynamics.process_noise
    if not noise:
        return equilibrium
    end = np.full((len(hosts), 1), burn_in(model, hosts, equilibrium, noise))
    generator = streams("process noise at equilibrium")
    states = advance_disturbed(model, replace(hosts, initial=equilibrium), end, generator)
    return states.squeeze(axis=0)
