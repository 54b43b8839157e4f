from functools import partial
from itertools import combinations

import numpy as np
import pytest
import tables
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sweep.inference.significance import corrections

NAMES = ["pearson", "spearman", "partial-pearson"]
seeds = st.integers(0, 10**6)


def table(seed, hosts=30, species=5):
    """Correlated, skewed and tied."""
    rng = np.random.default_rng(seed)
    mixed = rng.standard_normal((hosts, species)) + rng.standard_normal((hosts, 1))
    return np.exp(mixed).round(1).astype(np.float32)


network, networks = (partial(f, test="analytic") for f in (tables.network, tables.networks))


@given(seeds)
@pytest.mark.parametrize(
    ("name", "scipy"), [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]
)
def test_correlations_against_scipy(name, scipy, seed):
    values = table(seed)
    ours = network(values, name)
    for i, j in combinations(range(5), 2):
        expected = scipy(*values.T[[i, j]].astype(float))
        assert ours.association[i, j] == pytest.approx(expected.statistic, abs=1e-12)
        assert ours.p_value[j, i] == pytest.approx(expected.pvalue, rel=1e-8)


@given(seeds, st.integers(8, 60))
def test_partial_correlation_is_that_of_regression_residuals(seed, hosts):
    values = table(seed, hosts).astype(float)
    ours = network(values, "partial-pearson")
    for i, j in combinations(range(5), 2):
        others = np.column_stack([np.ones(hosts), np.delete(values, [i, j], axis=1)])
        residuals = values[:, [i, j]] - others @ np.linalg.lstsq(others, values[:, [i, j]])[0]
        r = stats.pearsonr(*residuals.T).statistic
        p = 2 * stats.t.sf(abs(r) * np.sqrt((hosts - 5) / (1 - r**2)), hosts - 5)
        assert ours.association[i, j] == pytest.approx(r, abs=1e-9)
        assert ours.p_value[i, j] == pytest.approx(p, rel=1e-6)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("correction", ["bh", "bh-per-species", "by", "bonferroni", "none"])
def test_a_constant_species_is_as_if_it_were_not_there(name, correction):
    values = table(0)
    without = network(values, name, correction=correction)
    with_it = network(np.insert(values, 2, 0.1, axis=1), name, correction=correction)
    assert np.isnan(with_it.association[2]).all()
    assert np.isnan(with_it.q_value[:, 2]).all()
    assert not with_it.edge[2].any()
    for ours, expected in zip(with_it[:5], without[:5], strict=True):
        np.testing.assert_allclose(np.delete(np.delete(ours, 2, 0), 2, 1), expected, rtol=1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_a_table_with_no_variation_has_no_edges(name):
    ours = network(np.full((20, 3), 0.3), name)
    assert np.isnan(ours.p_value).all()
    assert not ours.edge.any()


def test_duplicated_species_have_no_partial_correlations_and_spoil_no_others():
    values = table(1)
    ours = network(np.column_stack([values, 2 * values[:, 4]]), "partial-pearson")
    assert np.isnan(ours.association[4:]).all()
    expected = network(values, "partial-pearson").association
    np.testing.assert_allclose(ours.association[:4, :4], expected[:4, :4], rtol=1e-8)


def test_a_perfect_correlation_has_a_positive_p_value():
    ours = network(np.arange(600.0).reshape(300, 2) * [1, -1], "pearson")
    assert 0 < ours.p_value[0, 1] < 1e-300
    assert ours.edge.tolist() == [[0, -1], [-1, 0]]


@given(seeds, st.integers(2, 9))
def test_corrections_against_scipy(seed, species):
    lower = np.tril_indices(species, -1)
    tested = np.random.default_rng(seed).random(len(lower[0])).round(2) ** 4
    p = np.full((species, species), np.nan)
    p[lower] = p.T[lower] = tested
    by_row = np.array([stats.false_discovery_control(row) for row in np.nan_to_num(p)])
    for correct, expected in [
        (corrections.benjamini_hochberg, stats.false_discovery_control(tested)),
        (corrections.benjamini_yekutieli, stats.false_discovery_control(tested, method="by")),
        (corrections.bonferroni, np.minimum(tested * len(tested), 1)),
        (corrections.benjamini_hochberg_per_species, by_row[lower]),
    ]:
        (q,) = correct(p[None], directed=False)
        np.testing.assert_allclose(q[lower], expected, rtol=1e-12)
        np.testing.assert_array_equal(q, q.T)


@pytest.mark.parametrize("name", NAMES)
def test_independent_species_give_edges_at_the_stated_level(name):
    edges = networks(np.random.default_rng(0).standard_normal((4000, 40, 6)), name, level=0.1).edge
    assert edges.any(axis=(1, 2)).mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("name", NAMES)
def test_bits_do_not_depend_on_the_other_tables(name):
    several = np.array([table(seed, 301, 11) for seed in range(7)])
    together = networks(several, name)
    for n, values in enumerate(several):
        np.testing.assert_array_equal(together.q_value[n], network(values, name).q_value)
