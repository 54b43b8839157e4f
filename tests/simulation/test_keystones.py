import networkx as nx
import numpy as np
import pytest
from reference import scipy_equilibrium
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import sweep
from sweep.analysis.classifier import classify, discriminate
from sweep.analysis.measures import requested_measure
from sweep.pipeline.simulate import simulate
from sweep.simulation.arcs import Arcs
from sweep.simulation.keystones import keystone_variables
from sweep.simulation.models.glv import losses
from sweep.simulation.models.glv.model import LotkaVolterra
from sweep.simulation.models.pairwise import PairwiseHosts
from sweep.simulation.models.protocol import Model, load_model
from sweep.study.settings import DEFAULTS

STANDARD = 'extends = "berry-widder-standard"\n'


def removed(matrix):
    """The analysis of one host in which every capacity, rate and initial abundance is 1."""
    matrix = np.array(matrix, float)
    ones, cells = np.ones((1, len(matrix))), np.flatnonzero(matrix)
    hosts = PairwiseHosts(ones, ones, ones, matrix.ravel()[None, cells], Arcs(cells, len(matrix)))
    model = load_model(DEFAULTS.changed({"community.species": len(matrix)}))
    return keystone_variables(model, hosts, model.settle(hosts), matrix)


def test_losses_by_route_and_sign():
    matrix = np.zeros((7, 7))
    matrix[2, 0], matrix[2, 1] = 2, -2  # 2 bears 1's harm only with 0's help,
    matrix[3, 2], matrix[3, 1] = 2, -2  # and 3 only with 2's.
    matrix[4, 0], matrix[5, 4] = -0.8, -2  # 0 holds down 4, which would kill 5.
    matrix[6, 0] = -2  # 6 is lost from the start, and does not come back.
    ours = removed(matrix)
    assert ours["lost"][0].tolist() == [[0, 1], [0, 2]]
    np.testing.assert_array_equal(ours["keystoneness"], [3, 0, 1, 0, 0, 0, np.nan])
    assert ours["removals"].tolist() == [1] * 6 + [0]


def test_a_host_that_diverges_without_its_predator_is_counted_apart():
    ours = removed([[0, 1.2, -0.5], [1.2, 0, -0.5], [0.5, 0.5, 0]])
    assert ours["removals_diverged"].tolist() == [0, 0, 1]
    np.testing.assert_array_equal(ours["keystoneness"], [0, 0, np.nan])


@pytest.mark.parametrize("arcs", [2, 5])
def test_against_integrating_every_removal(settings, arcs):
    text = f"community = {{ species = 14, arcs_per_species = {arcs} }}\nhosts.count = 8"
    result = simulate(settings(STANDARD + text), 1, range(1), (np.inf,), ["keystones"])
    hosts, strength, expected = result.last.hosts, result.interaction[0], np.zeros((14, 2, 2))
    for m, state in enumerate(result.state[0, 0]):
        host = hosts.growth[m], hosts.capacity[m], hosts.arcs.matrix(hosts.alpha[m])
        graph = nx.DiGraph(strength.T).subgraph(np.flatnonzero(state))
        for k in graph:
            start = state * (np.arange(14) != k)
            for i in np.flatnonzero((scipy_equilibrium(*host, start) < 1e-3) & (start > 0)):
                paths = list(nx.all_shortest_paths(graph, k, i))
                net = sum(np.prod(strength[path[1:], path[:-1]]) for path in paths)
                expected[k, int(len(paths[0]) > 2), int(net > 0)] += 1
    assert expected.sum() > 2
    counted = (result.state[0, 0] > 0).sum(axis=0)
    np.testing.assert_array_equal(result.keystones["removals"][0], counted)
    ours = result.keystones["lost"][0] * counted[:, None, None]
    np.testing.assert_allclose(np.nan_to_num(ours), expected)


def test_the_general_solver_agrees_with_the_quick_way(settings, monkeypatch):
    chosen = settings(STANDARD + "community = { species = 62, arcs_per_species = 2.5 }")
    quick = simulate(chosen, 0, range(2), (np.inf,), ["keystones"]).keystones
    monkeypatch.setattr(losses, "diagonally_stable", lambda *a: np.zeros(len(a[-1]), bool))
    general = simulate(chosen, 0, range(2), (np.inf,), ["keystones"]).keystones
    assert (np.nansum(quick["lost"], axis=(0, 1)) > 0)[[0, 1, 1], [1, 0, 1]].all()
    np.testing.assert_array_equal(quick["lost"], general["lost"])


