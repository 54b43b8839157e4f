"""What a worker does: one block of networks, for all the scenarios that share its simulation."""

from dataclasses import dataclass

from sweep.catalog.variables import ROOT
from sweep.store.layout import DetailGroup
from sweep.store.writer import Piece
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


@dataclass(frozen=True)
class Task:
    seed: int
    times: tuple[float, ...]
    networks: range
    jobs: tuple[Job, ...]

    @property
    def size(self) -> int:
        """In networks of one scenario, which is what progress counts."""
        return len(self.networks) * sum(len(job.rows) for job in self.jobs)


def perform(task: Task) -> list[Piece]:
    """Write the large arrays, and return the small ones. Doing this twice does no harm."""
    # Only workers pay for loading the solver.
    from sweep.pipeline.assess import Results, assess, observe
    from sweep.pipeline.simulate import simulate
    from sweep.pipeline.threads import one_blas_thread

    pieces: list[Piece] = []

    def keep(job: Job, results: Results, column: int = 0) -> None:
        job.detail.write(task.networks, results, column)
        small = {name: results[name] for name in ROOT if name in results}
        pieces.extend(Piece(row, task.networks, small, column) for row in job.rows)

    with one_blas_thread():
        first, analyses = task.jobs[0].settings, task.jobs[0].detail.analyses
        removing = "keystones" in analyses and not all(job.is_measured for job in task.jobs)
        simulation = simulate(first, task.seed, task.networks, task.times, keystones=removing)
        for job in task.jobs:
            observed = observe(simulation, job.settings, analyses)
            if not job.is_measured:
                keep(job, observed)
            for column, method in job.methods.items():
                results = assess(simulation, observed["abundance"], job.settings, method, analyses)
                keep(job, results, column)
    return pieces
