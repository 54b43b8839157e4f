"""Berry and Widder's model: who is at each site, where sites end up, and how they are measured."""

from functools import partial

import numpy as np
import pytest
from reference import error, scipy_equilibrium
from scipy import stats
from scipy.spatial.distance import pdist

from sweep.pipeline.observe import observe
from sweep.pipeline.simulate import simulate
from sweep.simulation import cohorts
from sweep.simulation.candidates import Candidates
from sweep.simulation.hosts import HostStatus
from sweep.simulation.measurement import measure
from sweep.simulation.models.glv import equilibrium, model
from sweep.simulation.models.protocol import load_model
from sweep.simulation.streams import stream
from sweep.study.settings import Measurement

STANDARD = 'extends = "berry-widder-standard"\n'
STREAMS = partial(stream, 0, 0, 1)


def one(chosen):
    return simulate(chosen, 0, range(1), (np.inf,))


def sites(chosen, network, count):
    streams = partial(stream, 0, network, 1)
    (drawn,) = load_model(chosen).draw([streams])
    return Candidates(load_model(chosen), drawn, streams).take(np.zeros(count, int))


def test_strengths_are_divided_by_each_hosts_own_capacity(settings):
    result = one(settings(STANDARD + "hosts.capacity_sd = 0.3"))
    hosts = result.last.hosts
    expected = result.interaction / hosts.capacity[:, :, None]
    np.testing.assert_allclose(hosts.arcs.matrix(hosts.alpha), expected, rtol=1e-15)


def test_each_species_is_present_with_its_own_chance_independently(settings):
    text = "community = { species = 4, density = 0 }\n"
    result = one(settings(text + "hosts = { count = 5000, occupancy = [0, 0.2, 0.7, 1] }"))
    present = result.last.hosts.initial > 0
    np.testing.assert_allclose(present.mean(axis=0), [0, 0.2, 0.7, 1], atol=0.02)
    assert abs(np.corrcoef(present[:, 1:3].T)[0, 1]) < 0.04
    np.testing.assert_array_equal(result.state[0, 0] > 0, present)


def test_occupancy_can_be_drawn_for_each_species(settings):
    text = "community.density = 0\nhosts = { count = 2000, occupancy = { beta = [0.5, 2] } }"
    shares = (one(settings(STANDARD + text)).last.hosts.initial > 0).mean(axis=0)
    assert stats.kstest(shares, stats.beta(0.5, 2).cdf).pvalue > 0.01


def test_specialists_keep_to_their_habitats_even_in_hosts_that_are_replaced(settings):
    text = "hosts = { count = 400, specialists = 0.3, interaction_sd = 0.25 }\n"
    text += "community = { arcs_per_species = 0.1, capacity = 1 }\n"
    result = one(settings(STANDARD + text + "dynamics.on_extinction = 'redraw'"))
    assert result.counts["replaced"][0] == result.counts["tried"][0] - 400 > 10
    present = result.last.hosts.initial > 0
    shares = np.array([present[0::2].mean(axis=0), present[1::2].mean(axis=0)])
    assert (shares == 0).sum(axis=1).tolist() == [19, 19]
    assert shares.any(axis=0).all()
    assert shares[shares > 0].mean() == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "community.arcs_per_species = 3",
        "community.arcs_per_species = 4.5",
        "community = { species = 12, arcs_per_species = 3 }",
        "community = { density = 0.6, strength = { uniform = [-0.1, 0.1] } }",
        "community = { species = 20, density = 0.6, strength = { uniform = [-2, 0] } }",
    ],
)
def test_equilibria_are_the_ones_that_the_dynamics_reach(settings, text):
    compared = 0
    for network in range(3):
        hosts = sites(settings(STANDARD + text), network, 4)
        states, statuses = equilibrium.settle(hosts)
        for m in np.flatnonzero(statuses == HostStatus.DONE):
            alpha = hosts.arcs.matrix(hosts.alpha[m])
            late = scipy_equilibrium(hosts.growth[m], hosts.capacity[m], alpha, hosts.initial[m])
            assert error(states[m], late) < 1e-8
            np.testing.assert_array_equal(states[m] > 1e-3, late > 1e-3)
            compared += 1
    assert compared >= 9


