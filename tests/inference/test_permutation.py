"""The permutation test: valid p-values, and the false discovery rate of the whole procedure."""

import numpy as np
import pytest
from scipy import stats
from tables import awkward, network, networks

from sweep.catalog.estimators import CORRECTIONS, ESTIMATORS
from sweep.inference.significance.shuffles import shuffle_rows

PERMUTED = [name for name, estimator in ESTIMATORS.items() if estimator.measure]
PERMUTED.remove("clr-pearson")  # The ratios of independent species are not independent.


def quick(name):
    return {"name": name, "draws": 1} if name == "sparcc" else name


def test_every_order_is_equally_likely():
    rows = np.tile(np.arange(4, dtype=np.uint32), (48_001, 1))
    shuffle_rows(rows, np.random.default_rng(0))
    orders, counts = np.unique(rows, axis=0, return_counts=True)
    assert len(orders) == 24
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("permutations", [None, 999])
@pytest.mark.parametrize("name", PERMUTED)
def test_independent_awkward_species_give_edges_at_no_more_than_the_level(name, permutations):
    """With no true edge, the false discovery rate is the chance of any edge at all."""
    count = 300 if permutations else 800
    tables = np.array([awkward(seed, 40, 8, counts=True) for seed in range(count)])
    found = networks(tables, quick(name), level=0.1, permutations=permutations)
    false = found.edge.any(axis=(1, 2)).sum()
    assert stats.binomtest(false, count, 0.1, "greater").pvalue > 0.01
    assert false > 0
    p = found.p_value[~np.isnan(found.p_value)]
    assert p.min() > 0
    assert np.mean(p <= 0.05) < 0.055


@pytest.mark.parametrize("name", PERMUTED)
def test_the_rate_holds_beside_true_edges(name):
    tables = np.array([awkward(seed, 60, 24, counts=True) for seed in range(200)])
    tables[:, :50, 1:6:2] = tables[:, :50, 0:6:2]
    called = np.triu(networks(tables, quick(name), level=0.1).edge != 0)
    edges, true = called.sum(axis=(1, 2)), called[:, [0, 2, 4], [1, 3, 5]].sum(axis=1)
    shares = (edges - true) / np.maximum(edges, 1)
    assert true.mean() > 2
    assert shares.mean() < 0.1 + 3 * stats.sem(shares)


def test_adaptive_p_values_are_uniform_on_continuous_data():
    tables = np.random.default_rng(0).normal(size=(8000, 12, 2))
    p = networks(tables, "pearson", level=0.004).p_value[:, 0, 1]
    for level in (0.005, 0.05, 0.25, 0.5):
        assert stats.binomtest((p <= level).sum(), len(p), level).pvalue > 0.001


def test_a_fixed_number_gives_multiples_of_one_over_it_plus_one():
    values = np.random.default_rng(0).normal(size=(50, 6))
    values[:, 1] = values[:, 0]
    p = network(values, "spearman", permutations=199).p_value[np.triu_indices(6, 1)]
    assert p[0] == 1 / 200
    np.testing.assert_allclose(p * 200, (p * 200).round())


@pytest.fixture
def one_edge():
    values = np.random.default_rng(1).normal(size=(100, 125))
    values[:, 1] += 2 * values[:, 0]
    return values


def test_the_adaptive_test_finds_a_lone_edge_that_1000_permutations_cannot(one_edge):
    assert not network(one_edge, "pearson", permutations=1000).edge.any()
    ours = network(one_edge, "pearson")
    assert ours.edge[0, 1] == 1
    assert not ours.edge[network(one_edge, "pearson", test="analytic").q_value > 0.15].any()
    assert ours.undecided == 0


def test_the_default_cap_grows_to_decide_a_lone_edge_among_many_species():
    values = np.random.default_rng(0).normal(size=(24, 200))
    values[:, 1] = values[:, 0]
    ours = network(values, "pearson")
    assert (ours.edge[0, 1], ours.undecided) == (1, 0)
    assert ours.p_value[0, 1] < 10 / 2_000_000


def test_pairs_open_at_the_cap_are_counted(one_edge):
    ours = network(one_edge, "pearson", max_permutations=5000)
    assert not ours.edge.any()
    assert ours.p_value[0, 1] == 10 / 5010
    assert ours.undecided == np.count_nonzero(ours.p_value < 10 / 5000) / 2 > 0


@pytest.mark.parametrize("correction", CORRECTIONS)
def test_on_normal_data_it_calls_what_the_t_test_calls(correction):
    rng = np.random.default_rng(2)
    values = rng.normal(size=(80, 30))
    values[:, :8] += 1.5 * rng.normal(size=(80, 1))
    ours, exact = (
        network(values, "pearson", correction=correction, test=test)
        for test in ("permutation", "analytic")
    )
    assert (ours.edge[exact.q_value < 0.015] == exact.edge[exact.q_value < 0.015]).all()
    assert not ours.edge[exact.q_value > 0.15].any()
    assert np.count_nonzero(ours.edge) >= 56


@pytest.mark.parametrize("name", [*PERMUTED, "partial-pearson"])
def test_rare_and_constant_species_are_as_if_they_were_not_there(name):
    values = awkward(4, 50, 6, counts=True)
    values[:10] += 1  # So that each is in at least a fifth of the hosts.
    rare = np.r_[np.arange(1.0, 10), np.zeros(41)]
    extended = np.column_stack([values, rare, np.full(50, 3.0)])
    ours, expected = (network(v, name, min_prevalence=0.2) for v in (extended, values))
    assert np.isnan(ours.association[6:]).all()
    assert not ours.edge[6:].any()
    np.testing.assert_allclose(ours.q_value[:6, :6], expected.q_value, rtol=1e-9)
    assert np.isfinite(network(extended, name, min_prevalence=0.18).p_value[6, 0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PERMUTED)
@pytest.mark.parametrize("varying", range(5))
def test_tables_with_next_to_nothing_in_them(name, varying):
    values = np.zeros((3, 5))
    values[0, :varying] = 1
    assert not network(values, name).edge.any()
