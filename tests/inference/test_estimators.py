"""The compositional and sparse estimators, against independent references."""

import numpy as np
import pytest
from scipy import stats
from sklearn.covariance import graphical_lasso
from sklearn.linear_model import Lasso
from tables import network, networks

from sweep.catalog.estimators import CORRECTIONS
from sweep.inference.estimators.lasso import Glasso, Neighbourhoods
from sweep.inference.networks import corrected
from sweep.scoring.confusion import confusion, undirected
from sweep.study.settings import Inference


def counts(seed=0, hosts=80, species=12):
    rng = np.random.default_rng(seed)
    levels = rng.lognormal(0, 1, (hosts, species))
    levels[:, 1] *= levels[:, 0]
    return rng.multinomial(rng.integers(200, 900, hosts), levels / levels.sum(1, keepdims=True))


def log_ratios(table, added=1):
    return np.log((table + added) / stats.gmean(table + added, axis=1, keepdims=True))


def chain(seed, hosts, species):
    """Each species depends on the one before it, and on no other."""
    noise = np.random.default_rng(seed).normal(size=(hosts, species))
    for n in range(1, species):
        noise[:, n] = 0.7 * noise[:, n - 1] + 0.71 * noise[:, n]
    return noise


@pytest.mark.parametrize("test", ["analytic", "permutation"])
def test_clr_pearson_is_scipys_on_log_ratios(test):
    table = counts()
    ours = network(table, "clr-pearson", test=test, permutations=20_000)
    expected = stats.pearsonr(*log_ratios(table).T[[2, 5]])
    assert ours.association[2, 5] == pytest.approx(expected.statistic)
    assert ours.p_value[2, 5] == pytest.approx(
        expected.pvalue, rel=0.05 if test != "analytic" else 1e-9
    )


@pytest.mark.parametrize("name", ["clr-pearson", "proportionality"])
def test_log_ratios_ignore_totals_and_take_a_pseudocount(name):
    table = counts() + 0.5
    scaled = table * np.random.default_rng(0).lognormal(0, 2, (len(table), 1))
    np.testing.assert_allclose(network(table, name).association, network(scaled, name).association)
    ours = network(counts(), {"name": name, "pseudocount": 0.5})
    np.testing.assert_allclose(ours.association, network(table, name).association)


def test_proportionality_is_its_definition():
    a, b = log_ratios(counts()).T[:2]
    ours = network(counts(), "proportionality")
    assert ours.association[0, 1] == pytest.approx(1 - (a - b).var() / (a.var() + b.var()))
    assert ours.edge[0, 1] == 1
    sizes = abs(ours.association)
    assert sizes[ours.edge != 0].min() > np.nanmax(sizes[ours.edge == 0])


@pytest.mark.parametrize("name", ["clr-pearson", "proportionality"])
def test_many_independent_species_seldom_give_an_edge(name):
    tables = np.random.default_rng(0).lognormal(0, 1, (100, 40, 60))
    false = networks(tables, name, level=0.1, test="analytic").edge.any(axis=(1, 2)).sum()
    assert 0 < false < 20


def test_partial_spearman_correlates_the_residuals_of_ranks():
    table = counts(species=6)
    ranks = stats.rankdata(table, axis=0)
    others = np.column_stack([ranks[:, 2:], np.ones(len(ranks))])
    rest = ranks[:, :2] - others @ np.linalg.lstsq(others, ranks[:, :2])[0]
    rho = stats.pearsonr(*rest.T).statistic
    ours = network(table, "partial-spearman")
    assert ours.association[0, 1] == pytest.approx(rho)
    t = rho * np.sqrt((len(table) - 6) / (1 - rho**2))
    assert ours.p_value[0, 1] == pytest.approx(2 * stats.t.sf(abs(t), len(table) - 6))


@pytest.mark.parametrize(("hosts", "species"), [(60, 15), (20, 40)])
def test_both_paths_are_scikit_learns(hosts, species):
    table = stats.zscore(chain(0, hosts, species))
    correlation = table.T @ table / hosts
    glasso, neighbourhoods = Glasso(correlation, 1e-9), Neighbourhoods(correlation, 1e-9)
    for penalty in (0.6, 0.3, 0.1):
        glasso.fit(penalty)
        padded = correlation + penalty * np.eye(species)  # It leaves the diagonal unpenalised.
        covariance, precision = graphical_lasso(padded, penalty, tol=1e-8, enet_tol=1e-10)
        np.testing.assert_allclose(glasso.covariance, covariance, atol=1e-4)
        # It stops on a duality gap. Ours also meets the conditions for the optimum.
        pull = (glasso.covariance - correlation)[glasso.association != 0]
        np.testing.assert_allclose(abs(pull), penalty, atol=1e-7)
        scale = np.sqrt(precision.diagonal())
        partial = np.eye(species) - precision / np.outer(scale, scale)
        np.testing.assert_allclose(glasso.association, partial, atol=1e-4)

        neighbourhoods.fit(penalty)
        for n in (0, 7):
            lasso = Lasso(penalty, tol=1e-12, max_iter=100_000).fit(
                np.delete(table, n, 1), table[:, n]
            )
            np.testing.assert_allclose(
                np.delete(neighbourhoods.coefficients[n], n), lasso.coef_, atol=1e-6
            )


