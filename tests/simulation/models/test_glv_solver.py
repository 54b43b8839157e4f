import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import error, random_hosts, scipy_path, taylor

import sweep

TIMES = np.array([0, 0.01, 0.3, 2, 10, 50, 175])
ONES = np.ones(3)


def cyclic(weak, strong):
    """May and Leonard's three competitors."""
    return -np.array([[0, weak, strong], [strong, 0, weak], [weak, strong, 0]])


def pair(a12, a21):
    return np.array([[0, a12], [a21, 0]], float)


@pytest.mark.parametrize("initial", [1e-12, 0.01, 1.0, 5.0, 1e6])
@pytest.mark.parametrize("growth", [1e-3, 0.07, 30.0])
def test_logistic_growth(growth, initial):
    exact = 1 / (1 + (1 / initial - 1) * np.exp(-growth * TIMES))
    states = sweep.integrate([[growth]], [[1.0]], [[[0.0]]], [[initial]], TIMES)
    np.testing.assert_allclose(states[:, 0, 0], exact, rtol=5e-6)


@pytest.mark.parametrize("species", [2, 10, 30, 100])
@pytest.mark.parametrize("growth", [(0.05, 0.1), (0.001, 1)])
def test_default_error_is_below_1e5_of_the_largest_abundance(species, growth):
    hosts = random_hosts(species, species, density=min(1, 3 / species), growth=growth)
    exact = np.stack([scipy_path(*host, TIMES) for host in zip(*hosts, strict=True)], axis=1)
    assert error(sweep.integrate(*hosts, TIMES), exact) < 1e-5


@given(st.integers(0, 10**6), st.integers(1, 8), st.floats(0.1, 300))
def test_agrees_with_the_reference_implementation(seed, species, end):
    hosts = random_hosts(seed, species, hosts=1, strength=0.8)
    (states,), status = sweep.integrate(*hosts, [end], status=True)
    if status[0] == 0:
        assert error(states, taylor(*(values[0] for values in hosts), end)) < 1e-5


@pytest.mark.parametrize("rtol", [1e-4, 1e-6, 1e-8, 1e-10])
def test_error_follows_the_tolerance(rtol):
    hosts = random_hosts(1, 10)
    exact = np.stack([scipy_path(*host, TIMES) for host in zip(*hosts, strict=True)], axis=1)
    assert rtol / 1000 < error(sweep.integrate(*hosts, TIMES, rtol), exact) < 10 * rtol


@pytest.mark.parametrize(
    ("growth", "capacity"),
    [([0.1, 0.1], [1e-7, 1]), ([1e3, 0.01], [1, 1]), ([1e6, 0.01], [1, 1])],
    ids=["tiny capacity", "fast species", "past the explicit method"],
)
def test_stiff_hosts(growth, capacity):
    host = np.array(growth), np.array(capacity, float), pair(-0.5, 0.3), np.array([0.9, 0.1])
    assert error(sweep.integrate(*host, TIMES)[:, 0], scipy_path(*host, TIMES, "Radau")) < 1e-5


@pytest.mark.parametrize("alpha", [cyclic(0.8, 1.2), cyclic(0.8, 1.3), cyclic(0.2, 1.9)])
def test_oscillating_hosts(alpha):
    host, times = (ONES, ONES, alpha, np.array([0.1, 0.3, 0.6])), np.linspace(0, 500, 101)
    exact = scipy_path(*host, times)
    assert np.ptp(exact[50:, 0]) > 0.3
    assert error(sweep.integrate(*host, times)[:, 0], exact) < 1e-5


