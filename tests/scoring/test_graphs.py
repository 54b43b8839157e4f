"""The graph analysis beside NetworkX, from one graph to a whole study."""

import io
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from stores import assert_same_bits

import sweep
from sweep.analysis.measures import requested_measure
from sweep.catalog.variables import DISTANCES, FEATURES
from sweep.scoring.graphs import describe_graph, false_edges

STUDY = """
extends = "berry-widder-standard"
networks = 24
estimators = ["spearman", "sparcc"]
analyses = ["graph"]
hosts.count = 60
scoring.min_strength = 0.2
[vary]
community.species = [20, 30]
[claims.shape]
of.score = "r2"
of.feature = "path_length"
of.estimator = "spearman"
of.community.species = { pool = "all" }
above = 0
[claims.far]
of = { score = "false_positive_rate", distance = inf, estimator = "spearman" }
minus = { distance = 2 }
below = 0
"""


def linked(graph):
    return nx.to_numpy_array(graph, dtype=bool)


@given(st.integers(0, 10**6), st.integers(2, 25), st.floats(0, 1))
def test_features_against_networkx(seed, species, density):
    graph = nx.gnp_random_graph(species, density**3, seed)
    ours = describe_graph(linked(graph))
    lengths = [
        [d for d in row.values() if d] for _, row in nx.all_pairs_shortest_path_length(graph)
    ]
    expected = {
        "degree": dict(graph.degree),
        "path_length": [np.mean(row) if row else np.nan for row in lengths],
        "transitivity": nx.clustering(graph),
        "betweenness": nx.betweenness_centrality(graph, normalized=False),
        "closeness": nx.closeness_centrality(graph),
    }
    nodes = np.array([[expected[name][node] for name in FEATURES] for node in graph])
    np.testing.assert_allclose(ours["nodes"], nodes, atol=1e-12)
    means = nodes.mean(axis=0)
    means[1] = np.mean([d for row in lengths for d in row]) if graph.edges else np.nan
    np.testing.assert_allclose(ours["graph"], means, atol=1e-12)
    assert np.trim_zeros(ours["degrees"], "b").tolist() == nx.degree_histogram(graph)


@given(st.integers(0, 10**6))
def test_false_edges_by_hand(seed):
    true, called, scored = (
        nx.gnp_random_graph(30, p, seed + n) for n, p in enumerate([0.06, 0.3, 0.8])
    )
    steps, expected = dict(nx.all_pairs_shortest_path_length(true)), Counter()
    for i, j in scored.edges:
        distance = min(steps[i][j], 8) if j in steps[i] else np.inf
        for kind in ["pairs"] + ["edges"] * called.has_edge(i, j):
            expected[f"distant_{kind}", distance] += 1
            for end in (i, j) * (distance == 2):
                expected[f"two_step_{kind}", true.degree[end]] += 1
    for name, counts in false_edges(*map(linked, (true, called, scored))).items():
        labels = DISTANCES if name.startswith("distant") else range(30)
        assert counts.tolist() == [expected[name, label] for label in labels]


@pytest.fixture
def results(run):
    return run(STUDY)


def test_the_store_holds_each_graphs_analysis(results):
    one = results.isel(scenario=0, network=5, time=0).sel(estimator="spearman").load()
    arcs, edges = abs(one.interaction.values[:20, :20]) >= 0.2, one.edge.values[:20, :20] != 0
    for name, graph in {"true": arcs | arcs.T, "inferred": edges}.items():
        expected = describe_graph(graph)
        np.testing.assert_array_equal(one[f"{name}_nodes"][:20], expected["nodes"])
        np.testing.assert_array_equal(one[f"{name}_graph"], expected["graph"])
        assert one[f"{name}_degrees"][20:].isnull().all()
    assert one.distant_edges.sum() == one.recovery.sel(interaction_type="none")[[0, 2]].sum()
    assert results.inferred_graph.sel(estimator="sparcc").isnull().all()
    assert sweep.replay("store.zarr", results.scenario.item(0), 5).differs_from_store == []
    nodes = xr.open_zarr("store.zarr", group=f"detail/{one.key.item()}/nodes", consolidated=False)
    assert nodes.true_nodes.shape == (24, 20, 5)