def test_the_way_that_any_model_gets_agrees_with_glvs_own(settings, monkeypatch):
    chosen = settings(STANDARD + "community = { species = 30, arcs_per_species = 2.5 }")
    own = simulate(chosen, 0, range(2), (np.inf,), ["keystones"]).keystones
    monkeypatch.setattr(LotkaVolterra, "count_losses", Model.count_losses)
    default = simulate(chosen, 0, range(2), (np.inf,), ["keystones"]).keystones
    assert np.nansum(own["lost"]) > 0
    np.testing.assert_array_equal(own["lost"], default["lost"])


def test_the_discriminant_is_scikit_learns():
    rng = np.random.default_rng(0)
    train, test = rng.normal(size=(2, 2, 200, 4)) @ rng.normal(size=(4, 4)) * [1, 100, 0.01, 1]
    train[1] += [1, 50, 0, 0]
    theirs = LinearDiscriminantAnalysis().fit(train.reshape(-1, 4), np.repeat([0, 1], 200))
    np.testing.assert_array_equal(
        discriminate(train, test).ravel(), theirs.predict(test.reshape(-1, 4))
    )


@pytest.mark.parametrize("split", ["network", "species"])
def test_accuracy_is_that_of_balanced_classes_and_its_error_is_honest(split):
    rng, estimates = np.random.default_rng(0), []
    for _ in range(30):
        keystoneness = 3.0 * (rng.random((40, 50)) < 0.1)
        features = rng.normal(size=(40, 50, 4))
        features[..., 0] += 2 * (keystoneness > 0)
        values = classify(features, keystoneness, 2, split)
        estimates.append((values.mean(), stats.sem(values)))
    accuracy, error = np.transpose(estimates)
    assert accuracy.mean() == pytest.approx(stats.norm.cdf(1), abs=0.015)
    assert error.mean() == pytest.approx(accuracy.std(), rel=0.35)
    assert np.isnan(classify(features, keystoneness, 4, split)).all()


def test_the_papers_split_is_fooled_by_what_a_networks_species_share():
    rng, accuracies = np.random.default_rng(0), []
    for _ in range(20):
        keystoneness = (3.0 * (np.arange(8) % 2))[:, None].repeat(40, axis=1)
        features = rng.normal(size=(8, 1, 4)) + 0.1 * rng.normal(size=(8, 40, 4))
        accuracies.append(
            [classify(features, keystoneness, 2, s).mean() for s in ("network", "species")]
        )
    honest, fooled = np.mean(accuracies, axis=0)
    assert honest < 0.6 < 0.8 < fooled


def test_a_study(run, command):
    text = "networks = 12\nanalyses = ['keystones']\ncommunity.species = 40\nhosts.count = 40\n"
    text += "[vary]\ncommunity.arcs_per_species = [2, 3]\n[claims.classified]\nabove = 0.4\n"
    text += "[claims.classified.of]\nscore = 'keystone_accuracy'\nthreshold = 0.5\n"
    text += "community_arcs_per_species.pool = [2, 3]"
    results = run(STANDARD + text).load()
    pooled = sweep.keystones(results, [0.5, 50], pool=True).squeeze()
    assert pooled.keystones.values.tolist() == [(results.keystoneness >= 0.5).sum(), 0]
    assert pooled.lost.sum() == pytest.approx(float(results.keystoneness.mean()))
    assert pooled.accuracy.sel(threshold=50).isnull().all()
    (claim,) = sweep.claims(results).itertuples()
    assert claim.measured == pooled.accuracy.sel(graph="inferred", split="network", threshold=0.5)
    assert sweep.keystones(results).accuracy.dims[0] == "scenario"

    one = results.isel(scenario=1, network=0).dropna("species", subset=["keystoneness"]).squeeze()
    fit = stats.linregress(one.keystoneness, one.lost.sel(route="indirect").sum("path_sign"))
    assert requested_measure(one, "loss_slope").sel(route="indirect") == pytest.approx(fit.slope)
    assert requested_measure(one, "loss_r2").sel(route="indirect") == pytest.approx(fit.rvalue**2)
    expected = stats.pearsonr(one.keystoneness, one.true_nodes.sel(feature="degree")).statistic
    ours = requested_measure(one, "keystone_correlation").sel(graph="true", feature="degree")
    assert ours == pytest.approx(expected)
    assert sweep.replay("store.zarr", results.scenario.item(1), 3).differs_from_store == []
    printed = command("summary", "store.zarr", "--keystones", "--threshold", "0.5").stdout
    assert f"{claim.measured:.3f}" in printed
    assert f"{pooled.lost.sel(route='indirect', path_sign='positive'):.3f}\n" in printed
    with pytest.raises(sweep.InputError, match="needs all of feature"):
        sweep.keystones(results.sel(feature="degree"))
    with pytest.raises(sweep.InputError, match="thresholds"):
        sweep.keystones(results, ["high"])
