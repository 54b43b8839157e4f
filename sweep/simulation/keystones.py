"""Keystoneness: how many species a host loses, on average, when one species is taken out."""

from dataclasses import replace

import numpy as np

from sweep.arrays import Array, Floats
from sweep.simulation.hosts import Hosts, HostStatus, Outcome
from sweep.simulation.models.protocol import AnyModel


def keystone_variables(
    model: AnyModel, hosts: Hosts, equilibrium: Outcome, truth: Floats
) -> dict[str, Array]:
    """Return the keystone variables of one network, by name, from its hosts that have settled.

    A species that a host has already lost stays out.
    """
    has_settled = equilibrium.status == HostStatus.DONE.value
    at_rest = equilibrium.state[has_settled]
    is_alive = at_rest[:, : model.species] >= model.least_alive
    at_rest[:, : model.species] *= is_alive
    losses = model.count_losses(replace(hosts[has_settled], initial=at_rest), truth)

    removals = is_alive.sum(axis=0) - losses.diverged
    mean_lost = losses.lost / np.where(removals, removals, np.nan)[:, None]
    return {
        "keystoneness": mean_lost.sum(axis=1),
        "lost": mean_lost.reshape(model.species, 2, 2),  # By route, and by the path's sign.
        "removals": removals,
        "removals_diverged": losses.diverged,
    }