def test_reductions_and_claims(results):
    results = results.load()
    ours = results.sel(estimator="spearman").squeeze("time")
    x, y = (
        ours[f"{name}_graph"].sel(feature="path_length").values for name in ("true", "inferred")
    )
    pooled = sweep.graphs(ours, pool=True)
    r2 = stats.pearsonr(x.ravel(), y.ravel()).statistic ** 2
    assert pooled.r2.sel(feature="path_length") == pytest.approx(r2)
    assert sweep.graphs(ours).r2[1, 1] == pytest.approx(stats.pearsonr(x[1], y[1]).statistic ** 2)
    assert pooled.true_degrees.sum() == pytest.approx(1)
    assert (
        pooled.two_step_rate[3]
        == ours.two_step_edges[..., 3].sum() / ours.two_step_pairs[..., 3].sum()
    )
    xr.testing.assert_allclose(sweep.graphs(sweep.cube(ours), pool=True), pooled)

    shape, _, far = sweep.claims(results).itertuples()
    without = [np.delete([x, y], n, axis=2).reshape(2, -1) for n in range(24)]
    error = np.std([np.corrcoef(pair)[0, 1] ** 2 for pair in without]) * np.sqrt(23)
    assert (shape.measured, shape.high) == pytest.approx((r2, r2 + stats.t.ppf(0.975, 23) * error))
    assert far.verdict == "holds"

    one = ours.isel(scenario=1, network=0)
    pairs, degree = one.two_step_pairs.values, np.arange(30)
    rate = one.two_step_edges.values / np.maximum(pairs, 1)
    assert requested_measure(one, "two_step_slope") == pytest.approx(
        np.polyfit(degree, rate, 1, w=pairs**0.5)[0]
    )
    species = one.true_degrees.values
    fit = np.polyfit(degree, one.two_step_edges.values / np.maximum(species, 1), 1, w=species**0.5)
    assert requested_measure(one, "two_step_count_slope") == pytest.approx(fit[0])
    degrees = (one[f"{name}_nodes"].sel(feature="degree") for name in ("true", "inferred"))
    assert requested_measure(one, "degree_mismatch") == pytest.approx(
        stats.ks_2samp(*degrees, method="asymp").statistic
    )


def test_the_command_line_prints_them(results, command):
    table = pd.read_csv(io.StringIO(command("summary", "store.zarr", "--graph", "--csv").stdout))
    assert table.r2.iloc[-10] == pytest.approx(
        float(
            sweep.graphs(results, pool=True)
            .r2.sel(feature="degree", estimator="spearman")
            .squeeze()
        )
    )
    assert "(pooled)" in command("summary", "store.zarr", "--false-edges").stdout
    assert (
        "no keystones analysis" in command("summary", "store.zarr", "--keystones", status=2).stderr
    )
    assert "inferred_graph" not in command("summary", "store.zarr", "--per-network", "--csv").stdout


def test_they_are_kept_for_every_network_whatever_the_detail_and_however_the_store_grew(run):
    run(STUDY, "grown.zarr", detail=0, networks=7, estimators=["spearman"])
    grown = run(STUDY, "grown.zarr", detail=0)
    assert grown.true_nodes.isel(species=0, feature=0).notnull().all()
    assert grown.abundance.isnull().all()
    run(STUDY, "whole.zarr", detail=0)
    assert_same_bits("grown.zarr", "whole.zarr")


def test_both_sides_are_over_the_networks_that_an_estimator_applies_to(run):
    text = "networks = 3\ncommunity.species = 20\nanalyses = 'graph'\nestimators = ['sparcc']\n"
    text += "[scenarios.counted]\nmeasurement.scale = 'counts'\n"
    text += "[scenarios.other]\ncommunity.density = 0"
    results = run(f"extends = 'berry-widder-standard'\n{text}")
    pooled = sweep.graphs(results, pool=True).true_graph.squeeze()
    np.testing.assert_allclose(pooled, results.true_graph.sel(scenario="counted").mean("network"))
    assert sweep.graphs(results).distant_pairs.sel(scenario="other").isnull().all()


def test_a_selection_that_would_change_a_sum_is_refused(results):
    for reduce, selection in [
        (sweep.graphs, {"degree": [1, 2]}),
        (lambda some: sweep.compare(some, "near_false_edges", "spearman"), {"distance": 2}),
    ]:
        with pytest.raises(sweep.InputError, match="needs all of"):
            reduce(results.sel(selection))
    with pytest.raises(sweep.InputError, match="must be True or False"):
        sweep.graphs(results, pool="community_species")
