"""One estimator on the tables of a block of networks."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np

from sweep.arrays import Array
from sweep.catalog.estimators import record
from sweep.catalog.variables import Status
from sweep.errors import is_ctrl_c
from sweep.inference.networks import infer
from sweep.pipeline.score import Results, scored, unscored
from sweep.pipeline.simulate import Simulation
from sweep.study.method import Method
from sweep.study.settings import Settings

_CELLS_AT_ONCE = 2**19  # Tables go to an estimator in batches that stay in the processor's cache.


def assess(
    simulation: Simulation,
    abundance: Array,
    settings: Settings,
    method: Method,
    analyses: Collection[str] = (),
    *,
    isolated: Callable[..., Any] | None = None,
    on_network: Callable[[int], None] | None = None,
) -> tuple[Results, dict[int, BaseException]]:
    """Return the variables of one estimator, and by network, why it failed wherever it did.

    `isolated(function, *arguments)` makes a call in another process. With it, the estimator is
    called there, on one table at a time. `on_network` is told each network that the estimator
    comes to, unless that takes many at once.
    """
    networks, times, _, species = abundance.shape
    results, estimator = unscored(networks, times, species, analyses), record(method.estimator)
    errors: dict[int, BaseException] = {}
    if method.objection(settings):
        return results | {"status": np.full(networks, Status.DOES_NOT_APPLY.value)}, errors

    def attempt(network: Array, time: Array, tables: Array) -> None:
        def generator(n: int) -> np.random.Generator:
            if on_network:  # A table's generator is asked for just before the work on it.
                on_network(simulation.networks[network[n]])
            return simulation.streams(network[n])(f"inference at {simulation.times[time[n]]!r}")

        given, scale = (tables, method.estimator, settings.inference), settings.measurement.scale
        try:
            if isolated:
                inferred = isolated(infer, *given, [generator(0)].__getitem__, scale)
            else:
                inferred = infer(*given, generator, scale)
        except BaseException as error:  # Such as sys.exit, or a panic in Rust.
            if is_ctrl_c(error):
                raise
            if isinstance(error, MemoryError) and not method.estimator.plugin:
                raise  # With ours that is the machine's fault, and another try may pass.
            if len(tables) == 1:
                errors.setdefault(int(network[0]), error)
            for one in (slice(n, n + 1) for n in range(len(tables)) if len(tables) > 1):
                attempt(network[one], time[one], tables[one])
            return
        found = scored(inferred, simulation.interaction[network], settings, estimator, analyses)
        for name in results.keys() & found.keys():
            results[name][network, time] = found[name]

    if method.estimator.plugin:
        method.estimator.plugin.load()  # To lack it is no failure of one network's.
    at_once = 1 if isolated else max(1, _CELLS_AT_ONCE // abundance[0, 0].size)
    for (network, time), tables in _complete_tables(abundance, at_once):
        attempt(network, time, tables)
    status = np.where(simulation.found, Status.DONE.value, Status.NO_NETWORK_FOUND.value)
    for n in errors:
        status[n] = Status.ERROR.value
        for values in results.values():
            values[n] = np.nan
    return results | {"status": status}, {simulation.networks[n]: errors[n] for n in sorted(errors)}


def _complete_tables(abundance: Array, at_once: int) -> Iterator[tuple[tuple[Array, Array], Array]]:
    """Batches of equal-sized tables without the hosts left out, and where each table belongs."""
    present = ~np.isnan(abundance[..., 0])
    sizes = present.sum(axis=-1)
    for size in np.unique(sizes[sizes > 0]):
        places = np.argwhere(sizes == size)
        for start in range(0, len(places), at_once):
            network, time = places[start : start + at_once].T
            tables = abundance[network, time]
            if size < tables.shape[1]:
                tables = tables[present[network, time]].reshape(len(tables), size, -1)
            yield (network, time), tables
