"""What a worker does: one block of networks, for all the scenarios that share its simulation."""

import operator
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sweep.arrays import Array, Flags
from sweep.catalog.choices import Choice
from sweep.catalog.plugins import Plugin
from sweep.catalog.variables import Status
from sweep.engine import activity
from sweep.engine.isolation import Isolation
from sweep.errors import InputError
from sweep.store.array import Chunks
from sweep.store.failures import Failure
from sweep.store.layout import DetailGroup
from sweep.store.writer import Piece, pieces_of
from sweep.study.method import Method
from sweep.study.settings import Settings

if TYPE_CHECKING:
    from sweep.pipeline.simulate import Simulation

Errors = dict[int, BaseException]  # By network.
# A topology that fails on so many networks from a task's start fails the task, so that a run on a
# broken one stops early.
HOPELESS_AFTER = 16


@dataclass(frozen=True)
class Job:
    """One scenario's share of a task."""

    settings: Settings
    rows: tuple[int, ...]  # More than one if several labels have these settings.
    methods: dict[int, Method]  # Those still missing, by their position in the store.
    detail: DetailGroup
    is_measured: bool  # Whether the variables that no estimator affects are stored already.
    # By row, network and estimator: what is stored, and must stay although its chunk is rewritten.
    # Only users' functions need this, since ours give the same again.
    finished: Flags | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Task:
    seed: int
    times: tuple[float, ...]
    networks: range  # From the start of a block, so that its chunks are written whole.
    jobs: tuple[Job, ...]

    @property
    def size(self) -> int:
        """In networks of one scenario, which is what progress counts."""
        return len(self.networks) * sum(len(job.rows) for job in self.jobs)

    @property
    def kind(self) -> tuple[str, ...]:
        return tuple(job.detail.key for job in self.jobs)

    @property
    def plugins(self) -> set[Plugin]:
        """The users' functions that it calls."""
        choices = [self.jobs[0].settings.community.topology]
        choices += [method.estimator for job in self.jobs for method in job.methods.values()]
        return {choice.plugin for choice in choices if choice and choice.plugin}


class _Part(NamedTuple):
    """The results of one estimator, or those that no estimator affects, and why any are missing."""

    job: Job
    column: int
    results: dict[str, Array]
    errors: Errors  # The estimator's.
    unsimulated: Errors


def perform(
    task: Task, isolation: Isolation | None = None
) -> Generator[tuple[Chunks, list[Piece], list[Failure]], None, None]:
    """Give, a part at a time, the large arrays' chunks, the small arrays, and any failures."""
    start, stop = task.networks.start, task.networks.stop
    for job, column, results, errors, unsimulated in _parts(task, isolation):
        activity.begin(job.rows[0], task.networks, "the writing of results")
        kept: Any = np.zeros((len(job.rows), len(task.networks)), bool)
        if job.finished is not None:
            is_own = "status" in results
            kept = job.finished[..., column] if is_own else job.finished.any(axis=-1)
        pieces = [
            piece
            for row, own in zip(job.rows, kept, strict=True)
            for piece in pieces_of(row, task.networks, results, column, own)
        ]
        if kept.any():
            results = job.detail.keeping(task.networks, results, column, kept.any(axis=0))
        failures = []
        for culprit, own_errors in ((None, unsimulated), (column, errors)):
            if lost := [n for n in own_errors if not kept[:, n - start].all()]:
                text = _text(own_errors[lost[0]])
                failures.append(
                    Failure(job.detail.key, start, stop, text, lost[0], culprit, len(lost))
                )
        yield job.detail.encode(task.networks, results, column), pieces, failures


