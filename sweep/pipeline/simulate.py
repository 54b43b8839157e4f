"""The true abundances of a block of networks, which several scenarios can then observe."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.catalog.variables import VARIABLES, sizes, variables
from sweep.pipeline.threads import one_blas_thread
from sweep.simulation.cohorts import Attempt, find_cohorts
from sweep.simulation.keystones import keystone_variables
from sweep.simulation.models.protocol import RTOL, load_model
from sweep.simulation.sampling import sample
from sweep.simulation.streams import Streams, stream
from sweep.study.settings import Settings


@dataclass(frozen=True)
class Simulation:
    """A simulated block. Each array has a row for each of `networks`."""

    seed: int
    networks: range
    times: tuple[float, ...]
    analyses: Collection[str]
    found: Flags  # Where no viable cohort was found, `state` and `interaction` are NaN.
    state: Floats  # (network, time, host, species): the true abundances.
    interaction: Floats  # (network, species, partner): the true strengths.
    counts: dict[str, Array]  # The stored variables that count attempts and hosts.
    keystones: dict[str, Array]  # The keystone variables, if `analyses` asks for them.
    last: Attempt  # The attempt that ended last. `replay`, whose block is one network, shows it.

    def streams(self, row: int) -> Streams:
        """Return the random streams of the network in this row."""
        return partial(stream, self.seed, self.networks[row], int(self.counts["attempts"][row]))


def blank(names: Iterable[str], networks: int, times: int, species: int) -> dict[str, Array]:
    """Return these variables for a block, all NaN, and without the `estimator` dimension."""
    lengths = sizes(species) | {"time": times}
    arrays = {}
    for name in names:
        shape = [lengths[dim] for dim in VARIABLES[name].dims if dim != "estimator"]
        arrays[name] = np.full((networks, *shape), np.nan)
    return arrays


@one_blas_thread()
def simulate(
    settings: Settings,
    seed: int,
    networks: range,
    times: tuple[float, ...],
    analyses: Collection[str] = (),
    *,
    rtol: float = RTOL,
    without: Collection[int] = (),
) -> Simulation:
    """Simulate these networks to these ascending times, of which the last may be inf.

    `observe` then measures the result, for any scenario with the same `settings.simulation`.
    Networks in `without` are not drawn, and count as not found.
    """
    model = load_model(settings, rtol)
    size = len(networks)
    when = np.array(times)
    found = np.zeros(size, bool)
    state = np.empty((size, len(times), settings.hosts.count, model.species))
    interaction = np.empty((size, model.species, model.species))
    counts: dict[str, Array] = defaultdict(partial(np.zeros, size, int))
    asked_for = [name for name, v in variables(analyses).items() if v.analysis == "keystones"]
    keystones = blank(asked_for, size, len(times), model.species)

    for attempt in find_cohorts(model, seed, [n for n in networks if n not in without]):
        row = networks.index(attempt.network)
        counts["attempts"][row] = attempt.number
        for name, count in attempt.counts.items():
            counts[name][row] = count
        hosts, equilibrium = attempt.hosts, attempt.equilibrium
        if hosts is None:
            continue
        found[row] = True
        sample(model, hosts, equilibrium.state, when, attempt.streams, out=state[row])
        interaction[row] = model.truth(attempt.community, hosts, equilibrium.state)
        if keystones:
            of_network = keystone_variables(model, hosts, equilibrium, interaction[row])
            for name, values in of_network.items():
                keystones[name][row] = values

    state[~found] = interaction[~found] = np.nan
    is_sampled = found[:, None] & (when >= settings.dynamics.sampling_window / 2)
    counts["left_out"] = np.where(is_sampled, np.isnan(state[..., 0]).sum(axis=-1), np.nan)
    return Simulation(
        seed, networks, times, analyses, found, state, interaction, dict(counts), keystones, attempt
    )
