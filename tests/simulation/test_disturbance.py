"""Process noise, perturbations and sampling windows, against theory."""

from functools import partial

import numpy as np
import pytest
from reference import error, scipy_path
from scipy import stats

import sweep
from sweep.pipeline.simulate import simulate
from sweep.simulation.streams import stream

INF = np.inf
ALONE = "[community]\nmatrix = [[0, 0], [0, 0]]\ninitial = 0.2\n"
EVERYTHING = """
networks = 3
times = [0, 3, 7.5, 12, 30, "equilibrium"]
community = { topology = "hub", reciprocal = "tied" }
hosts = { count = 30, interaction_variation = "normal", interaction_sd = 0.05, growth_sd = 0.1 }
dynamics.process_noise = 0.1
dynamics.sampling_window = 6
dynamics.perturbation = { start = 5.5, duration = 4 }
"""


def logistic(start, growth, capacity, time):
    return capacity / (1 + (capacity / start - 1) * np.exp(-growth * time))


def test_stationary_variance_of_one_species(settings):
    """Near K, log N decays by e^-r between kicks: an AR(1) process, sampled just after one."""
    text = "growth = [0.02, 0.5]\ncapacity = 2\n[hosts]\ncount = 5000\n"
    text += "[dynamics]\nprocess_noise = 0.01"
    logs = np.log(simulate(settings(ALONE + text), 0, range(2), (900.0, 900.5, INF)).state / 2)
    rates = np.array([0.02, 0.5])
    after_a_kick = 0.01**2 / (1 - np.exp(-2 * rates))
    expected = [after_a_kick, after_a_kick * np.exp(-rates), after_a_kick]
    np.testing.assert_allclose(logs.var(axis=(0, 2)), expected, rtol=0.05)


def test_strong_noise_has_forgotten_its_start_at_equilibrium(settings):
    text = "growth = 0.1\ncapacity = 1\n[hosts]\ncount = 2000\n"
    text += "[dynamics]\nprocess_noise = 1\nextinct_below = 0"
    late, limit = simulate(settings(ALONE + text), 0, range(1), (3000.0, INF)).state[0]
    assert stats.ks_2samp(late.ravel(), limit.ravel()).pvalue > 0.001
    assert np.log(limit).std() > 4


def test_the_exact_logistic_path_through_a_perturbation(settings):
    text = "growth = [0.1, 2]\ncapacity = { uniform = [0.2, 3] }\n[hosts]\ncount = 500\n"
    text += "[dynamics]\nperturbation = { start = 10.5, duration = 20 }"
    times = (4.0, 10.5, 10.6, 20.0, 30.5, 30.6, 50.0, INF)
    result = simulate(settings(ALONE + text), 0, range(1), times)
    states, growth, usual = result.state[0], result.last.hosts.growth, result.last.hosts.capacity
    fresh = stream(0, 0, 1, "perturbation").uniform(0.2, 3, usual.shape)
    onset = logistic(0.2, growth, usual, 10.5)
    end = logistic(onset, growth, fresh, 20)
    exact = [logistic(0.2, growth, usual, t) for t in times[:2]]
    exact += [logistic(onset, growth, fresh, t - 10.5) for t in times[2:5]]
    exact += [logistic(end, growth, usual, t - 30.5) for t in times[5:]]
    np.testing.assert_allclose(states, exact, rtol=1e-5)


def test_each_host_is_sampled_at_its_own_time(run):
    text = "networks = 1\ntimes = [5, 20, inf]\ndynamics.sampling_window = 30\n"
    results = run(text + ALONE + "growth = 0.1\ncapacity = 1").squeeze()
    one = sweep.replay("store.zarr")
    assert stats.kstest(one.sampled_at[1], stats.uniform(5, 30).cdf).pvalue > 0.001
    exact = logistic(0.2, 0.1, 1, one.sampled_at.values)
    np.testing.assert_allclose(one.state[..., 0], exact, rtol=1e-5)
    assert results.tp.notnull().all("rule").values.tolist() == [False, True, True]
    np.testing.assert_array_equal(results.left_out, [np.nan, 0, 0])


