"""The true abundances of a block of networks, which scenarios can share."""

from dataclasses import dataclass

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.catalog.variables import VARIABLES
from sweep.ecology.recruit import Recruitment, recruit
from sweep.ecology.sampling import sample
from sweep.ecology.solver.trajectory import RTOL
from sweep.study.settings import Settings

# The counts that a network has once, whatever the times.
_RECRUITED = [name for name, variable in VARIABLES.items() if not variable.dims]


@dataclass(frozen=True)
class Simulation:
    seed: int
    networks: range
    times: tuple[float, ...]
    found: Flags  # Where it is false, `state` and `interaction` are NaN.
    state: Floats  # (network, time, host, species)
    interaction: Floats  # (network, species, partner)
    counts: dict[str, Array]  # `attempts`, and those of hosts.
    last: Recruitment  # For `replay`, whose block is one network.


def simulate(
    settings: Settings, seed: int, networks: range, times: tuple[float, ...], rtol: float = RTOL
) -> Simulation:
    size, species, when = len(networks), settings.community.species, np.array(times)
    found = np.zeros(size, bool)
    state = np.empty((size, len(times), settings.hosts.count, species))
    interaction = np.empty((size, species, species))
    counts: dict[str, Array] = {name: np.empty(size, int) for name in _RECRUITED}
    for drawn in recruit(settings, seed, networks, rtol):
        n = networks.index(drawn.index)
        for name, values in counts.items():
            values[n] = getattr(drawn, name)
        if drawn.hosts is None:
            state[n] = interaction[n] = np.nan
        else:
            found[n] = True
            sample(drawn.hosts, drawn.equilibrium, when, settings, drawn.streams, rtol, state[n])
            interaction[n] = drawn.network.arcs.matrix(drawn.network.strength)
    sampled = found[:, None] & (when >= settings.dynamics.sampling_window / 2)
    counts["left_out"] = np.where(sampled, np.isnan(state[..., 0]).sum(axis=-1), np.nan)
    return Simulation(seed, networks, times, found, state, interaction, counts, drawn)
