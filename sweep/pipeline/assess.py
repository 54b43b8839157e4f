"""One scenario's view of a simulation: measure it, infer networks, and score them."""

from collections.abc import Iterator
from pkgutil import resolve_name

import numpy as np

from sweep.arrays import Array, Floats
from sweep.catalog.variables import FIXED_SIZES, VARIABLES, Status
from sweep.ecology.measurement import measure
from sweep.ecology.streams import stream
from sweep.inference.networks import infer
from sweep.pipeline.simulate import Simulation
from sweep.scoring.confusion import confusion
from sweep.scoring.recovery import recovery
from sweep.scoring.scores import average_precision
from sweep.study.settings import Settings
from sweep.study.study import Method

# By variable: arrays that start with `network`, have no `estimator` axis, and are NaN if missing.
Results = dict[str, Array]
_CELLS_AT_ONCE = 2**19  # Tables go to an estimator in batches that stay in the processor's cache.


def observe(simulation: Simulation, settings: Settings) -> Results:
    """The variables that do not depend on an estimator."""
    abundance = np.empty(simulation.state.shape, np.float32)
    for n, network in enumerate(simulation.networks):
        attempt = int(simulation.counts["attempts"][n])
        for t, time in enumerate(simulation.times):
            # Keyed by the time itself, so that other sampling times change nothing here.
            generator = stream(simulation.seed, network, attempt, f"measurement at {time!r}")
            measure(simulation.state[n, t], settings.measurement, generator, abundance[n, t])
    return {"abundance": abundance, "interaction": simulation.interaction, **simulation.counts}


def assess(simulation: Simulation, abundance: Array, settings: Settings, method: Method) -> Results:
    """The variables of one estimator."""
    networks, times, _, species = abundance.shape
    sizes = {"time": times, "species": species, "partner": species} | FIXED_SIZES
    results = {
        name: np.full((networks, *(sizes[d] for d in variable.dims if d != "estimator")), np.nan)
        for name, variable in VARIABLES.items()
        if {"time", "estimator"} <= set(variable.dims)
    }
    if method.objection(settings):
        return results | {"status": np.full(networks, Status.DOES_NOT_APPLY.value)}

    for (network, time), tables in _complete_tables(abundance):
        inferred = _infer_and_score(tables, simulation.interaction[network], settings, method)
        for name, values in results.items():
            values[network, time] = inferred[name]
    status = np.where(simulation.found, Status.DONE.value, Status.NO_NETWORK_FOUND.value)
    return results | {"status": status}


def _complete_tables(abundance: Array) -> Iterator[tuple[tuple[Array, Array], Array]]:
    """Batches of equal-sized tables without their diverged hosts, and where each table belongs."""
    present = ~np.isnan(abundance[..., 0])
    sizes, at_once = present.sum(axis=-1), max(1, _CELLS_AT_ONCE // abundance[0, 0].size)
    for size in np.unique(sizes[sizes > 0]):
        places = np.argwhere(sizes == size)
        for start in range(0, len(places), at_once):
            network, time = places[start : start + at_once].T
            tables = abundance[network, time]
            if size < tables.shape[1]:
                tables = tables[present[network, time]].reshape(len(tables), size, -1)
            yield (network, time), tables


def _infer_and_score(tables: Array, truth: Floats, settings: Settings, method: Method) -> Results:
    networks = infer(tables, method.estimator, settings.inference)
    strength = np.where(np.abs(truth) < settings.scoring.min_strength, 0, truth)
    scored = ~np.isnan(networks.association) | (settings.scoring.pairs == "all")
    counts = confusion(strength, networks.edge, scored)
    scores = {
        name: resolve_name(variable.formula)(**counts)
        for name, variable in VARIABLES.items()
        if variable.formula
    }
    auprc = average_precision(strength, networks.evidence, scored)
    by_type = recovery(strength, networks.edge, scored)
    return networks._asdict() | counts | scores | {"auprc": auprc, "recovery": by_type}
