"""A store's tables as an outside program knows them: by the names of their files."""

import hashlib
import re
from collections.abc import Sequence

import numpy as np

from sweep.arrays import Array, Flags
from sweep.catalog.variables import Status
from sweep.errors import InputError
from sweep.store.store import Store
from sweep.study.study import Scenario, Study, show_time

# What a file's name must contain: a scenario's code, a network's index, and a time.
TABLE_NAME = re.compile(r"([0-9a-f]{10})_network(\d+)_(equilibrium|time[0-9pe+-]*\d)")


def table_name(study: Study, scenario: Scenario, network: int, time: float) -> str:
    """Return the name, without a suffix, by which results for this table find their way back."""
    label = re.sub(r"[^A-Za-z0-9]+", "-", scenario.label).strip("-")[:60]
    number = str(network).zfill(len(str(study.networks - 1)))
    return f"{label}_{scenario_code(study, scenario)}_network{number}_{time_code(time)}"


def scenario_code(study: Study, scenario: Scenario) -> str:
    """Return a hash of the simulation, so that results are never scored against another one."""
    text = f"{study.seed} {scenario.settings.key}"
    return hashlib.blake2b(text.encode(), digest_size=5).hexdigest()


def time_code(time: float) -> str:
    """Return a time as it stands in a file's name."""
    text = show_time(time).replace(".", "p")  # A point would look like the start of a suffix.
    return text if text.isalpha() else f"time{text}"


def species_names(scenario: Scenario) -> Sequence[str]:
    """Return the names that a scenario's species have in its tables."""
    community = scenario.settings.community
    return community.names or [f"sp{n}" for n in range(community.species)]


def has_tables(store: Store, row: int) -> Flags:
    """Flag the networks of a scenario that have been simulated and found."""
    status = store.read("status", scenario=row)
    return np.asarray(np.isin(status, [Status.DONE, Status.DOES_NOT_APPLY]).any(axis=-1))


def stored_or_simulated(store: Store, row: int, networks: range, name: str) -> Array:
    """Return `abundance` or `interaction`, which is simulated again if its detail was not kept."""
    study, span = store.study, slice(networks.start, networks.stop)
    if networks.stop <= study.detailed:
        return store.read(name, scenario=row, network=span)

    from sweep.pipeline.observe import observe  # The solver is slow to load.
    from sweep.pipeline.simulate import simulate

    scenario = study.scenarios[row]
    simulation = simulate(scenario.settings, study.seed, networks, study.times)
    attempts = store.read("attempts", scenario=row, network=span)
    if ((attempts > 0) & (attempts != simulation.counts["attempts"])).any():
        raise InputError(
            f"Networks of {scenario.label} come out otherwise here than in {store.location}, "
            "whose detail was not kept; use the machine and the versions that wrote it"
        )
    if name == "interaction":
        return simulation.interaction
    return observe(simulation, scenario.settings)[name]
