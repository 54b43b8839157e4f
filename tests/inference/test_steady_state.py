"""The directed estimator finds arcs where they are, and none where they are not."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tables import awkward, network

import sweep
from sweep.inference.estimators.equilibrium.rank_test import normal_scores, score_test
from sweep.inference.estimators.stepwise import bic_penalty, regress

SURVEY = Path(__file__).parents[3] / "shared/data/surveys/schubert.shared.gz"


def infer(table, scale="absolute"):
    return network(table, "steady-state", scale=scale)


def tables_with_an_arc(make, scale, count=20):
    """Of this many tables, each made from a generator of its own."""
    tables = (make(np.random.default_rng(seed)) for seed in range(count))
    return sum(infer(table, scale).edge.any() for table in tables)


def sequenced(rng, abundances):
    """Reads at uneven depths."""
    abundances = abundances[abundances.any(axis=1)]
    depths = rng.lognormal(8, 1, len(abundances)).astype(int)
    return rng.multinomial(depths, abundances / abundances.sum(axis=1, keepdims=True))


def blooming(rng, hosts, species):
    """Independent species, each absent from some hosts and far above its usual level in others."""
    levels = rng.lognormal(0, 2, (hosts, species)) * rng.lognormal(0, 1, species)
    return levels * (rng.random(levels.shape) < rng.uniform(0.3, 1, species))


def test_the_regression_gives_least_squares_t_statistics():
    rng = np.random.default_rng(0)
    x, weight = rng.normal(size=(30, 50)), rng.uniform(0.5, 2, 50)
    x[4] += x[9]
    y = 3 + x[4] - 2 * x[9] + x[20] + 0.3 * rng.normal(size=50)
    fit = regress(y, x, weight, 0.0, bic_penalty(50, 30))
    assert sorted(fit.chosen) == [4, 9, 20]
    t = dict(zip(fit.chosen, fit.t, strict=True))
    for partner in (4, 9, 20, 11):
        terms = [partner, *({4, 9, 20} - {partner})]
        design = np.column_stack([x[terms].T, np.ones(50)]) * np.sqrt(weight)[:, None]
        beta, (error,), *_ = np.linalg.lstsq(design, y * np.sqrt(weight))
        assert fit.slopes[partner] == pytest.approx(beta[0])
        if partner in t:
            freedom = 50 - design.shape[1]
            standard_error = np.sqrt(error / freedom * np.linalg.inv(design.T @ design)[0, 0])
            assert t[partner] == pytest.approx(beta[0] / standard_error)


@pytest.mark.parametrize(("scale", "size"), [("absolute", 30), ("relative", 30), ("absolute", 400)])
def test_steady_state_gives_back_the_strengths_of_exact_equilibria(scale, size):
    rng = np.random.default_rng(0)
    strength = rng.uniform(0.1, 0.3, (size, size)) * rng.choice([-1, 1], (size, size))
    strength *= (rng.random((size, size)) < 1.2 / size) & ~np.eye(size, dtype=bool)
    capacity, table = rng.uniform(50, 100, size), np.zeros((120, size))
    for host in table:
        some = rng.random(size) < 0.7
        host[some] = np.linalg.solve(
            np.eye(some.sum()) - strength[np.ix_(some, some)], capacity[some]
        )
    table /= table.sum(axis=1, keepdims=True) if scale == "relative" else 1
    ours = network(table.astype(np.float32), "steady-state", scale=scale)
    np.testing.assert_array_equal(ours.edge, np.sign(strength))
    np.testing.assert_allclose(np.nan_to_num(ours.association), strength, atol=1e-3)


def test_steady_state_meets_its_marks_on_the_standard_community(run):
    text = 'extends = "berry-widder-standard"\nnetworks = 16\nestimators = ["steady-state"]\n'
    results = run(text + "[vary]\nmeasurement.relative_noise = [0, 0.05]")
    exact, noisy = results.f1.sel(rule="directed").mean("network").to_numpy().ravel()
    assert exact > 0.93
    assert noisy > 0.85


def test_normal_scores_are_the_means_of_slices():
    scores = normal_scores(np.array([7.0, 0.0, 1e9, 0.0]))
    cuts = stats.norm.ppf([0, 0.5, 0.75, 1])
    low, middle, high = stats.truncnorm.mean(cuts[:-1], cuts[1:])
    np.testing.assert_allclose(scores, [middle, low, high, low])


def test_one_shared_bloom_is_no_evidence():
    """Its chance is 1 in 40, where a t test on the values or on tied ranks gives 0."""
    values, none = np.append(np.ones(39), 500), np.empty((0, 40))
    z = score_test(values, values, none, np.ones(40), none)
    assert 2 * stats.norm.sf(abs(z)) > 0.01


@pytest.mark.parametrize("scale", ["absolute", "counts"])
def test_skewed_and_tied_species_seldom_get_an_arc(scale):
    assert tables_with_an_arc(lambda rng: awkward(rng, 80, 25, counts=True), scale) <= 2


@pytest.mark.parametrize("scale", ["counts", "relative"])
@pytest.mark.parametrize(
    ("hosts", "species", "boost"), [(100, 25, 1), (1000, 8, 1), (300, 15, 100)]
)
def test_hidden_totals_and_depths_seldom_make_an_arc(scale, hosts, species, boost):
    def make(rng):
        abundances = blooming(rng, hosts, species)
        abundances[:, 0] *= boost
        reads = sequenced(rng, abundances)
        return reads if scale == "counts" else reads / reads.sum(axis=1, keepdims=True)

    assert tables_with_an_arc(make, scale) <= 2


def test_a_load_that_all_species_share_seldom_makes_an_arc():
    def make(rng):
        return rng.lognormal(0, 1, (100, 30)) * rng.lognormal(0, 1, (100, 1))

    assert tables_with_an_arc(make, "absolute") <= 2


def test_a_search_among_more_species_than_hosts_seldom_finds_an_arc():
    assert tables_with_an_arc(lambda rng: rng.uniform(1, 2, (14, 30)), "absolute", 40) <= 4


def test_species_of_different_habitats_do_not_exclude_each_other():
    def make(rng):
        is_at_home = np.arange(80)[:, None] % 2 == np.arange(40) % 2
        return sequenced(rng, blooming(rng, 80, 40) * is_at_home)

    assert tables_with_an_arc(make, "counts", 10) <= 1


def test_a_species_that_is_driven_out_gets_fishers_test():
    rng = np.random.default_rng(0)
    table = rng.uniform(1, 2, (60, 5))
    table[:20, 0] = 0
    table[20:, 1] = 0
    found = infer(table)
    assert np.argwhere(found.edge).tolist() == [[1, 0]]
    assert found.edge[1, 0] == -1
    fisher = stats.fisher_exact([[0, 20], [40, 0]], alternative="less")
    assert found.p_value[1, 0] == pytest.approx(fisher.pvalue, rel=1e-6, abs=0)


def test_pairs_are_found_among_many_skewed_species():
    logs = np.random.default_rng(0).normal(size=(150, 300))
    logs[:, 1::2] = 0.7 * logs[:, ::2] + 0.71 * logs[:, 1::2]
    species, partner = np.nonzero(infer(np.exp(logs)).edge)
    is_true = species // 2 == partner // 2
    assert len(set(species[is_true] // 2)) > 140
    assert is_true.mean() > 0.95


def test_evidence_puts_a_steady_effect_above_a_shared_bloom():
    rng = np.random.default_rng(0)
    table = rng.lognormal(0, 1, (150, 10))
    table[:, 1] += 0.5 * table[:, 0]
    table[0, [2, 3]] = 1000
    found = infer(table)
    assert found.edge[1, 0] == 1
    assert not found.edge[2:].any()
    assert found.evidence[1, 0] > 4 > found.evidence[2, 3]
    assert np.nanmin(found.evidence[found.edge != 0]) > np.nanmax(found.evidence[found.edge == 0])


def test_threads_change_nothing():
    rng = np.random.default_rng(0)
    abundances = blooming(rng, 80, 20)
    abundances[:, 1] += abundances[:, 0]
    table = pd.DataFrame(sequenced(rng, abundances))
    one, three = (sweep.infer(table, "steady-state", workers=count) for count in (1, 3))
    assert one.edge.any()
    assert one.equals(three)


@pytest.mark.parametrize(
    "table",
    [
        np.eye(3),
        np.ones((9, 4)),
        np.eye(9),
        np.zeros((9, 4)) - np.eye(9, 4),
        np.arange(1.0, 21)[:, None],
        np.arange(1.0, 21)[:, None] * [1, 2],
        np.arange(0.0, 20)[:, None] * [1, 1, 2, 3, 5],
        np.kron(np.eye(3), np.arange(1.0, 17).reshape(8, 2)),
        np.tile(np.tri(8), (3, 1)),
    ],
)
@pytest.mark.parametrize("scale", ["absolute", "relative", "counts"])
@pytest.mark.filterwarnings("error")
def test_degenerate_tables_give_no_error(scale, table):
    assert np.isin(infer(table, scale).edge, [-1, 0, 1]).all()


@pytest.mark.skipif(not SURVEY.exists(), reason="../shared/data/surveys is not here")
@pytest.mark.parametrize("is_sequenced_again", [False, True])
def test_a_shuffled_survey_seldom_gets_an_arc(is_sequenced_again):
    counts = pd.read_csv(SURVEY, sep="\t").filter(like="Otu0").to_numpy()[:, :60]
    counts = counts[counts.any(axis=1)]

    def make(rng):
        if is_sequenced_again:
            return sequenced(rng, rng.permuted(counts / counts.sum(axis=1, keepdims=True), axis=0))
        return rng.permuted(counts, axis=0)

    assert tables_with_an_arc(make, "counts", 8) <= 1
