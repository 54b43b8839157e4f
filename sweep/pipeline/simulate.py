"""The true abundances of a block of networks, which scenarios can share."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.catalog.variables import VARIABLES, sizes
from sweep.pipeline.threads import one_blas_thread
from sweep.simulation.keystones import remove_each
from sweep.simulation.models.glv.trajectory import RTOL
from sweep.simulation.network import Streams
from sweep.simulation.recruit import Recruitment, recruit
from sweep.simulation.sampling import sample
from sweep.simulation.streams import stream
from sweep.study.settings import Settings

# The counts that a network has once, whatever the times.
_RECRUITED = [name for name, variable in VARIABLES.items() if not variable.dims]
_KEYSTONES = [name for name, variable in VARIABLES.items() if variable.analysis == "keystones"]


@dataclass(frozen=True)
class Simulation:
    seed: int
    networks: range
    times: tuple[float, ...]
    analyses: Collection[str]
    found: Flags  # Where it is false, `state` and `interaction` are NaN.
    state: Floats  # (network, time, host, species)
    interaction: Floats  # (network, species, partner)
    counts: dict[str, Array]  # `attempts`, and those of hosts.
    keystones: dict[str, Array]  # Empty unless asked for.
    last: Recruitment  # For `replay`, whose block is one network.

    def streams(self, n: int) -> Streams:
        return partial(stream, self.seed, self.networks[n], int(self.counts["attempts"][n]))


def blank(names: Iterable[str], networks: int, times: int, species: int) -> dict[str, Array]:
    """These variables, all NaN, without `scenario` and `estimator`."""
    lengths = sizes(species) | {"time": times}
    dims = {name: (d for d in VARIABLES[name].dims if d != "estimator") for name in names}
    return {name: np.full((networks, *(lengths[d] for d in dims[name])), np.nan) for name in dims}


@one_blas_thread()
def simulate(
    settings: Settings,
    seed: int,
    networks: range,
    times: tuple[float, ...],
    analyses: Collection[str] = (),
    *,
    rtol: float = RTOL,
    keystones: bool = False,
    without: Collection[int] = (),
) -> Simulation:
    """Simulate these networks. Those in `without` are not drawn, and count as not found."""
    size, species, when = len(networks), settings.community.species, np.array(times)
    keystones = keystones or "keystones" in analyses
    found = np.zeros(size, bool)
    state = np.empty((size, len(times), settings.hosts.count, species))
    interaction = np.empty((size, species, species))
    counts: dict[str, Array] = {name: np.zeros(size, int) for name in _RECRUITED}
    removed = blank(_KEYSTONES if keystones else (), size, len(times), species)
    for drawn in recruit(settings, seed, [n for n in networks if n not in without], rtol):
        n = networks.index(drawn.index)
        for name, values in counts.items():
            values[n] = getattr(drawn, name)
        if drawn.hosts is not None:
            found[n] = True
            sample(drawn.hosts, drawn.equilibrium, when, settings, drawn.streams, rtol, state[n])
            interaction[n] = drawn.network.arcs.matrix(drawn.network.strength)
            if keystones:
                at_rest = drawn.hosts[drawn.settled], drawn.equilibrium[drawn.settled]
                for name, values in remove_each(
                    *at_rest, settings.dynamics.extinct_below, rtol
                ).items():
                    removed[name][n] = values
    state[~found] = interaction[~found] = np.nan
    sampled = found[:, None] & (when >= settings.dynamics.sampling_window / 2)
    counts["left_out"] = np.where(sampled, np.isnan(state[..., 0]).sum(axis=-1), np.nan)
    return Simulation(
        seed, networks, times, analyses, found, state, interaction, counts, removed, drawn
    )
