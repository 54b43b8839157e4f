"""A batch of hosts under any model, and what became of each."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple, Self, TypeVar

import numpy as np

from sweep.arrays import Array, Floats


@dataclass(frozen=True)
class Hosts:
    """Hosts of one community. A model adds its own parameters as the fields of a subclass.

    Every field that is an array has a row for each host, and any other field is shared by all.
    `initial` is the (host, variable) state at time 0. Its first columns are the species'
    abundances, and a model may follow them with others, such as resources.
    """

    initial: Floats

    def __len__(self) -> int:
        return len(self.initial)

    def __getitem__(self, chosen: Array | slice) -> Self:
        """Return the hosts that these indices, or flags, select."""
        return replace(self, **{name: rows[chosen] for name, rows in self._arrays().items()})

    def __setitem__(self, places: Array, others: Self) -> None:
        """Overwrite the hosts at these places with others of the same community."""
        for name, rows in self._arrays().items():
            rows[places] = getattr(others, name)

    def _arrays(self) -> dict[str, Array]:
        return {name: field for name, field in vars(self).items() if isinstance(field, np.ndarray)}


HostsT = TypeVar("HostsT", bound=Hosts)  # One model's own kind of hosts.


class HostStatus(IntEnum):
    """What became of a host. `sweep.integrate` shows users the first three numbers.

    Kernels made with sweep.compiled hold these numbers. Arrays are compared with a member's
    `value`, because NumPy is slow to convert the member itself.
    """

    DONE = 0
    DIVERGED = 1  # It grew without bound.
    UNSETTLED = 2  # It keeps moving, as in a cycle, and so has no equilibrium.
    STIFF = 3  # An explicit integrator has left it to an implicit one. Only solvers see this.
    UNFINISHED = 4  # The work on it was cut short.


class Outcome(NamedTuple):
    """The states that hosts reached, which are NaN where they diverged, and their statuses."""

    state: Floats
    status: Array  # A HostStatus for each host.