@pytest.mark.parametrize("rtol", [1e-4, 1e-6, 1e-8])
def test_the_implicit_methods_error_follows_the_tolerance(rtol):
    growth, capacity, alpha, initial = random_hosts(1, 8, density=0.4, growth=(0.2, 1))
    growth[:, :3] *= 1e7  # Far too stiff for the explicit method to get anywhere.
    hosts, times = (growth, capacity, alpha, initial), TIMES[1:-1]
    exact = np.stack([scipy_path(*one, times, "LSODA") for one in zip(*hosts, strict=True)], axis=1)
    states = sweep.integrate(*hosts, times, rtol)
    assert rtol * 1e-5 < error(states, exact) < rtol
    alone = sweep.integrate(*(values[-1] for values in hosts), times[-1:], rtol)
    np.testing.assert_array_equal(alone[0, 0], states[-1, -1])


def test_a_rare_invader_arrives_on_time():
    host = np.array([0.1, 2.0]), np.ones(2), pair(-0.9, -0.2), np.array([1, 1e-60])
    times = np.linspace(0, 120, 61)
    assert error(sweep.integrate(*host, times)[:, 0], scipy_path(*host, times)) < 1e-5


def test_a_diverging_host_is_nan_from_then_on_and_spares_the_others():
    # Equal mutualists obey dN/dt = N (1 + N), which from 1 blows up at ln 2.
    alpha, times = np.array([pair(2, 2), pair(0.5, 0.5)]), [0.5, 0.69, 0.7, np.inf]
    states, status = sweep.integrate([1, 1], [1, 1], alpha, [1, 1], times, status=True)
    exact = 1 / (2 * np.exp(-np.array(times[:2])) - 1)
    np.testing.assert_allclose(states[:2, 0, 0], exact, rtol=1e-5)
    assert np.isnan(states[2:, 0]).all()
    np.testing.assert_allclose(states[-1, 1], 2, rtol=1e-12)
    assert status.tolist() == [1, 0]


@pytest.mark.parametrize(("a", "growth"), [(1, [1, 1]), (2, [1, 1e-7])])
def test_slow_divergence_is_divergence(a, growth):
    assert np.isnan(sweep.integrate(growth, [1, 1], pair(a, a), [0.3, 0.3], [np.inf])).all()


@pytest.mark.parametrize("growth", [[1, 2], [1, 1e-7]])
@pytest.mark.parametrize(
    ("a12", "a21"), [(0.7, 0.7), (-0.5, -0.4), (0.7, 0), (-0.7, 0), (3, -0.3), (0.779, 0.777)]
)
def test_two_species_coexist_where_algebra_says(a12, a21, growth):
    k1, k2 = 1.5, 1.1
    exact = np.array([k1 * (1 + a12 * k2), k2 * (1 + a21 * k1)]) / (1 - a12 * a21 * k1 * k2)
    states = sweep.integrate(growth, [k1, k2], pair(a12, a21), [0.2, 0.4], [np.inf])
    np.testing.assert_allclose(states[0, 0], exact, rtol=1e-12)


def test_the_initial_state_chooses_between_stable_states():
    initial = [[0.501, 0.5], [0.5, 0.501], [0, 0.1], [0, 0]]
    states = sweep.integrate([1, 1], [1, 1], pair(-2, -2), initial, [np.inf])
    np.testing.assert_allclose(states[0], [[1, 0], [0, 1], [0, 1], [0, 0]], rtol=1e-12)


def test_a_slow_rare_invader_is_waited_for():
    states = sweep.integrate([1, 1e-4], [1, 1], pair(-3, -0.5), [1, 1e-30], [np.inf])
    np.testing.assert_allclose(states[0, 0], [0, 1], rtol=1e-12)


def test_a_line_of_equilibria():
    states = sweep.integrate([1, 1], [1, 1], pair(-1, -1), [0.1, 0.3], [np.inf])
    np.testing.assert_allclose(states[0, 0], [0.25, 0.75], rtol=1e-7)


