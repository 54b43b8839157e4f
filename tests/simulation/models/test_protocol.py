"""A model that shares nothing with gLV needs only its class and its record.

In this one a resource R is supplied at the rate s, species 0 lives on it, and the other species
live on species 0:

    dR/dt = s - R        dN_0/dt = R - N_0        dN_i/dt = share × N_0 - N_i
"""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from distributed import Client
from scipy.linalg import expm

import sweep
from sweep.catalog.models import MODELS, ModelRecord
from sweep.catalog.values import Option, number
from sweep.pipeline.simulate import simulate
from sweep.simulation.hosts import Hosts, HostStatus, Outcome
from sweep.simulation.models.protocol import Model, Parameter
from sweep.simulation.streams import stream

STUDY = """
networks = 2
estimators = ["pearson"]
community.species = 3
hosts.count = 30
measurement.noise = 0
dynamics.model = { name = "food-chain", share = 0.25 }
"""


@dataclass(frozen=True)
class FedHosts(Hosts):
    supply: np.ndarray


class FoodChain(Model):
    def draw(self, streams_of_each):
        return [streams("supply").uniform(1, 2) for streams in streams_of_each]

    def vary(self, community, count, streams):
        initial = np.tile([1.0] * self.species + [0.0], (count, 1))
        return FedHosts(initial, community * streams("host supply").uniform(0.5, 1.5, count))

    def advance(self, hosts, times):
        # The state is followed by a constant 1, which makes the equations linear.
        size = self.species + 2
        rates = np.tile(-np.diag([1.0] * (size - 1) + [0]), (len(hosts), 1, 1))
        rates[:, -2, -1] = hosts.supply
        rates[:, 0, -2] = 1
        rates[:, 1:-2, 0] = self.options["share"]
        rates[:, :-2] *= hosts.initial[:, :-1, None] > 0  # An absent species stays so.
        start = np.column_stack([hosts.initial, np.ones(len(hosts))])
        return (expm(rates * times.T[..., None, None]) @ start[..., None])[..., :-1, 0]

    def settle(self, hosts):
        (state,) = self.advance(hosts, np.full((len(hosts), 1), 100.0))
        return Outcome(state, np.full(len(hosts), HostStatus.DONE))

    def truth(self, community, hosts, equilibrium):
        strength = np.zeros((self.species, self.species))
        strength[1:, 0] = (equilibrium[:, 1] / equilibrium[:, 0]).mean()
        return strength

    def parameters(self, community, hosts):
        return {"supply": Parameter(("host", "resource"), hosts.supply[:, None])}

    def perturb(self, hosts, generator):
        return replace(hosts, supply=0 * hosts.supply)


@pytest.fixture(autouse=True)
def record(monkeypatch):
    options = {"share": Option(0.5, number(0, 1))}
    added = ModelRecord("A food chain", f"{__name__}:FoodChain", options)
    monkeypatch.setitem(MODELS, "food-chain", added)


@pytest.fixture
def client():
    """Its worker is a thread, since other processes would not have the record."""
    with Client(processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None) as own:
        yield own


def exact(supply, time):
    """The (host, species) abundances, from 1 of each species and no resource."""
    decay = np.exp(-time)
    first = supply * (1 - decay * (1 + time)) + decay
    others = 0.25 * (supply * (1 - decay * (1 + time + time**2 / 2)) + time * decay) + decay
    return np.column_stack([first, others, others])


def test_it_is_run_replayed_analysed_and_plotted(run):
    results = run("times = [2, inf]\nanalyses = ['graph', 'keystones']" + STUDY).squeeze().load()
    one = sweep.replay("store.zarr", network=1, times=[0.5, 2, np.inf])
    assert one.differs_from_store == []
    supply = one.supply.to_numpy()[:, 0]
    expected = [exact(supply, 0.5), exact(supply, 2), supply[:, None] * [1, 0.25, 0.25]]
    np.testing.assert_allclose(one.state, expected, rtol=1e-5)
    np.testing.assert_allclose(results.abundance[1], expected[1:], rtol=1e-5)
    np.testing.assert_allclose(one.interaction, [[0, 0, 0], [0.25, 0, 0], [0.25, 0, 0]])
    assert one.initial.shape == (30, 3)

    # Both arcs are found, and the two species that share their food look linked too.
    scores = results.sel(rule="either")
    assert (scores.tp == 2).all()
    assert (scores.fp == 1).all()
    assert (results.keystoneness == [2, 0, 0]).all()
    assert (results.lost.sel(route="direct", path_sign="positive") == [2, 0, 0]).all()
    assert (results.true_nodes.sel(feature="degree") == [2, 1, 1]).all()
    sweep.plot("store.zarr", "trajectories")  # It replays the network at many times.


def test_a_host_without_the_first_species_loses_the_rest_and_is_replaced(settings):
    chosen = settings(STUDY + "hosts.occupancy = [0.9, 1, 1]")
    result = simulate(chosen, 0, range(5), (np.inf,))
    assert result.counts["replaced"].sum() > 0
    hosts = result.last.hosts
    np.testing.assert_allclose(result.state[result.last.network, 0, :, 0], hosts.supply)
    assert (hosts.initial == [1, 1, 1, 0]).all()


def test_a_network_that_is_not_found_replays_as_nan(run):
    results = run(STUDY + "hosts.occupancy = [0, 1, 1]")
    assert (results.attempts == 100).all()
    one = sweep.replay("store.zarr")
    assert one.supply.isnull().all()
    assert one.time_scale.isnull().all()


def test_a_perturbation_is_the_models_own(settings):
    chosen = settings(STUDY + "dynamics.perturbation = { start = 0, duration = 9 }")
    result = simulate(chosen, 0, range(1), (3.0,))
    np.testing.assert_allclose(result.state[0, 0], exact(np.zeros(30), 3.0), rtol=1e-5)


def test_process_noise_moves_the_species_and_not_the_resource(settings):
    result = simulate(settings(STUDY + "dynamics.process_noise = 0.1"), 0, range(1), (1.5, np.inf))
    supply = result.last.hosts.supply
    kick = np.exp(0.1 * stream(0, 0, 1, "process noise").standard_normal((30, 3)))
    displacement = (exact(supply, 1.0) * (kick - 1))[:, 0]
    expected = exact(supply, 1.5)[:, 0] + displacement * np.exp(-0.5)
    np.testing.assert_allclose(result.state[0, 0, :, 0], expected, rtol=1e-5)
    assert np.log(result.state[0, 1, :, 0] / supply).std() == pytest.approx(0.107, rel=0.3)