def test_everything_at_once_against_scipy(run):
    run(EVERYTHING)
    one = sweep.replay("store.zarr", network=2)
    assert one.differs_from_store == []
    streams = partial(stream, 0, 2, int(one.attempts))
    kicks = np.exp(0.1 * streams("process noise").standard_normal((40, 30, 10)))
    fresh = streams("perturbation").random((30, 10))
    for m in range(0, 30, 6):
        host = one.isel(host=m)
        now, state, wanted = 0, host.initial.values, host.sampled_at.values[1:-1].tolist()
        path = {}
        for stop in sorted({*range(1, 35), 5.5, 9.5, *wanted}):
            capacity = fresh[m] if 5.5 <= now < 9.5 else host.capacity.values
            (state,) = scipy_path(
                host.growth.values, capacity, host.alpha.values, state, [stop - now]
            )
            now, state = stop, state * (kicks[stop - 1, m] if isinstance(stop, int) else 1)
            path[stop] = state * (state >= 0.001)
        assert error(host.state.values[1:-1], np.array([path[t] for t in wanted])) < 1e-5
    other_times = sweep.replay("store.zarr", network=2, times=[11, 12, 100])
    assert other_times.differs_from_store == []


def test_a_host_that_diverges_only_when_perturbed_is_left_out_and_counted(run):
    text = "networks = 4\ntimes = [5, 200, inf]\n"
    text += "dynamics.perturbation = { start = 10, duration = 99 }\n"
    text += "[community]\nmatrix = [[0, 1], [1, 0]]\ngrowth = 1\ncapacity = { uniform = [0.1, 2] }"
    results = run(text).squeeze().load()
    missing = results.abundance.isnull().all("species").sum("host")
    np.testing.assert_array_equal(results.left_out, missing)
    assert (missing[:, [0, 2]] == 0).all()
    assert (missing[:, 1] > 50).all()
    table = results.abundance[0, 1].dropna("host").values.astype(float)
    assert results.p_value[0, 1, 0, 1] == pytest.approx(stats.pearsonr(*table.T).pvalue, rel=1e-6)


def test_a_host_that_swings_too_fast_is_left_out_and_named(run, caplog):
    caplog.set_level("WARNING")
    text = "networks = 2\nseed = 5\ntimes = [10, 1e6]\nhosts.count = 32\n"
    text += "dynamics.on_extinction = 'keep'\n[community]\nspecies = 8\ndensity = 1\n"
    results = run(text + "strength = { normal = [-0.5, 1] }\n[scenarios.wild]").squeeze().load()
    assert results.left_out.values.tolist() == [[0, 0], [0, 1]]
    np.testing.assert_array_equal(results.left_out, results.abundance[..., 0].isnull().sum("host"))
    assert (results.status == 1).all()
    assert results.f1.notnull().all()
    assert "wild: in 1 network(s), and most in network 1, 1 of 32" in caplog.text


@pytest.mark.parametrize(
    ("species", "more"),
    [(4, ""), (30, "measurement.scale = 'counts'"), (30, "dynamics.process_noise = 0.1")],
)
def test_a_host_whose_abundances_no_table_can_hold_is_left_out(run, species, more):
    chain = (1e14 * np.eye(species, k=1)).tolist()  # Each species is 1e14 times the next.
    text = f"networks = 1\nhosts = {{ count = 200, occupancy = {0.5 ** (1 / species)} }}\n{more}\n"
    text += "estimators = ['pearson']\n"
    results = run(text + f"community = {{ capacity = 1, growth = 1, matrix = {chain} }}").squeeze()
    is_out = results.abundance.isnull().all("species")
    assert np.isfinite(results.abundance[~is_out.values]).all()
    assert results.left_out == is_out.sum() > 0
    assert results.status == 1


def test_a_noisy_host_whose_equilibrium_overflows_has_no_state(settings):
    chain = (1e14 * np.eye(30, k=1)).tolist()
    text = "hosts = { count = 100, occupancy = 0.97 }\ndynamics.process_noise = 0.1\n"
    chosen = settings(text + f"community = {{ capacity = 1, growth = 1, matrix = {chain} }}")
    result = simulate(chosen, 3, range(1), (INF,))
    overflows = np.isinf(result.last.equilibrium.state).any(axis=1)
    assert overflows.any()
    assert np.isnan(result.state[0, 0, overflows]).all()


def test_redrawing_ignores_disturbance(settings):
    calm, rough = (
        simulate(settings(f"hosts.interaction_sd = 0.8\n{text}"), 0, range(20), (20.0,))
        for text in ("", "dynamics.process_noise = 1")
    )
    np.testing.assert_array_equal(calm.counts["replaced"], rough.counts["replaced"])
    np.testing.assert_array_equal(calm.interaction, rough.interaction)