def test_equilibria_are_where_strongly_coupled_hosts_end_up():
    growth, capacity, alpha, initial = random_hosts(3, 8, 40, 0.6, 2, growth=(0.5, 1))
    hosts = growth, capacity, alpha - np.abs(alpha) / 2, initial
    (states,), status = sweep.integrate(*hosts, [np.inf], status=True)
    settled = np.flatnonzero(status == 0)
    assert len(settled) > 30
    assert (states[settled] == 0).any()
    for m in settled:
        late = scipy_path(*(values[m] for values in hosts), [20_000], "LSODA")
        assert error(states[m], late[0]) < 1e-8


def test_a_host_that_keeps_cycling_is_unsettled_and_sampled_at_the_horizon():
    host = ONES, ONES, cyclic(0.8, 1.2), [0.1, 0.3, 0.6]
    states, status = sweep.integrate(*host, [4096, np.inf], status=True)
    assert status.tolist() == [2]
    np.testing.assert_allclose(states[0], states[1], rtol=1e-3)
    with pytest.warns(RuntimeWarning, match="1 of 1 hosts never settle"):
        sweep.integrate(*host, [np.inf])


@given(st.integers(0, 10**6), st.integers(1, 40), st.permutations([0, 3, 175, 175, np.inf]))
def test_bits_depend_neither_on_other_hosts_nor_on_other_times(seed, count, times):
    hosts = random_hosts(seed, 5, count, density=0.5, strength=2)
    together, _ = sweep.integrate(*hosts, times, status=True)
    for time, states in zip(times, together, strict=True):
        alone, _ = sweep.integrate(*(values[-1] for values in hosts), [time], status=True)
        np.testing.assert_array_equal(alone[0, 0], states[-1])


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_units_do_not_matter(scale):
    growth, capacity, alpha, initial = random_hosts(2, 6)
    scaled = growth * scale, capacity * scale, alpha / scale, initial * scale
    usual = sweep.integrate(growth, capacity, alpha, initial, TIMES)
    assert error(sweep.integrate(*scaled, TIMES / scale) / scale, usual) < 1e-8


def test_inputs_are_left_alone_whatever_their_layout():
    hosts = random_hosts(4, 4)
    awkward = [np.asfortranarray(values) for values in hosts]
    for values in awkward:
        values.flags.writeable = False
    expected = sweep.integrate(*hosts, [5, np.inf])
    np.testing.assert_array_equal(sweep.integrate(*awkward, [5, np.inf]), expected)
    for given_values, untouched in zip(hosts, awkward, strict=True):
        np.testing.assert_array_equal(given_values, untouched)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"growth": [[1, 0]]}, r"growth\[0, 1\] = 0"),
        ({"capacity": [1, np.nan]}, r"capacity\[1\] = nan"),
        ({"initial": [-1, 1]}, r"initial\[0\] = -1"),
        ({"alpha": pair(np.inf, 0)}, r"alpha\[0, 1\] = inf"),
        ({"alpha": -np.eye(2)}, "diagonal"),
        ({"alpha": np.zeros((3, 3))}, "shapes do not fit"),
        ({"growth": np.ones((3, 2)), "initial": np.ones((4, 2))}, "shapes do not fit"),
        ({"growth": "fast"}, "array of numbers"),
        ({"times": [-1]}, "times"),
        ({"times": [np.nan]}, "times"),
        ({"rtol": 0}, "rtol"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"growth": [1, 1], "capacity": [1, 1], "alpha": pair(0, 0), "initial": [1, 1]}
    with pytest.raises(sweep.InputError, match=message):
        sweep.integrate(**good | {"times": [1]} | change)


def test_large_hosts_beyond_the_simple_proof_end_up_at_their_equilibria():
    hosts = random_hosts(5, 50, hosts=4, density=0.5, strength=0.4, growth=(0.5, 1))
    (states,) = sweep.integrate(*hosts, [np.inf])
    for state, host in zip(states, zip(*hosts, strict=True), strict=True):
        assert np.abs(np.linalg.eigvals(host[1][:, None] * np.abs(host[2]))).max() > 1
        assert error(state, scipy_path(*host, [20_000], "LSODA")[0]) < 1e-8
