"""The client of a cluster that the run has started itself, and so must keep supplied with workers.

With a cluster that the user has started, the run only waits for workers to join.
"""

from typing import Any, Protocol

from distributed import Client


class WorkerSupply(Protocol):
    """Where a cluster's workers come from: processes on this machine, or jobs in a batch system."""

    @property
    def workers_requested(self) -> int:
        """The number of workers that have been asked for, whether or not they have started."""

    def provide_for(self, tasks: int) -> None:
        """Provide workers for this many unfinished tasks, or raise SweepError if none will come.

        The driver calls this many times a second.
        """


class ClientWithSupply(Client):
    """A Dask client that also carries the WorkerSupply of its cluster, for the driver to use."""

    def __init__(self, cluster: Any, supply: WorkerSupply) -> None:
        self.supply = supply
        super().__init__(cluster, set_as_default=False)  # type: ignore[no-untyped-call]
