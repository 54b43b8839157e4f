"""Computing one block of networks, for all the scenarios that share its simulation."""

import operator
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sweep.arrays import Array
from sweep.catalog.choices import Choice
from sweep.catalog.variables import Status
from sweep.engine import activity
from sweep.engine.blocks import Block, Job
from sweep.engine.isolation import Isolation
from sweep.errors import InputError
from sweep.store.failures import Failure
from sweep.store.results import Destination, Encoded

if TYPE_CHECKING:
    from sweep.pipeline.simulate import Simulation

Errors = dict[int, BaseException]  # By network.
# A topology that fails on so many networks from a block's start fails the block, so that a run on
# a broken one stops early.
HOPELESS_AFTER = 16


class Part(NamedTuple):
    """One estimator's results for one scenario, or the results that no estimator affects."""

    encoded: Encoded
    failures: list[Failure]


def perform(block: Block, isolation: Isolation | None = None) -> Generator[Part, None, None]:
    """Compute a block, and give its results a part at a time, so that few are in memory."""
    # Only workers pay for loading the solver.
    from sweep.pipeline.assess import assess
    from sweep.pipeline.observe import observe
    from sweep.pipeline.threads import one_blas_thread

    with one_blas_thread():
        simulation, unsimulated = _simulate(block, isolation)
        failed = [block.networks.index(network) for network in unsimulated]
        for job in block.jobs:
            begin = partial(activity.begin, job.rows[0], block.networks)
            begin("the measurement")
            _require_same_truth(job, simulation.interaction, failed)
            observed = observe(simulation, job.settings)
            if not job.is_measured:
                begin("the writing of results")
                yield Part(job.destination.encode(_marked_as_failed(observed, failed)), [])
            for column, method in job.methods.items():
                begin(method.label)
                results, errors = assess(
                    simulation,
                    observed["abundance"],
                    job.settings,
                    method,
                    block.analyses,
                    isolated=_isolated(method.estimator, isolation),
                    on_network=partial(begin, method.label),
                )
                begin("the writing of results")
                encoded = job.destination.encode(_marked_as_failed(results, failed), column)
                failures = _failure(job, column, unsimulated, None)
                failures += _failure(job, column, errors, column)
                yield Part(encoded, failures)


def diagnose(block: Block, error: BaseException, isolation: Isolation | None) -> list[Failure]:
    """Describe a failed block for each scenario, naming the first network that fails alone."""

    def failure(job: Job) -> Failure:
        whole_block = failure_of(job, error)
        for network in block.networks:
            try:
                list(perform(trial_of(block, range(network, network + 1), [job]), isolation))
            except Exception as again:
                return replace(whole_block, message=_describe(again), network=network)
        return whole_block

    return [failure(job) for job in block.jobs]


def failure_of(job: Job, error: BaseException) -> Failure:
    """Return the record of an error that cost a scenario its whole block."""
    networks = job.destination.networks
    return Failure(job.destination.detail.key, networks.start, networks.stop, _describe(error))


def trial_of(block: Block, networks: range, jobs: Sequence[Job]) -> Block:
    """Return a block of these networks that reads nothing stored, and is not to be written."""
    count = len(networks)
    trials = []
    for job in jobs:
        detail = replace(job.destination.detail, block=count, detailed=count)
        trials.append(replace(job, destination=Destination(detail, job.rows, range(count))))
    return replace(block, networks=networks, jobs=tuple(trials))


def _failure(job: Job, column: int, errors: Errors, culprit: int | None) -> list[Failure]:
    """Return a record of the errors that cost this estimator any results, if there are some.

    The culprit is the estimator's column again, or None if it was the simulation that failed.
    """
    destination = job.destination
    kept = set(compress(destination.networks, np.all(destination.kept(column), axis=0)))
    lost = [network for network in errors if network not in kept]
    if column in destination.unfilled:  # Then even stored results are left lacking something.
        lost = [network for network in errors if network in kept] + lost
    if not lost:
        return []
    first = failure_of(job, errors[lost[0]])
    return [replace(first, network=lost[0], column=culprit, count=len(lost))]


def _isolated(choice: Choice | None, isolation: Isolation | None) -> Callable[..., Any] | None:
    """Return the means to call this estimator or topology in isolation, if it needs that."""
    if isolation and (isolation.isolates_our_code or (choice and choice.plugin)):
        return isolation.call
    return None


def _simulate(block: Block, isolation: Isolation | None) -> tuple["Simulation", Errors]:
    """Simulate the block's networks, but for any on which a user's topology fails."""
    from sweep.pipeline.simulate import simulate

    settings = block.jobs[0].settings
    analyses = () if all(job.is_measured for job in block.jobs) else block.analyses
    function = partial(simulate, settings, block.seed, times=block.times, analyses=analyses)
    topology = settings.community.topology
    call = _isolated(topology, isolation) or operator.call
    begin = partial(activity.begin, block.jobs[0].rows[0], block.networks, "the simulation")
    begin()
    if not (topology and topology.plugin):
        return call(function, block.networks), {}

    topology.plugin.load()  # To lack it is no failure of one network's.
    with suppress(Exception):
        return call(function, block.networks), {}
    errors: Errors = {}
    for network in block.networks:
        begin(network)
        try:
            call(function, range(network, network + 1))
        except Exception as error:
            errors[network] = error
            if errors.keys() == set(block.networks[:HOPELESS_AFTER]):
                raise
    begin()
    return call(partial(function, without=set(errors)), block.networks), errors


def _marked_as_failed(results: dict[str, Array], places: list[int]) -> dict[str, Array]:
    """Return the results with NaN, and the status of an error, for the networks at these places."""
    if not places:
        return results
    results = {name: values.astype(float) for name, values in results.items()}
    for name, values in results.items():
        values[places] = Status.ERROR.value if name == "status" else np.nan
    return results


def _require_same_truth(job: Job, truth: Array, failed: list[int]) -> None:
    """Raise if a user's topology has not given the networks that it gave for stored results."""
    topology = job.settings.community.topology
    is_stored = np.any(job.destination.kept(None), axis=0)
    is_stored[failed] = False
    if topology and topology.plugin and is_stored.any():
        stored = job.destination.stored("interaction")  # Only those within `detail` are there.
        has_changed = ((stored != 0) != (truth[: len(stored)] != 0)).any(axis=(1, 2))
        if (has_changed & is_stored[: len(stored)]).any():
            raise InputError(
                f"Under the same version, {topology.plugin} now gives other networks than those "
                "stored; undo the change, or give it a new version and use another --store"
            )


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
