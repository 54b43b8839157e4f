"""Each measure beside SciPy's or scikit-learn's, and SparCC beside its published output."""

from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import plain_sparcc
from scipy import stats
from scipy.spatial import distance
from sklearn.metrics import mutual_info_score
from tables import awkward, network

from sweep.catalog.estimators import ESTIMATORS
from sweep.inference.estimators import sparcc
from sweep.inference.estimators.information import equal_frequency
from sweep.inference.significance.permutation import fixed_test

SPARCC = Path(__file__).parents[3] / "shared/data/sparcc"


def information(x, y):
    bins = max(2, round(len(x) ** (1 / 3)))
    return mutual_info_score(*(((stats.rankdata(v) - 0.5) * bins // len(v)) for v in (x, y)))


PLAIN = {
    "pearson": lambda x, y: stats.pearsonr(x, y).statistic,
    "spearman": lambda x, y: stats.spearmanr(x, y).statistic,
    "kendall": lambda x, y: stats.kendalltau(x, y).statistic,
    "bray-curtis": lambda x, y: 1 - distance.braycurtis(x, y),
    "jaccard": lambda x, y: 1 - distance.jaccard(x > 0, y > 0),
    "mutual-information": information,
}


@pytest.mark.filterwarnings("ignore:Clustering metrics")
@pytest.mark.parametrize("name", PLAIN)
@given(st.integers(0, 10**6), st.sampled_from([5, 63, 64, 65, 128, 300]))
def test_associations(name, seed, hosts):
    values = awkward(seed, hosts, 4)
    ours = network(values, name, permutations=1).association
    for i, j in combinations(np.flatnonzero(np.ptp(values, axis=0)), 2):
        expected = pytest.approx(PLAIN[name](values[:, i], values[:, j]), abs=1e-12)
        assert ours[i, j] == ours[j, i] == expected


@pytest.mark.filterwarnings("ignore:Clustering metrics")
@pytest.mark.parametrize("name", PLAIN)
def test_p_values_and_evidence_match_every_permutation_of_a_tied_table(name):
    x, y = np.array([[0, 0, 0.1, 0.1, 0.7, 0.3], [0, 0, 0, 0.2, 0.7, 0.2]])
    null = np.array([PLAIN[name](x, np.array(order)) for order in permutations(y)])
    seen = PLAIN[name](x, y)
    expected, evidence = np.mean(np.abs(null) >= abs(seen) - 1e-12), abs(seen)
    if name in ("bray-curtis", "jaccard"):
        expected = 2 * min(np.mean(null >= seen - 1e-12), np.mean(null <= seen + 1e-12))
        evidence = abs(seen - null.mean())
    ours = network(np.column_stack([x, y]), name, permutations=200_000)
    assert ours.p_value[0, 1] == pytest.approx(expected, rel=0.03)
    assert ours.evidence[0, 1] == pytest.approx(evidence, abs=1e-11)


@pytest.mark.parametrize("name", [*PLAIN, "sparcc"])
def test_more_alike_is_positive_and_less_is_negative(name):
    values = np.random.default_rng(0).poisson(30, (80, 12)).astype(float)
    values[:40, 0] = values[:40, 1] = values[40:, 2] = 0
    edge = network(values, name, level=0.01).edge
    assert edge[0, 1] == edge[1, 0] == 1
    assert edge[0, 2] == edge[1, 2] == (-1 if ESTIMATORS[name].signed else 1)


def test_bins_are_equally_full_and_never_split_ties():
    assert np.bincount(equal_frequency(np.arange(100.0), 5)).tolist() == [20] * 5
    assert equal_frequency(np.array([0.0] * 8 + [1, 2]), 5).tolist() == [2] * 8 + [4, 4]
    values = awkward(0, 50, 2)
    ours = network(values, {"name": "mutual-information", "bins": 7}, permutations=1)
    assert ours.association[0, 1] == pytest.approx(mutual_info_score(*equal_frequency(values.T, 7)))


def test_bray_curtis_takes_noise_below_zero_as_zero():
    values = awkward(1, 30, 3)
    noisy, clean = (network(v, "bray-curtis") for v in (np.where(values, values, -0.01), values))
    np.testing.assert_array_equal(noisy.association, clean.association)


@pytest.mark.skipif(not SPARCC.exists(), reason="../shared/data/sparcc is not here")
def test_sparcc_matches_its_published_output():
    counts, published = (
        pd.read_table(SPARCC / name, index_col=0).to_numpy()
        for name in ("fake_data.txt", "cor_sparcc.out")
    )
    ours = network(counts.T, "sparcc")
    assert np.sqrt(np.nanmean((ours.association - published) ** 2)) < 0.035
    strong = np.abs(np.triu(published, 1)) > 0.25
    assert strong.sum() == 4
    # The method is random, and the published run scatters as one with five draws does, by 0.03.
    np.testing.assert_allclose(ours.association[strong], published[strong], atol=0.1)
    steady = network(counts.T, {"name": "sparcc", "draws": 200}, permutations=1).association
    assert np.nansum(published * steady) / np.nansum(steady**2) == pytest.approx(1, abs=0.04)
    np.testing.assert_array_equal(ours.edge[strong], np.sign(published[strong]))


@given(st.integers(0, 10**6), st.integers(15, 30), st.integers(0, 10))
def test_sparccs_updates_match_solving_afresh(seed, species, exclusions):
    rng = np.random.default_rng(seed)
    logs = rng.normal(size=(species, 40)) * rng.uniform(1, 2, (species, 1))
    logs[:3] += 2 * rng.normal(size=40)
    ours, _, _ = sparcc._fit(sparcc._centred(logs), exclusions, 0.1)
    np.testing.assert_allclose(ours, plain_sparcc(logs, exclusions), atol=1e-9)


def composed(seed, hosts, species):
    """Counts of independent species, one of them dominant, at depths that vary."""
    rng = np.random.default_rng(seed)
    basis = np.exp(rng.normal(size=(hosts, species)) * rng.uniform(0.5, 1.5, species))
    basis[:, 0] *= 3 * species
    depth = rng.integers(20_000, 200_000, hosts)
    return rng.multinomial(depth, basis / basis.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("species", [6, 12, 40])
def test_sparcc_is_not_fooled_by_composition(species):
    tables = [composed(seed, 100, species) for seed in range(150)]
    once = {"name": "sparcc", "draws": 1}
    assert np.mean([network(table, once).edge.any() for table in tables]) < 0.1
    assert all(network(table, "spearman", test="analytic").edge.any() for table in tables)


def test_sparccs_null_by_pair_agrees_with_shuffling_whole_tables():
    table = awkward(3, 100, 60, counts=True)
    measure = sparcc.sparcc(table.T, np.random.default_rng(0), 1, 10, 0.1)
    pairs = np.array(np.triu_indices(60, 1))
    by_pair, by_table = (
        fixed_test(null, pairs, 3000, np.random.default_rng(1)).p_value
        for null in (measure.null, measure.fixed_null)
    )
    assert np.abs(by_pair - by_table).mean() < 0.05
    small = by_table < 0.05
    assert 0.9 < np.median(by_pair[small] / by_table[small]) < 1.5


@pytest.mark.parametrize("hosts", [5, 63, 64, 65, 129, 256])
def test_kendalls_two_methods_agree_under_shuffling(hosts, monkeypatch):
    values = awkward(hosts, hosts, 7)
    few = network(values, "kendall", permutations=203)
    monkeypatch.setattr("sweep.inference.estimators.kendall.MOST_HOSTS", 0)
    many = network(values, "kendall", permutations=203)
    np.testing.assert_array_equal(few.association, many.association)
    np.testing.assert_array_equal(few.p_value, many.p_value)
