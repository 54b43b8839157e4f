from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sweep.pipeline.observe import observe
from sweep.pipeline.simulate import simulate
from sweep.simulation.candidates import Candidates
from sweep.simulation.cohorts import find_cohorts
from sweep.simulation.draws import draw_from
from sweep.simulation.models.glv import equilibrium
from sweep.simulation.models.glv.equilibrium import settle
from sweep.simulation.models.protocol import load_model
from sweep.simulation.streams import stream
from sweep.simulation.ties import tie_close_values
from sweep.study.distributions import values_parser

INF = np.inf


def drawn(given, size=5000, rows=1):
    return draw_from(stream(0, 0, 1, "test"), values_parser()(given), rows, size)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"uniform": [2, 5]}, stats.uniform(2, 3)),
        ({"uniform": [2, 5], "limits": [3, 9]}, stats.uniform(3, 2)),
        ({"normal": [1, 2]}, stats.norm(1, 2)),
        ({"normal": [1, 2], "limits": [0, INF]}, stats.truncnorm(-0.5, INF, 1, 2)),
        ({"normal": [0, 1], "limits": [5, 6]}, stats.truncnorm(5, 6)),
        ({"lognormal": [1, 0.5]}, stats.lognorm(0.5, scale=np.e)),
        ({"beta": [2, 5]}, stats.beta(2, 5)),
        ({"beta": [1, 1], "limits": [0.6, 0.9]}, stats.uniform(0.6, 0.3)),
    ],
)
def test_distributions(given, expected):
    assert stats.kstest(drawn(given)[0], expected.cdf).pvalue > 0.001


def test_bimodal_draws_half_from_each_side_and_truncates():
    strengths = drawn({"bimodal": [0.25, 0.01]}, size=21, rows=400)
    positive = (strengths > 0).sum(axis=1)
    assert set(positive) == {10, 11}
    assert np.abs((strengths > 0).mean(axis=0) - 0.5).max() < 0.1
    limited = np.abs(drawn({"bimodal": [0.25, 0.1], "limits": [-0.3, 0.3]})[0])
    side = stats.truncnorm(-5.5, 0.5, 0.25, 0.1)
    assert stats.kstest(limited, lambda x: side.cdf(x) - side.cdf(-x)).pvalue > 0.001


def test_rescaling_stretches_each_network_to_the_range():
    capacities = drawn({"beta": [1, 5], "rescale": [1, 100]}, size=10, rows=20)
    assert (capacities.min(axis=1) == 1).all()
    assert (capacities.max(axis=1) == 100).all()


@pytest.mark.parametrize(
    ("line", "arcs"),
    [
        ("", 22),
        ("density = 0.35", 32),
        ("density = 0", 0),
        ("density = 1", 90),
        ("arcs_per_species = 2", 20),
    ],
)
def test_random_networks_have_an_exact_number_of_evenly_placed_arcs(settings, line, arcs):
    interaction = simulate(
        settings(f"hosts.count = 12\n[community]\n{line}"), 0, range(300), (0,)
    ).interaction
    assert ((interaction != 0).sum(axis=(1, 2)) == arcs).all()
    counts = (interaction != 0).sum(axis=0)
    assert not counts.diagonal().any()
    assert not arcs or stats.chisquare(counts[~np.eye(10, dtype=bool)]).pvalue > 0.001


def test_hosts_vary_log_normally_and_independently(settings):
    spreads = {"growth": 0.1, "capacity": 0.2, "interaction": 0.3, "initial": 0.4}
    chosen = settings("\n".join(f"hosts.{name}_sd = {sd}" for name, sd in spreads.items()))
    streams = partial(stream, 0, 0, 1)
    (network,) = load_model(chosen).draw([streams])
    hosts = Candidates(load_model(chosen), network, streams).take(np.zeros(2000, int))
    centres = network.growth, network.capacity, network.strength, network.initial
    varied = hosts.growth, hosts.capacity, hosts.alpha, hosts.initial
    parts = zip(varied, centres, spreads.values(), strict=True)
    z = np.hstack([np.log(by_host / centre) / sd for by_host, centre, sd in parts])
    assert stats.kstest(z.ravel(), "norm").pvalue > 0.001
    assert np.abs(np.corrcoef(z.T) - np.eye(z.shape[1])).max() < 0.1


def test_the_cohort_is_the_first_viable_hosts_in_line(settings):
    chosen = settings("hosts = { count = 60, interaction_sd = 1 }")
    found = list(find_cohorts(load_model(chosen), 0, range(30)))
    assert max(one.number for one in found) > 1
    assert sum(one.counts["diverged"] for one in found) > 0
    for one in found:
        for attempt in range(1, one.number + 1):
            streams = partial(stream, 0, one.network, attempt)
            (network,) = load_model(chosen).draw([streams])
            line = Candidates(load_model(chosen), network, streams).take(np.zeros(80, int))
            states, statuses = settle(line)
            viable = np.flatnonzero((states >= 0.001).all(axis=1))[:60]
            assert (len(viable) == 60) == (attempt == one.number)
        assert one.counts["replaced"] == viable[-1] + 1 - 60
        assert one.counts["diverged"] == (statuses[: viable[-1]] == 1).sum()
        np.testing.assert_array_equal(np.sort(one.hosts.alpha, 0), np.sort(line.alpha[viable], 0))
        np.testing.assert_array_equal(one.equilibrium.state, settle(one.hosts).state)


