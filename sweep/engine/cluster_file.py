"""Cluster files, which describe a cluster for a run to start on a batch system or on Kubernetes."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from distributed import Client

from sweep.catalog.values import Invalid, Parser, lower_keys, one_of, suggest, whole_number
from sweep.engine.batch import Jobs
from sweep.engine.interrupts import start_uninterrupted
from sweep.engine.kubernetes import with_unique_name
from sweep.engine.supply import ClientWithSupply
from sweep.errors import InputError, SweepError
from sweep.study.files import read

# The class of each kind of cluster. They are named as text, since their packages are optional.
_CLASSES = {
    "slurm": "dask_jobqueue:SLURMCluster",
    "pbs": "dask_jobqueue:PBSCluster",
    "sge": "dask_jobqueue:SGECluster",
    "lsf": "dask_jobqueue:LSFCluster",
    "htcondor": "dask_jobqueue:HTCondorCluster",
    "oar": "dask_jobqueue:OARCluster",
    "moab": "dask_jobqueue:MoabCluster",
    "local-jobs": "dask_jobqueue.local:LocalCluster",
    "kubernetes": "dask_kubernetes.operator:KubeCluster",
}
_KEYS = ("kind", "min_workers", "max_workers", "options")


@dataclass(frozen=True)
class ClusterFile:
    """The checked content of a cluster file."""

    path: Path
    kind: str
    min_workers: int
    max_workers: int
    options: dict[str, Any]  # The keywords for the kind's class, with our defaults filled in.


def read_cluster(path: Path) -> ClusterFile:
    """Return what a cluster file says, or raise InputError for a mistake in it."""
    if not path.is_file():
        raise InputError(f"There is no cluster file {path}; check the path")
    try:
        table = {"min_workers": 0, "options": {}} | lower_keys(read(path))
    except Invalid as error:
        raise InputError(f"{path}: the file {error}") from None
    for key in table:
        if key not in _KEYS:
            raise InputError(f"{path}: {key} is not a setting of a cluster; {suggest(key, _KEYS)}")

    def setting(key: str, parse: Parser) -> Any:
        try:
            return parse(table.get(key))
        except Invalid as error:
            raise InputError(f"{path}: {key} {error}") from None

    kind = setting("kind", one_of(*_CLASSES))
    max_workers = setting("max_workers", whole_number(1, 100_000))
    return ClusterFile(
        path,
        kind,
        min_workers=setting("min_workers", whole_number(0, max_workers)),
        max_workers=max_workers,
        options=setting("options", partial(_options, kind)),
    )


def _options(kind: str, given: Any) -> dict[str, Any]:
    """Check a file's [options], and return them with safe defaults for a batch system."""
    if not isinstance(given, dict):
        raise Invalid("must be a table", "write [options] above them")
    scheduler = given.get("scheduler_options", {})
    if not isinstance(scheduler, dict):
        raise Invalid("must give scheduler_options as a table", "write { port = 8786 }, say")
    if kind == "kubernetes":
        return given
    if "cores" not in given or "memory" not in given:
        raise Invalid("must give cores and memory", 'write cores = 8 and memory = "16GB", say')
    given.pop("n_workers", None)  # It would submit jobs that nothing keeps count of.
    return {
        "security": True,  # Without TLS, whoever reaches the scheduler can run code as this user.
        "shared_temp_directory": ".",  # The nodes read the TLS keys from here.
        "processes": given["cores"],  # One thread in each process is fastest.
        **given,
        "scheduler_options": {"dashboard": False, "dashboard_address": "127.0.0.1:0", **scheduler},
    }


@contextmanager
def start_cluster(file: ClusterFile) -> Iterator[Client]:
    """Start the cluster that a file describes, give its client, and shut it down afterwards."""
    cluster_class = _import_class(file)
    with ExitStack() as stack:
        try:
            if file.kind == "kubernetes":
                cluster = stack.enter_context(cluster_class(**with_unique_name(file.options)))
                cluster.adapt(minimum=file.min_workers, maximum=file.max_workers)
                client = start_uninterrupted(stack, lambda: Client(cluster, set_as_default=False))
            else:
                cluster = start_uninterrupted(stack, lambda: cluster_class(**file.options))
                jobs = Jobs(cluster, file.kind, file.min_workers, file.max_workers)
                stack.enter_context(jobs.running())
                client = start_uninterrupted(stack, lambda: ClientWithSupply(cluster, jobs))
        except (TypeError, ValueError) as error:
            raise InputError(f"{file.path} [options]: {error}") from None
        except Exception as error:
            raise SweepError(f"The cluster of {file.path} did not start: {error}") from None
        yield client


def _import_class(file: ClusterFile) -> Any:
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        return resolve_name(_CLASSES[file.kind])
    except ImportError:
        extra = "kubernetes" if file.kind == "kubernetes" else "jobqueue"
        raise InputError(
            f'{file.path}: kind = "{file.kind}" needs an extra; in a clone, '
            f'pip install ".[{extra}]"'
        ) from None
    finally:
        # Importing dask-jobqueue makes Ctrl-C exit with status 0, as if the run were done.
        signal.signal(signal.SIGINT, on_interrupt)