def _parts(task: Task, isolation: Isolation | None) -> Iterator[_Part]:
    # Only workers pay for loading the solver.
    from sweep.pipeline.assess import assess
    from sweep.pipeline.observe import observe
    from sweep.pipeline.threads import one_blas_thread

    with one_blas_thread():
        analyses = task.jobs[0].detail.analyses
        simulation, unsimulated = _simulate(task, isolation)
        missing = [task.networks.index(network) for network in unsimulated]
        for job in task.jobs:
            begin = partial(activity.begin, job.rows[0], task.networks)
            begin("the measurement")
            _require_same_truth(job, task.networks, simulation.interaction, missing)
            observed = observe(simulation, job.settings, analyses)
            if not job.is_measured:
                yield _Part(job, 0, _failed_at(missing, observed), {}, {})
            for column, method in job.methods.items():
                begin(method.label)
                results, errors = assess(
                    simulation,
                    observed["abundance"],
                    job.settings,
                    method,
                    analyses,
                    isolated=_isolated(method.estimator, isolation),
                    on_network=partial(begin, method.label),
                )
                yield _Part(job, column, _failed_at(missing, results), errors, unsimulated)


def _isolated(choice: Choice | None, isolation: Isolation | None) -> Callable[..., Any] | None:
    """Return the means to call this estimator or topology in isolation, if it needs that."""
    if isolation and (isolation.is_total or (choice and choice.plugin)):
        return isolation.call
    return None


def _simulate(task: Task, isolation: Isolation | None) -> tuple["Simulation", Errors]:
    """Simulate the task's networks, but for any on which a user's topology fails."""
    from sweep.pipeline.simulate import simulate

    first = task.jobs[0]
    topology = first.settings.community.topology
    removing = "keystones" in first.detail.analyses and not all(j.is_measured for j in task.jobs)
    function = partial(simulate, first.settings, task.seed, times=task.times, keystones=removing)
    call = _isolated(topology, isolation) or operator.call
    begin = partial(activity.begin, first.rows[0], task.networks, "the simulation")
    begin()
    if not (topology and topology.plugin):
        return call(function, task.networks), {}

    topology.plugin.load()  # To lack it is no failure of one network's.
    with suppress(Exception):
        return call(function, task.networks), {}
    errors: Errors = {}
    for network in task.networks:
        begin(network)
        try:
            call(function, range(network, network + 1))
        except Exception as error:
            errors[network] = error
            if errors.keys() == set(task.networks[:HOPELESS_AFTER]):
                raise
    begin()
    return call(partial(function, without=set(errors)), task.networks), errors


def _failed_at(places: list[int], results: dict[str, Array]) -> dict[str, Array]:
    """Return the results with NaN, and the status of an error, for the networks at these places."""
    if not places:
        return results
    results = {name: values.astype(float) for name, values in results.items()}
    for name, values in results.items():
        values[places] = Status.ERROR.value if name == "status" else np.nan
    return results


def _require_same_truth(job: Job, networks: range, truth: Array, missing: list[int]) -> None:
    topology = job.settings.community.topology
    if topology and topology.plugin and job.finished is not None and job.finished.any():
        is_kept, ours = np.asarray(job.finished.any(axis=(0, 2))), {"interaction": truth}
        is_kept[missing] = False
        stored = job.detail.keeping(networks, ours, 0, is_kept)["interaction"]
        if not np.array_equal(stored != 0, truth != 0):
            raise InputError(
                f"Under the same version, {topology.plugin} now gives other networks than those "
                "stored; undo the change, or give it a new version and use another --store"
            )


def diagnose(
    task: Task, error: BaseException, isolation: Isolation | None = None, *, search: bool = True
) -> list[Failure]:
    """A record for each job. With `search`, it names the first network that fails on its own."""
    start, stop = task.networks.start, task.networks.stop

    def failure(job: Job) -> Failure:
        alone = replace(task, jobs=(replace(job, finished=None),))
        for network in task.networks if search else ():
            try:
                for _ in _parts(replace(alone, networks=range(network, network + 1)), isolation):
                    pass
            except Exception as own:
                return Failure(job.detail.key, start, stop, _text(own), network)
        return Failure(job.detail.key, start, stop, _text(error))

    return [*map(failure, task.jobs)]


def _text(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