@pytest.mark.parametrize(("sd", "share"), [(0.25, 0.98), (1, 0.31)])
def test_the_share_of_networks_that_pass(settings, sd, share):
    attempts = simulate(settings(f"hosts.interaction_sd = {sd}"), 0, range(300), (INF,)).counts[
        "attempts"
    ]
    error = np.sqrt(share * (1 - share) / attempts.sum())
    assert 1 / attempts.mean() == pytest.approx(share, abs=3 * error + 0.005)


def test_a_fixed_matrix_survives_when_most_hosts_fail(settings):
    text = "[community]\nmatrix = [[0, -0.7], [-0.9, 0]]\ncapacity = [1.5, 1.1]\ngrowth = [1, 2]"
    result = simulate(settings(text), 0, range(3), (INF,))
    assert (result.interaction == [[0, -0.7], [-0.9, 0]]).all()
    assert (result.counts["attempts"] == 1).all()
    assert (result.counts["replaced"] > 600).all()
    assert result.state.min() >= 0.001


def test_extinctions_can_be_kept_and_a_zero_stays_zero(settings):
    text = (
        "[community]\nmatrix = [[0, 0], [-5, 0]]\ncapacity = 1\n[dynamics]\non_extinction = 'keep'"
    )
    chosen = settings(text)
    result = simulate(chosen, 0, range(2), (0.0, INF))
    abundance = observe(result, chosen)["abundance"]
    assert (result.state[:, 0] > 0).all()
    assert (abundance[:, 1, :, 1] == 0).all()
    assert stats.kstest(abundance[:, 1, :, 0].ravel(), stats.uniform(0.99, 0.02).cdf).pvalue > 0.001


def test_an_absent_species_is_no_extinction(settings):
    result = simulate(
        settings("community = { species = 3, initial = [0, 1, 1] }"), 0, range(5), (9.0, INF)
    )
    assert result.found.all()
    assert (result.state[..., 0] == 0).all()


def test_unsettled_hosts_are_kept_and_counted(settings):
    matrix = [[0, -0.8, -1.3], [-1.3, 0, -0.8], [-0.8, -1.3, 0]]
    text = f"community = {{ matrix = {matrix}, growth = 1, capacity = 1 }}\n"
    text += "hosts = { count = 9, interaction_sd = 0 }\ndynamics.on_extinction = 'keep'"
    result = simulate(settings(text), 0, range(1), (INF,))
    assert result.counts["unsettled"].tolist() == [9]
    assert np.isfinite(result.state).all()


@pytest.mark.parametrize("growth", ["[0.05, 0.1]", "[0, 1]"])
def test_a_species_that_nothing_acts_on_is_the_same_in_every_host(settings, growth):
    times = (0.5, 3.0, 10.0, 30.0, 80.0, 175.0, 1000.0, INF)
    result = simulate(
        settings(f"community.growth = {{ uniform = {growth} }}"), 0, range(300), times
    )
    alone = ~result.interaction.any(axis=2)
    spread = np.ptp(result.state, axis=2).max(axis=1)
    assert alone.sum() > 100
    assert (spread[alone] == 0).all()
    assert (spread[~alone] > 0).all()


@given(st.integers(0, 10**6))
def test_tying_keeps_clusters_whole_and_moves_nothing_far(seed):
    rng = np.random.default_rng(seed)
    cluster, around = 1 + 1e-8 * rng.random(50), 1 + 2e-5 * rng.standard_normal(10)
    before = np.concatenate([cluster, around, [0, 0, np.nan]])[:, None]
    after = before.copy()
    tie_close_values(after[None], np.array([5e-6]))
    assert np.ptp(after[:50]) == 0
    np.testing.assert_allclose(after, before, rtol=5.1e-6)


def test_a_network_does_not_depend_on_its_block_or_on_other_times(settings):
    chosen = settings("hosts = { count = 40, interaction_sd = 0.8 }")
    block = observe(simulate(chosen, 7, range(20), (5.0, 175.0, INF)), chosen)
    alone = observe(simulate(chosen, 7, range(17, 18), (175.0,)), chosen)
    np.testing.assert_array_equal(alone["abundance"][0, 0], block["abundance"][17, 1])
    assert not np.array_equal(
        block["interaction"], simulate(chosen, 8, range(20), (0,)).interaction
    )


def test_a_hopeless_community_is_given_up_without_integrating(settings, monkeypatch):
    monkeypatch.setattr(equilibrium, "advance", lambda *_: pytest.fail("A host was integrated"))
    result = simulate(settings("community.species = 90\nhosts.count = 99"), 0, range(1), (INF,))
    assert (result.found[0], result.counts["attempts"][0]) == (False, 100)
    assert np.isnan(result.state).all()
