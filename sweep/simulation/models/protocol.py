"""What the rest of the package asks of a model. Nothing else may know a model's equations."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.catalog.models import MODELS
from sweep.simulation.arcs import Arcs
from sweep.simulation.hosts import Hosts, HostsT, HostStatus, Outcome
from sweep.simulation.removals import Losses, settle_removals
from sweep.simulation.streams import Streams
from sweep.study.settings import Settings

RTOL = 1e-6  # The relative error that a solver aims for, unless it is told otherwise.

CommunityT = TypeVar("CommunityT")  # What a model draws once for a network. Only it looks inside.


class Parameter(NamedTuple):
    """One of a model's parameters, as `sweep.replay` shows it."""

    dims: tuple[str, ...]
    values: Floats
    # If these are given, `values` is (host, arc), and `replay` makes a matrix of each row.
    arcs: Arcs | None = None


class SlowestRates(NamedTuple):
    """The two rates that decide how long a community remembers where it was."""

    recovery: float  # The rate at which the longest-lasting small displacement fades.
    growth: float  # The lowest growth rate of a species that is rare.


class Model(ABC, Generic[CommunityT, HostsT]):
    """The dynamics within a host, under one scenario's settings.

    A model writes the five abstract methods, and has a record in `sweep.catalog.models.MODELS`.
    One that has growth rates, capacities and arcs can extend `PairwiseModel`, and then needs only
    `advance` and `settle`. The other methods have defaults, which a model may improve on.

    A host's results must not depend on which other hosts come with it. If the dynamics are random,
    `vary` gives each host a seed for them.
    """

    def __init__(self, settings: Settings, rtol: float = RTOL) -> None:
        self.settings = settings
        self.rtol = rtol
        self.options = dict(settings.dynamics.model.options)
        self.species = settings.community.species
        # The least abundance of a species that is not extinct. It is above 0 for any threshold.
        self.least_alive = max(settings.dynamics.extinct_below, math.ulp(0))

    @abstractmethod
    def draw(self, streams_of_each: Sequence[Streams]) -> list[CommunityT]:
        """Return a community for each network, drawn from that network's streams alone."""

    @abstractmethod
    def vary(self, community: CommunityT, count: int, streams: Streams) -> HostsT:
        """Return the community's next `count` hosts, in new arrays and with all species present.

        Each stream goes on from where the last call left it. Give each parameter its own, so that
        the hosts do not depend on how many are asked for at a time.
        """

    @abstractmethod
    def advance(self, hosts: HostsT, times: Floats) -> Floats:
        """Return the (time, host, variable) states at each host's ascending (host, time) times.

        A host is NaN from when it diverges or cannot be followed further, and if it starts as NaN.
        """

    @abstractmethod
    def settle(self, hosts: HostsT) -> Outcome:
        """Return the (host, variable) states that the hosts approach as time goes to infinity.

        A host that never comes to rest has the status UNSETTLED, and its state at some late time.
        """

    @abstractmethod
    def truth(self, community: CommunityT, hosts: HostsT, equilibrium: Floats) -> Floats:
        """Return the (species, partner) strengths that inferred networks are scored against.

        The hosts and their equilibria are for a model whose strengths are derived, not drawn.
        """

    def parameters(self, community: CommunityT, hosts: HostsT) -> dict[str, Parameter]:
        """Return, by name, what `sweep.replay` shows beside the initial abundances."""
        return {}

    def perturb(self, hosts: HostsT, generator: np.random.Generator) -> HostsT:
        """Return the hosts with the parameters that they have during a perturbation."""
        raise NotImplementedError(f"{self.settings.dynamics.model.name} has no perturbations")

    def growth_rates(self, hosts: HostsT) -> Floats:
        """Return roughly how fast each (host, species) grows when rare. It sets the time scale."""
        return np.ones((len(hosts), self.species))

    def slowest_rates(self, hosts: HostsT, equilibrium: Floats) -> SlowestRates:
        """Return those of a typical host, which decide how long to run it under process noise."""
        lowest = np.median(self.growth_rates(hosts), axis=0).min()
        return SlowestRates(recovery=lowest, growth=lowest)

    def failed(self, hosts: HostsT, outcome: Outcome) -> Flags:
        """Return which hosts must be replaced, given what `settle` found."""
        failed: Flags = outcome.status == HostStatus.DIVERGED.value
        if self.settings.dynamics.on_extinction == "redraw":
            lost = outcome.state < self.least_alive
            if lost.any():  # That is rare, and far quicker to ask than which hosts it is.
                failed |= (lost & (hosts.initial > 0))[:, : self.species].any(axis=1)
        return failed

    def settle_or_give_up(self, hosts: HostsT, most_failures: int) -> Outcome:
        """Do as `settle`, but hosts may be left UNFINISHED once more than so many will fail."""
        return self.settle(hosts)

    def seem_to_diverge(self, hosts: HostsT) -> Flags:
        """Return a cheap guess at which hosts diverge, so that hopeless attempts are skipped."""
        return np.zeros(len(hosts), bool)

    def count_losses(self, hosts: HostsT, truth: Floats) -> Losses:
        """Take each species in turn out of hosts that start at equilibrium, and count losses."""
        arcs = Arcs(np.flatnonzero(truth), self.species)
        present = hosts.initial[:, : self.species] > 0
        strength = np.tile(truth[arcs.targets, arcs.sources], (len(hosts), 1))
        sensitivity = np.ones(present.shape)
        return settle_removals(
            hosts,
            present,
            arcs,
            sensitivity,
            strength,
            lambda rest, _: self.settle(rest),
            self.least_alive,
        )


AnyModel = Model[object, Hosts]  # A model as the code outside it sees it.


def load_model(settings: Settings, rtol: float = RTOL) -> AnyModel:
    """Return the model that `dynamics.model` names, set up for these settings."""
    record = MODELS[settings.dynamics.model.name]
    model: AnyModel = resolve_name(record.implementation)(settings, rtol)
    return model