def test_what_is_proven_is_what_integration_finds(settings):
    proven = 0
    for network in range(20):
        chosen = settings(STANDARD + "community = { species = 20, arcs_per_species = 4 }")
        hosts = sites(chosen, network, 32)
        hosts = hosts[equilibrium._has_one_outcome(hosts)]
        hosts.initial[:] *= np.random.default_rng(network).lognormal(0, 3, hosts.initial.shape)
        searched, statuses = equilibrium._settle_by_integration(hosts, 1e-6, 10_000)
        assert not statuses.any()
        np.testing.assert_allclose(equilibrium.settle(hosts)[0], searched, rtol=1e-9, atol=1e-9)
        proven += len(hosts)
    assert 100 < proven < 600


def test_a_hopeless_scenario_integrates_one_batch_of_hosts_a_network(settings, monkeypatch):
    search, integrated = equilibrium._settle_by_integration, []
    monkeypatch.setattr(
        equilibrium,
        "_settle_by_integration",
        lambda hosts, *rest: integrated.append(len(hosts)) or search(hosts, *rest),
    )
    result = one(settings(STANDARD + "community.density = 0.3"))
    assert not result.found[0]
    assert (result.counts["attempts"][0], result.counts["diverged"][0]) == (100, 16)
    assert integrated == [16] == result.counts["tried"].tolist()


def test_the_shortcuts_find_the_networks_that_trying_everything_finds(settings, monkeypatch):
    text = "hosts.count = 48\n[community]\nspecies = 12\narcs_per_species = 6\n"
    chosen = settings(STANDARD + text + "strength = { uniform = [-0.8, 1.2] }")
    quick = simulate(chosen, 0, range(30), (np.inf,))
    monkeypatch.setattr(model, "RUN_OF_FAILURES", 1000)
    monkeypatch.setattr(cohorts, "MANY_DIVERGED", 1000)
    thorough = simulate(chosen, 0, range(30), (np.inf,))
    assert thorough.counts["attempts"].mean() > 2
    np.testing.assert_array_equal(quick.state, thorough.state)


def measured(state, **measurement):
    table = np.empty(state.shape, np.float32)
    measure(state, Measurement(**{"noise": 0.0} | measurement), STREAMS, np.inf, table)
    return table


STATE = np.tile([5.0, 0.005, 15.0, 0.0], (4000, 1))


def test_relative_noise_is_log_normal_and_comes_before_the_other():
    table = measured(STATE, relative_noise=0.3)
    assert stats.kstest(np.log(table[:, 0] / 5), stats.norm(0, 0.3).cdf).pvalue > 0.001
    added = measured(STATE, relative_noise=0.3, noise=0.01) - table
    assert np.abs(added[:, :3]).max(axis=0) == pytest.approx(0.01, rel=0.01)
    assert not added[:, 3].any()


def test_proportions_are_clipped_at_zero_and_add_up_to_one():
    absolute = measured(STATE, noise=0.01).clip(min=0)
    table = measured(STATE, noise=0.01, scale="relative")
    assert (table[:, 1] == 0).any()
    np.testing.assert_allclose(table, absolute / absolute.sum(axis=1, keepdims=True), rtol=1e-6)


def test_counts_are_multinomial():
    table = measured(STATE, scale="counts", reads=1000)
    assert (table.sum(axis=1) == 1000).all()
    assert not table[:, 3].any()
    assert table[:, 0].mean() == pytest.approx(250, abs=1)
    assert table[:, 0].var() == pytest.approx(1000 * 0.25 * 0.75, rel=0.1)


def test_depth_can_differ_between_hosts(settings):
    reads = settings("measurement.reads = { lognormal = [9, 0.5] }").measurement.reads
    depth = measured(STATE, scale="counts", reads=reads).sum(axis=1)
    assert stats.kstest(np.log(depth), stats.norm(9, 0.5).cdf).pvalue > 0.001


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", ["relative", "counts"])
def test_an_empty_host_stays_empty_and_a_diverged_one_missing(scale):
    table = measured(np.array([[0, 0], [np.nan, np.nan], [1, 0]]), scale=scale, reads=1)
    np.testing.assert_array_equal(table, [[0, 0], [np.nan, np.nan], [1, 0]])


@pytest.mark.parametrize("prevalence", [0, 0.75])
def test_similarity_and_richness_are_those_of_the_filtered_table(settings, prevalence):
    chosen = settings(STANDARD + f"inference.min_prevalence = {prevalence}")
    seen = observe(one(chosen), chosen)
    present = seen["abundance"][0, 0] > 0
    present = present[:, present.mean(axis=0) >= prevalence]
    assert seen["host_similarity"][0, 0] == pytest.approx(1 - pdist(present, "jaccard").mean())
    assert seen["host_richness"][0, 0] == pytest.approx(present.sum(axis=1).mean())
