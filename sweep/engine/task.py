"""What a worker does: one block of networks, for all the scenarios that share its simulation."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sweep.arrays import Array, Flags
from sweep.errors import InputError
from sweep.store.array import Chunks
from sweep.store.failures import Failure
from sweep.store.layout import DetailGroup
from sweep.store.writer import Piece, pieces_of
from sweep.study.settings import Settings
from sweep.study.study import Method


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


def perform(task: Task) -> Generator[tuple[Chunks, list[Piece], list[Failure]], None, None]:
    """A part at a time: the large arrays' chunks, the small ones, and an estimator's failure."""
    span = task.networks.start, task.networks.stop
    for job, column, results, errors in _results(task):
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
            errors = {n: e for n, e in errors.items() if not kept[:, n - span[0]].all()}
            results = job.detail.keeping(task.networks, results, column, kept.any(axis=0))
        first = [*errors.items()][:1]
        failed = [
            Failure(job.detail.key, *span, _text(e), n, column, len(errors)) for n, e in first
        ]
        yield job.detail.encode(task.networks, results, column), pieces, failed


def _results(task: Task) -> Iterator[tuple[Job, int, dict[str, Array], dict[int, BaseException]]]:
    # Only workers pay for loading the solver.
    from sweep.pipeline.assess import assess, observe
    from sweep.pipeline.simulate import simulate
    from sweep.pipeline.threads import one_blas_thread

    with one_blas_thread():
        first, analyses = task.jobs[0].settings, task.jobs[0].detail.analyses
        removing = "keystones" in analyses and not all(job.is_measured for job in task.jobs)
        simulation = simulate(first, task.seed, task.networks, task.times, keystones=removing)
        for job in task.jobs:
            _require_same_truth(job, task.networks, simulation.interaction)
            observed = observe(simulation, job.settings, analyses)
            if not job.is_measured:
                yield job, 0, observed, {}
            for column, method in job.methods.items():
                table = observed["abundance"]
                yield job, column, *assess(simulation, table, job.settings, method, analyses)


def _require_same_truth(job: Job, networks: range, truth: Array) -> None:
    topology = job.settings.community.topology
    if topology and topology.plugin and job.finished is not None and job.finished.any():
        is_kept, ours = np.asarray(job.finished.any(axis=(0, 2))), {"interaction": truth}
        stored = job.detail.keeping(networks, ours, 0, is_kept)["interaction"]
        if not np.array_equal(stored != 0, truth != 0):
            raise InputError(
                f"Under the same version, {topology.plugin} now gives other networks than those "
                "stored; undo the change, or give it a new version and use another --store"
            )


def diagnose(task: Task, error: BaseException, *, search: bool = True) -> list[Failure]:
    """A record for each job. With `search`, it names the first network that fails on its own."""
    start, stop = task.networks.start, task.networks.stop

    def failure(job: Job) -> Failure:
        alone = replace(task, jobs=(replace(job, finished=None),))
        for network in task.networks if search else ():
            try:
                for _ in _results(replace(alone, networks=range(network, network + 1))):
                    pass
            except Exception as own:
                return Failure(job.detail.key, start, stop, _text(own), network)
        return Failure(job.detail.key, start, stop, _text(error))

    return [*map(failure, task.jobs)]


def _text(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
