"""Running one estimator on the tables of a block of networks, and scoring what it finds."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from sweep.arrays import Array, Indices
from sweep.catalog.estimators import estimator_record
from sweep.catalog.variables import Status
from sweep.errors import is_ctrl_c
from sweep.inference.entry import infer_networks
from sweep.inference.networks import InferredNetworks
from sweep.inference.samples import Samples
from sweep.pipeline.score import Results, scored, unscored
from sweep.pipeline.simulate import Simulation
from sweep.simulation.sampling import sampling_times
from sweep.study.method import Method, finite_times, number_of_groups
from sweep.study.settings import Settings

_CELLS_AT_ONCE = 2**19  # Tables go to an estimator in batches that stay in the processor's cache.


class Assessment(NamedTuple):
    """The variables of one estimator, and why it failed wherever it did, by network's index."""

    results: Results
    errors: dict[int, BaseException]


class _Table(NamedTuple):
    """Samples to infer a network from, and the places in the block at which it is stored."""

    network: int
    time: int
    samples: Samples


def assess(
    simulation: Simulation,
    abundance: Array,
    settings: Settings,
    method: Method,
    analyses: Collection[str] = (),
    *,
    study_times: Sequence[float] | None = None,
    isolated: Callable[..., Any] | None = None,
    on_network: Callable[[int], None] | None = None,
) -> Assessment:
    """Infer and score a network for each of a block's tables.

    If the estimator fails on a table, that network gets the status of an error, and NaN throughout.

    Args:
        simulation: The block of networks, which has their true interactions.
        abundance: Their (network, time, host, species) measurements. A host left out is NaN.
        settings: The scenario's settings.
        method: The estimator.
        analyses: The study's optional analyses, some of which add variables.
        study_times: The study's own times, if the simulation has others, as a replay may. A
            longitudinal estimator sees only the study's.
        isolated: If given, `isolated(function, *arguments)` makes a call in another process. The
            estimator is then called there, on one table at a time.
        on_network: It is told each network that the estimator comes to, unless the estimator takes
            many at once.
    """
    networks, times, _, species = abundance.shape
    results = unscored(networks, times, species, analyses)
    study_times = study_times or simulation.times
    if method.objection(settings, study_times):
        results["status"] = np.full(networks, Status.DOES_NOT_APPLY.value)
        return Assessment(results, {})
    choice, estimator = method.estimator, estimator_record(method.estimator)
    errors: dict[int, BaseException] = {}  # By the network's place in the block.

    def infer_from(batch: list[_Table]) -> InferredNetworks:
        def generator_for(n: int) -> np.random.Generator:
            network, time, _ = batch[n]
            if on_network:  # A table's generator is asked for just before the work on it.
                on_network(simulation.networks[network])
            return simulation.streams(network)(f"inference at {simulation.times[time]!r}")

        arguments = [table.samples for table in batch], choice, settings.inference
        if not isolated:
            return infer_networks(*arguments, generator_for)
        # A list can be sent to another process, which a local function cannot.
        inferred: InferredNetworks = isolated(
            infer_networks, *arguments, [generator_for(0)].__getitem__
        )
        return inferred

    def infer_and_score(batch: list[_Table]) -> None:
        try:
            inferred = infer_from(batch)
        except BaseException as error:  # Such as sys.exit, or a panic in Rust.
            # If a built-in estimator lacks memory the machine is at fault, and a retry may pass.
            if is_ctrl_c(error) or (isinstance(error, MemoryError) and not choice.plugin):
                raise
            if len(batch) == 1:
                errors.setdefault(batch[0].network, error)
            else:  # Find the tables that are at fault.
                for table in batch:
                    infer_and_score([table])
            return
        network, time = np.transpose([(table.network, table.time) for table in batch])
        scores = scored(inferred, simulation.interaction[network], settings, estimator, analyses)
        for name in results.keys() & scores.keys():
            results[name][network, time] = scores[name]

    if choice.plugin:
        choice.plugin.load()  # If it is missing the task fails, since no network is at fault.
    if estimator.longitudinal:
        tables = _time_series(simulation, abundance, settings, study_times)
    else:
        tables = _cross_sections(abundance, settings)
    for batch in _batches(_without_missing_hosts(tables), 1 if isolated else _CELLS_AT_ONCE):
        infer_and_score(batch)

    failed = sorted(errors)
    for values in results.values():
        values[failed] = np.nan
    results["status"] = np.where(simulation.found, Status.DONE.value, Status.NO_NETWORK_FOUND.value)
    results["status"][failed] = Status.ERROR.value
    return Assessment(results, {simulation.networks[n]: errors[n] for n in failed})


def _cross_sections(abundance: Array, settings: Settings) -> Iterator[_Table]:
    """Yield a table for each network and time, with one sample from each host."""
    groups = _groups(np.arange(abundance.shape[2]), settings)
    for network, by_time in enumerate(abundance):
        for time, values in enumerate(by_time):
            yield _Table(network, time, Samples(values, settings.measurement.scale, groups=groups))


def _time_series(
    simulation: Simulation, abundance: Array, settings: Settings, study_times: Sequence[float]
) -> Iterator[_Table]:
    """Yield a table for each network, with each host in turn at all the study's finite times."""
    visits = finite_times(study_times)
    if not set(visits) <= set(simulation.times):
        return
    places = [simulation.times.index(time) for time in visits]
    hosts, window = settings.hosts.count, settings.dynamics.sampling_window
    subject = np.arange(hosts).repeat(len(visits))
    for network, measured in enumerate(abundance):
        sampled_at = sampling_times(np.array(visits), hosts, window, simulation.streams(network))
        samples = Samples(
            measured[np.tile(places, hosts), subject],
            settings.measurement.scale,
            subject=subject,
            time=sampled_at.flatten(),
            groups=_groups(subject, settings),
        )
        yield _Table(network, places[-1], samples)


def _groups(hosts: Indices, settings: Settings) -> Indices | None:
    """Return the group of each of these hosts, or None if all hosts are compared together."""
    count = number_of_groups(settings)
    return hosts % count if count > 1 else None


def _without_missing_hosts(tables: Iterable[_Table]) -> Iterator[_Table]:
    """Drop the samples of hosts that were left out, and any table that then has no samples."""
    for table in tables:
        is_missing = np.isnan(table.samples.values[:, 0])
        if np.count_nonzero(is_missing) == 0:
            yield table
        elif not is_missing.all():
            yield table._replace(samples=table.samples.take(~is_missing))


def _batches(tables: Iterable[_Table], most_cells: int) -> Iterator[list[_Table]]:
    """Yield lists of tables of one size. Each has at most so many cells, or else just one table."""

    def cells(table: _Table) -> int:
        return table.samples.values.size

    for size, group in groupby(sorted(tables, key=cells), cells):
        alike = list(group)
        at_once = max(1, most_cells // size)
        for start in range(0, len(alike), at_once):
            yield alike[start : start + at_once]