def test_stars_is_its_definition_on_log_ratios():
    table, options = counts(3, 60, 10), {"subsamples": 6, "penalties": 8, "stars": 0.15}
    ours = network(table, {"name": "neighbourhood", "min_ratio": 0.2} | options, scale="counts")

    def edges(values, penalty):
        values = stats.zscore(values)
        rows = (
            Lasso(penalty, tol=1e-10).fit(np.delete(values, n, 1), values[:, n]) for n in range(10)
        )
        linked = np.array([np.insert(row.coef_, n, 0) for n, row in enumerate(rows)]) != 0
        return linked | linked.T

    ratios, rng = log_ratios(table), np.random.default_rng([0, 0])
    subsamples = [ratios[rng.choice(60, 48, replace=False)] for _ in range(6)]
    path = abs(np.corrcoef(ratios.T) - np.eye(10)).max() * np.geomspace(1, 0.2, 8)
    shares = [np.mean([edges(some, penalty) for some in subsamples], axis=0) for penalty in path]
    unstable = [4 * (share * (1 - share)).sum() / 90 >= 0.15 for share in shares]
    chosen = unstable.index(True) - 1
    assert chosen > 0
    np.testing.assert_allclose(np.nan_to_num(ours.stability), shares[chosen])
    np.testing.assert_array_equal(ours.edge != 0, edges(ratios, path[chosen]))
    assert np.isnan(ours.p_value).all()


@pytest.mark.parametrize("name", ["glasso", "neighbourhood"])
def test_a_chain_is_found_with_more_species_than_hosts(name):
    table = chain(1, 60, 90)
    table[:, 5] = 0
    table[0, 5] = 1  # Constant in some subsamples.
    found, strict = (network(table, {"name": name, "stars": stars}) for stars in (0.05, 0.01))
    assert (np.diagonal(found.edge, 1) == 1).mean() > 0.9
    assert np.count_nonzero(strict.edge) < np.count_nonzero(found.edge) < 6 * 90


@pytest.mark.parametrize(
    "table", [np.eye(3), np.ones((9, 4)), np.eye(9), np.zeros((9, 4)) - np.eye(9, 4)]
)
@pytest.mark.parametrize("scale", ["absolute", "counts"])
@pytest.mark.parametrize("name", ["proportionality", "clr-pearson", "glasso", "neighbourhood"])
@pytest.mark.filterwarnings("error")
def test_degenerate_tables_give_no_error(name, scale, table):
    assert np.isin(network(table, name, scale=scale).edge, [-1, 0, 1]).all()


@pytest.mark.parametrize("correction", CORRECTIONS)
def test_directed_tests_are_corrected_over_ordered_pairs(correction):
    p = np.random.default_rng(0).random((6, 6)) ** 4
    off = ~np.eye(6, dtype=bool)
    q = corrected(np.where(off, p, np.nan)[None], Inference(correction=correction), True)[0]
    expected = {
        "bh": lambda: stats.false_discovery_control(p[off]),
        "by": lambda: stats.false_discovery_control(p[off], method="by"),
        "bonferroni": lambda: np.minimum(30 * p[off], 1),
        "none": lambda: p[off],
        "bh-per-species": lambda: stats.false_discovery_control(p * off, axis=1)[off],
    }
    np.testing.assert_allclose(q[off], expected[correction]())


def test_a_pair_takes_its_stronger_edge_under_the_undirected_rules():
    strength = np.array([[0, 0.2, 0], [-0.6, 0, 0], [0.5, 0, 0]])
    association = np.array([[0, 0.1, 0.9], [-0.7, 0, 0.3], [0.4, 0, 0]])
    edge = np.array([[0, 1, 0], [-1, 0, 1], [1, 0, 0]])
    pairs = undirected(edge, association)
    assert pairs.tolist() == [[0, -1, 1], [-1, 0, 1], [1, 1, 0]]
    found = confusion(strength, edge, np.ones((3, 3), bool), pairs=pairs)
    # Either, strongest, strict and directed.
    assert (found["tp"].tolist(), found["fp"].tolist()) == ([2, 2, 0, 3], [1, 1, 3, 1])


def test_two_settings_of_one_method_are_stored_with_their_stabilities(run, command):
    results = run(
        'networks = 3\nanalyses = ["graph"]\nestimators = ["partial-pearson", "steady-state", '
        '"glasso", { name = "glasso", label = "loose", stars = 0.3 }]'
    ).load()
    edges = (results.edge != 0).sum(["scenario", "network", "time", "species", "partner"])
    assert edges.sel(estimator="glasso") < edges.sel(estimator="loose")
    for name, expected in {"stability": [0, 0, 270, 270], "p_value": [270, 270, 0, 0]}.items():
        assert (
            results[name].count(set(results[name].dims) - {"estimator"}).values.tolist() == expected
        )
    directed = results.sel(estimator="steady-state").isel(scenario=0, time=0)
    linked = (directed.edge.to_numpy() != 0) | (directed.edge.to_numpy().mT != 0)
    assert (linked != (directed.edge != 0)).any()
    np.testing.assert_array_equal(directed.inferred_nodes.sel(feature="degree"), linked.sum(-1))
    assert "No chunk is damaged" in command("status", "store.zarr", "--verify").stdout
