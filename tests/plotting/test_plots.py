import itertools
import math
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import holoviews as hv
import hypothesis.strategies as st
import numpy as np
import pytest
import xarray as xr
from bokeh.models import CustomJS, HoverTool, LegendItem
from hypothesis import given, settings
from matplotlib.colors import TABLEAU_COLORS
from PIL import Image
from scipy import stats
from scipy.linalg import block_diag
from scipy.spatial.distance import pdist
from studies import GRID, TEX

import sweep
from sweep.catalog.plots import PLOTS
from sweep.plotting import colours
from sweep.plotting.explorer.controls import controls
from sweep.plotting.explorer.steps import with_plot
from sweep.plotting.figure import Figure
from sweep.plotting.graph_layout import node_positions
from sweep.plotting.source import Source
from sweep.plotting.wording import readable
from sweep.study.design import Design
from sweep.study.figures.fitting import available_plots, fit
from sweep.study.figures.suggesting import opening
from sweep.study.figures.view import View
from sweep.study.files import shipped
from sweep.study.load import load

INF = math.inf


@pytest.fixture(scope="module")
def grid(stores):
    return sweep.cube(sweep.open(stores["grid"])[["f1", "precision", "attempts"]].compute())


def drawn(figure, kind):
    """The HoloViews elements of one kind in the first panel, as a user gets them."""
    return [layer for layer in figure.holoviews[0] if isinstance(layer, kind) and not layer.label]


def tooltips(element):
    """What an element's hover tool shows of each row, by title."""
    (tool,) = element.opts.get(backend="bokeh").kwargs["tools"]
    return {title: element.dimension_values(column[1:]).tolist() for title, column in tool.tooltips}


def ticks(figure, axis):
    return dict(figure.holoviews[0].opts.get(backend="bokeh").kwargs[f"{axis}ticks"])


def written(figure):
    return [text for labels in drawn(figure, hv.Labels) for text in labels["text"]]


def test_means_and_intervals_are_scipys(stores, grid):
    at = {"estimator": "spearman", "time": 50, "rule": "strict"}
    figure = sweep.plot(stores["grid"], x="hosts.count", colour="scenario", at=at)
    assert len(figure.table) == 12
    for row in figure.table.itertuples():
        name = row.scenario.split(",")[0]
        f1 = grid.f1.sel(at).sel(scenario=name, hosts_count=row.hosts_count).dropna("network")
        assert (row.mean, row.n) == (pytest.approx(f1.mean().item()), len(f1))
        if f1.std() > 0:
            interval = stats.ttest_1samp(f1, 0).confidence_interval()
            assert (row.low, row.high) == pytest.approx(interval)
    assert drawn(figure, hv.Scatter)[0]["y"].tolist() == figure.table["mean"].tolist()
    intervals = drawn(figure, hv.Segments)[0].dframe(["y0", "y1"])
    np.testing.assert_array_equal(intervals, figure.table[["low", "high"]])
    (axis,) = hv.render(figure.holoviews[0]).xaxis
    assert (axis.axis_label, type(axis).__name__) == ("Hosts sampled", "LogAxis")


def test_boxes_are_numpys_quantiles_of_the_defined_scores(stores, grid):
    at = {"hosts.count": 100, "estimator": "partial-pearson"}
    figure = sweep.plot(stores["grid"], "distribution", score="precision", x="scenario", at=at)
    chosen = grid.sel(hosts_count=100, estimator="partial-pearson", time=INF, rule="either")
    expected = np.nanquantile(chosen.precision, [0.05, 0.25, 0.5, 0.75, 0.95], axis=1)
    np.testing.assert_allclose(figure.table[["q05", "q25", "median", "q75", "q95"]], expected.T)
    np.testing.assert_allclose(figure.table.no_result, chosen.precision.isnull().mean("network"))
    np.testing.assert_allclose(figure.table.redrawn, (chosen.attempts > 1).mean("network"))
    for kind, ends in [(hv.Rectangles, ["q25", "q75"]), (hv.Segments, ["q05", "q95"])]:
        np.testing.assert_array_equal(drawn(figure, kind)[0].array([1, 3])[:3], figure.table[ends])
    assert figure.table.redrawn.max() > 0.3
    assert f"{figure.table.redrawn.max():.0%} redrawn" in " ".join(written(figure))
    assert "no edge has no precision" in figure.caption


@pytest.mark.parametrize(
    "baseline", [{"scenario": "noisy"}, {"hosts_count": 30}, {"time": 20}, {"rule": "strict"}]
)
def test_differences_are_paired(stores, grid, baseline):
    at = {"estimator": "spearman"}
    figure = sweep.plot(stores["grid"], x="hosts.count", facet="scenario", at=at, baseline=baseline)
    np.testing.assert_allclose(eval(figure.code).to_numpy().ravel(), figure.table["mean"])
    here = {"time": INF, "rule": "either"} | at
    for row in figure.table.itertuples():
        place = here | {"scenario": row.scenario.split(",")[0], "hosts_count": row.hosts_count}
        one, other = grid.f1.sel(place), grid.f1.sel(place | baseline)
        assert row.mean == pytest.approx((one - other).mean().item())
        if (one - other).std() > 0:
            paired = stats.ttest_rel(one, other, nan_policy="omit").confidence_interval()
            assert (row.low, row.high) == pytest.approx(paired)


def test_a_heat_map_puts_each_mean_in_its_cell(stores, grid):
    figure = sweep.plot(stores["grid"], "heatmap", x="hosts.count", y="time")
    chosen = grid.f1.sel(scenario="base", estimator="partial-pearson", rule="either")
    expected = chosen.mean("network").transpose("time", "hosts_count")
    np.testing.assert_allclose(
        drawn(figure, hv.HeatMap)[0].gridded.dimension_values(2, flat=False), expected
    )
    assert list(ticks(figure, "y").values()) == ["20", "50", "equilibrium"]


def test_two_scores_are_plotted_against_each_other(stores):
    at = {"estimator": "spearman"}
    figure = sweep.plot(stores["grid"], "sensitivity-specificity", x="hosts.count", at=at)
    means = sweep.cube(sweep.summarize(sweep.open(stores["grid"])))
    means = means.sel(scenario="base", time=INF, rule="either", **at)
    points = drawn(figure, hv.Scatter)[0].data
    np.testing.assert_allclose(points[["x", "y"]].T, [means.specificity, means.sensitivity])


def test_a_setting_of_named_scenarios_shows_those_that_differ_in_it_alone(stores):
    figure = sweep.plot(stores["grid"], x="measurement.noise", at={"hosts.count": 30})
    assert list(figure.table.scenario) == ["base, hosts.count=30", "noisy, hosts.count=30"]
    assert "only in measurement noise" in figure.caption
    figure = sweep.plot(stores["shapes"], x="community.topology")
    assert list(figure.table.community_arcs_per_species) == [2, 3]
    assert "also differ in arcs per species" in figure.caption


TOGETHER = """
networks = 3
[axes.effort]
values = ["low", "some", "high"]
hosts.count = [20, 30, 40]
measurement.noise = [0.1, 0.1, 0.01]
"""


def test_a_caption_names_every_setting_that_moves(run, stores):
    results = run(TOGETHER)
    caption = sweep.plot("store.zarr", x="hosts.count").caption
    assert "Scenarios that differ in hosts sampled also differ in measurement noise." in caption
    caption = sweep.plot("store.zarr", x="effort").caption
    assert "differ in effort also differ in hosts sampled and measurement noise." in caption
    caption = sweep.plot("store.zarr", x="measurement.noise", colour="effort").caption
    assert "also differ in hosts sampled" in caption
    assert "only in" not in caption
    at = {"hosts.count": 30}
    caption = sweep.plot(stores["grid"], x="measurement.noise", colour="scenario", at=at).caption
    assert "only in" not in caption

    # A baseline along such a setting is a baseline along its axis.
    figure = sweep.plot("store.zarr", x="hosts.count", baseline={"hosts.count": 20})
    f1 = results.f1.sel(rule="either").squeeze().to_numpy()
    np.testing.assert_allclose(figure.table["mean"], (f1 - f1[0]).mean(axis=1))
    np.testing.assert_allclose(eval(figure.code).squeeze(), figure.table["mean"])


@pytest.mark.parametrize(
    "parts",
    [
        {"score": ["f1", "mcc"], "x": "hosts.count", "baseline": "noisy"},
        {"score": ["f1", "auprc", "recovered"], "x": "hosts.count", "baseline": {"time": 20}},
        {"score": "recovered", "x": "interaction_type", "baseline": "varied"},
        {"x": "measurement.noise", "baseline": {"rule": "strict"}},
        {"x": "measurement.noise", "baseline": {"measurement.noise": 0.05}},
        {"x": "measurement.noise", "colour": "hosts.count", "baseline": {"hosts.count": 30}},
    ],
)
def test_the_xarray_line_gives_the_differences_shown(stores, parts):
    figure = sweep.plot(stores["grid"], **parts, at={"estimator": "spearman"})
    given = eval(figure.code)
    for score, rows in figure.table.groupby("score"):
        own = given[score] if isinstance(given, xr.Dataset) else given
        assert rows["mean"].abs().max() > 0
        np.testing.assert_allclose(np.sort(own, axis=None), np.sort(rows["mean"]), atol=1e-12)


@pytest.mark.parametrize("network", [3, 25])  # The store has the detail of only the first.
def test_the_xarray_line_gives_one_networks_numbers(stores, network):
    at = {"hosts.count": 300, "network": network, "time": 50}
    figure = sweep.plot(stores["grid"], "scatter", at=at | {"species": 4, "partner": 2})
    np.testing.assert_array_equal(eval(figure.code), figure.table[["of_species", "of_partner"]])
    figure = sweep.plot(stores["grid"], "matrices", at=at | {"estimator": "spearman"})
    association = eval(figure.code).association.to_numpy().ravel()
    np.testing.assert_array_equal(association, figure.table.association)


WINDOW = """
networks = 1
times = [524, "equilibrium"]
hosts.count = 20
dynamics = { sampling_window = 900, perturbation = { start = 100, duration = 20 } }
"""


def test_a_path_runs_from_the_start_past_the_hosts_own_sample(run):
    run(WINDOW)
    one = sweep.replay("store.zarr").sel(time=524)
    host = int(one.sampled_at.argmax("host"))
    figure = sweep.plot("store.zarr", "trajectories", at={"host": host})
    path = figure.table.pivot(index="time", columns="species", values="abundance")
    assert path.index[0] == 0
    np.testing.assert_allclose(path.iloc[0], one.initial[host], atol=0.001)
    assert path.index[-1] > one.sampled_at[host] > 900
    assert drawn(figure, hv.Segments)[0].data.x0.tolist() == [one.sampled_at[host]]
    np.testing.assert_array_equal(eval(figure.code), path)
    assert "differs" not in figure.caption

    # The window changes when a host is looked at, and not what happens to it.
    run(WINDOW.replace("900", "0"), "plain.zarr")
    expected = sweep.replay("plain.zarr", times=path.index.tolist()).state.sel(host=host)
    np.testing.assert_array_equal(path, expected)


NAMED = """
networks = 2
estimators = ["pearson"]
inference.test = "analytic"
hosts = { count = 30, interaction_sd = 0.001 }
[community]
names = ["species 1", "species 2"]
matrix = [[0, 0.7], [0, 0]]
growth = [1, 1]
capacity = [1, 1]
[scenarios.base]
[scenarios.slow]
community.matrix = [[0, -0.98], [-0.98, 0]]
"""


def test_a_slow_host_is_followed_to_the_equilibrium_that_was_sampled(run):
    run(NAMED)
    figure = sweep.plot("store.zarr", "trajectories", facet="scenario")
    for scenario, path in zip(("base", "slow"), eval(figure.code), strict=True):
        shown = figure.table[figure.table.scenario == scenario]
        np.testing.assert_array_equal(path.to_numpy().ravel(), shown.abundance)
        sampled = sweep.replay("store.zarr", scenario).state.sel(time=INF, host=0)
        np.testing.assert_allclose(path[-1], sampled, atol=0.01)


def test_species_that_have_names_are_called_by_them(run):
    run(NAMED)
    figure = sweep.plot("store.zarr", "scatter")
    assert "of species 2 on species 1 is 0.7, and of species 1 on species 2 is 0." in figure.caption
    assert "Species: species 1; Partner: species 2." in figure.caption
    names = ["species 1", "species 2"]
    design = Source("store.zarr").design
    (selector,) = (c for c in controls(design, figure.view, {}) if c.title == "Partner")
    assert list(selector.options) == names
    panels = sweep.plot("store.zarr", "scatter", facet="partner").chart.panels
    assert [panel.title for panel in panels] == [f"Partner: {name}" for name in names]

    figure = sweep.plot("store.zarr", "structure")
    assert written(figure) == names
    assert [column[0] for column in tooltips(drawn(figure, hv.Segments)[0]).values()] == [
        *names,
        "0.7",
    ]
    assert figure.table[["species_name", "partner_name"]].to_numpy().tolist() == [names]
    assert list(ticks(sweep.plot("store.zarr", "matrices"), "x").values()) == names
    assert [key.label for key in sweep.plot("store.zarr", "trajectories").chart.legend] == names


def test_tooltips_have_the_whole_of_long_names(run):
    names = ["A" * 40, "B" * 40]
    run(NAMED.replace("species 1", names[0]).replace("species 2", names[1]))
    (points,) = drawn(sweep.plot("store.zarr", "scatter"), hv.Scatter)
    assert list(tooltips(points)) == ["Host", *(f"Abundance of {name}" for name in names)]
    (lines,) = drawn(sweep.plot("store.zarr", "trajectories"), hv.Contours)
    assert [name for name in dict.fromkeys(tooltips(lines)["Species"]) if name in names] == names
    figure = sweep.plot("store.zarr", "matrices")
    assert {len(text) for axis in "xy" for text in ticks(figure, axis).values()} == {12}
    assert set(tooltips(drawn(figure, hv.Image)[0])["Partner"]) == set(names)


def test_defaults_pass_over_dropped_scenarios(run):
    kept = "[scenarios.noisy]\nmeasurement.noise = 0.05\n[scenarios.few]\nhosts.count = 20"
    run(f"networks = 2\nhosts.count = 30\n[scenarios.base]\n{kept}")
    run(f"networks = 2\nhosts.count = 30\n{kept}")
    figure = sweep.plot("store.zarr", "network")
    assert figure.view.at["scenario"] == ("noisy",)
    assert "Dropped" not in figure.caption
    design = Source("store.zarr").design
    (selector,) = (c for c in controls(design, figure.view, {}) if c.title == "Scenario")
    assert selector.options == {"base (dropped)": "base", "noisy": "noisy", "few": "few"}
    for x, baseline in [("scenario", "noisy"), ("score", "few")]:
        assert sweep.plot("store.zarr", "difference", x=x).view.baseline == {"scenario": baseline}
    for parts in ({"x": "scenario"}, {"x": "rule", "baseline": "base"}):
        assert "but used here: base." in sweep.plot("store.zarr", **parts).caption


@pytest.mark.parametrize("sizes", [[1] * 40, [2] * 30, [35], [60, 9, 3, 2, 1, 1], [300, 2]])
def test_the_nodes_of_a_large_graph_keep_apart(sizes):
    random, parts = np.random.default_rng(0), []
    for size in sizes:
        parts.append(tree := np.zeros((size, size)))
        tree[range(1, size), random.integers(np.arange(1, size))] = 1
    where = node_positions(block_diag(*parts) != 0)
    assert abs(where).max() == pytest.approx(1)
    assert pdist(where).min() > 0.8 / math.sqrt(sum(sizes))


def test_a_baseline_may_be_a_setting_of_named_scenarios(stores, grid):
    at = {"hosts.count": 30}
    figure = sweep.plot(
        stores["grid"], x="measurement.noise", baseline={"measurement.noise": 0.05}, at=at
    )
    f1 = grid.f1.sel(hosts_count=30, time=INF, estimator="partial-pearson", rule="either")
    expected = (f1.sel(scenario="base") - f1.sel(scenario="noisy")).mean().item()
    assert figure.table["mean"].tolist() == pytest.approx([expected, 0])


def test_a_dimension_that_is_given_a_role_shows_all_its_labels(stores):
    source = Source(stores["grid"])
    view = Figure.of(source, View("means", {"x": "hosts_count"})).view
    assert len(Figure.of(source, with_plot(source.design, view, "heatmap", {})).table) == 12


def test_settings_that_are_tables_are_put_in_words():
    assert (
        readable("community_topology", '{ name = "hub", hubs = "separate" }')
        == "hub, hubs separate"
    )
    assert (
        readable("community_growth", "{ normal = [1, 2], limits = [0, 3] }")
        == "normal(1, 2), limits(0, 3)"
    )


def test_equilibrium_stands_apart_from_the_times(stores):
    figure = sweep.plot(stores["grid"], x="time", at={"hosts.count": 300})
    labels = drawn(figure, hv.Scatter)[0].data.x.map(ticks(figure, "x"))
    assert labels.tolist() == ["20", "50", "equilibrium"]
    assert drawn(figure, hv.Path)[0].dframe().x.dropna().tolist() == [20, 50]


def test_recovery_is_pooled_as_in_the_summary(stores):
    figure = sweep.plot(stores["grid"], "recovery", at={"hosts.count": 300})
    counts = sweep.open(stores["grid"]).recovery.sel(scenario="base, hosts.count=300", time=INF)
    counts = counts.sel(estimator="partial-pearson").sum("network")
    shares = counts / counts.sum("edge_sign")
    np.testing.assert_allclose(figure.table.positive_edges, shares.sel(edge_sign="positive"))
    assert "Exploitation has an arc of each sign, so no sign is right" in figure.caption


def test_curves_by_degree_and_keystoneness(stores):
    ds = sweep.open(stores["shapes"]).isel(scenario=0, time=0, estimator=0).compute()
    tails = sweep.plot(stores["shapes"], "degrees", at={"kind": "even"}).table
    degrees = ds.inferred_nodes.sel(feature="degree")
    for row in tails[tails.graph == "inferred"].itertuples():
        assert row.mean == pytest.approx((degrees >= row.degree).mean().item(), abs=1e-12)
    at = {"kind": "even", "route": "direct", "path_sign": "positive"}
    losses = sweep.plot(stores["shapes"], "losses", at=at).table.set_index("keystoneness")
    lost = ds.lost.sel(route="direct", path_sign="positive")
    expected = lost.where(abs(ds.keystoneness - 0.5) < 0.25).mean("species").mean().item()
    assert losses["mean"][0.5] == pytest.approx(expected)


def test_pooled_scores_agree_with_their_analyses(stores):
    ds = sweep.open(stores["shapes"]).sel(estimator="spearman").squeeze("time")
    figure = sweep.plot(stores["shapes"], score="r2", x="kind", at={"feature": "transitivity"})
    expected = sweep.graphs(ds).r2.sel(feature="transitivity")
    np.testing.assert_allclose(figure.table["mean"], expected)
    at = {"threshold": 0.5, "graph": "true"}
    figure = sweep.plot(stores["shapes"], score="keystone_accuracy", x="kind", at=at)
    expected = sweep.keystones(ds, [0.5]).accuracy.sel(at).sel(split="network")
    assert expected.notnull().any()
    np.testing.assert_allclose(figure.table["mean"], expected)


@pytest.mark.parametrize("rule", ["either", "strongest", "strict", "directed"])
@pytest.mark.parametrize(
    ("store", "estimator", "network"),
    [("grid", "spearman", 3), ("grid", "spearman", 33), ("shapes", "mutual-information", 1)],
)
def test_marked_edges_add_up_to_the_stored_counts(stores, store, estimator, network, rule):
    at = {"estimator": estimator, "network": network, "rule": rule}
    table = sweep.plot(
        stores[store], "network", at=at | {"hosts.count": 300} if store == "grid" else at
    ).table
    stored = sweep.open(stores[store]).sel(at).sel(scenario=table.scenario[0], time=INF)
    counts = [(table.outcome == name).sum() for name in ("right", "wrong", "missed")]
    assert counts == [stored[name].to_numpy() for name in ("tp", "fp", "fn")]


def test_hosts_and_paths_are_the_runs(stores):
    at = {"hosts.count": 30, "network": 25, "species": 4, "partner": 2}
    one = sweep.replay(stores["grid"], "base, hosts.count=30", 25)
    table = sweep.plot(stores["grid"], "scatter", at=at).table
    np.testing.assert_array_equal(table[["of_species", "of_partner"]], one.abundance[-1][:, [4, 2]])
    path = sweep.plot(stores["grid"], "trajectories", at=at | {"host": 7}).table
    path = path.pivot(index="time", columns="species", values="abundance")
    expected = sweep.integrate(one.growth, one.capacity, one.alpha, one.initial, path.index)[:, 7]
    np.testing.assert_allclose(path, np.where(expected < 0.001, 0, expected), rtol=1e-4)


@pytest.mark.parametrize(
    "parts",
    [
        {"x": "hosts.count", "colour": "scenario", "at": {"scenario": ["varied", "base"]}},
        {"x": "measurement.noise", "at": {"hosts.count": 100, "time": 20}},
    ],
)
def test_the_xarray_line_selects_the_slice(stores, parts):
    figure = sweep.plot(stores["grid"], **parts)
    means = eval(figure.code).mean("network").to_numpy().ravel()
    np.testing.assert_allclose(np.sort(means), np.sort(figure.table["mean"]))


@pytest.mark.parametrize(
    ("plot", "at", "reason"),
    [
        ("distribution", {"hosts.count": 10}, "partial-pearson does not apply"),
        ("network", {"hosts.count": 10}, "partial-pearson does not apply"),
        ("trajectories", {"hosts.count": 10, "host": 50}, "host runs from 0 to 9"),
    ],
)
def test_an_empty_slice_says_why(stores, plot, at, reason):
    figure = sweep.plot(stores["grid"], plot, at=at)
    assert reason in figure.caption
    with pytest.raises(sweep.InputError, match="nothing to draw"):
        figure.save("empty.svg")


def test_a_grown_store_lacks_some_combinations(run):
    run("networks = 3\n[vary]\nhosts.count = [20, 30]")
    run("networks = 3\nmeasurement.noise = 0.1\n[vary]\nhosts.count = [40]")
    at = {"hosts.count": 20, "measurement.noise": 0.1}
    assert "No scenario" in sweep.plot("store.zarr", x="rule", at=at).caption
    figure = sweep.plot("store.zarr", x="hosts.count", colour="measurement.noise")
    assert len(figure.table) == 3
    (cells,) = drawn(
        sweep.plot("store.zarr", "heatmap", x="hosts.count", y="measurement.noise"), hv.HeatMap
    )
    assert tooltips(cells)["Networks"] == ["3", "-", "3", "-", "-", "3"]
    baseline = {"measurement.noise": 0.1}
    figure = sweep.plot(
        "store.zarr", x="hosts.count", colour="measurement.noise", baseline=baseline
    )
    assert figure.table.n.tolist() == [0, 0, 3]

    run("networks = 4\nmeasurement.noise = 0.1\n[vary]\nhosts.count = [40]")
    figure = sweep.plot("store.zarr", "distribution", x="hosts.count", colour="measurement.noise")
    assert "25% not run" in str([figure.chart.legend, written(figure)])
    dropped = {"hosts.count": 20, "measurement.noise": figure.table.measurement_noise.iloc[0]}
    figure = sweep.plot("store.zarr", "network", at={"network": 3, **dropped})
    assert "does not have this network yet" in figure.caption
    assert eval(figure.code).edge.notnull().all()


def test_a_bucket_gives_the_same_plot(stores, run, url):
    run(GRID, url, networks=3)
    run(GRID, networks=3)
    assert sweep.plot(url).table.equals(sweep.plot("store.zarr").table)


def test_a_label_keeps_its_colour_in_every_view(stores):
    def legend(store, **parts):
        return {key.label: key.colour for key in sweep.plot(stores[store], **parts).chart.legend}

    every = legend("grid", x="time", colour="scenario")
    some = legend("grid", x="rule", colour="scenario", at={"scenario": ["varied", "noisy"]})
    assert some.items() < every.items()
    here, there = (legend(store, x="rule", colour="estimator") for store in ("grid", "shapes"))
    assert here["spearman"] == there["spearman"]
    assert len({*(here | there).values()}) == 3


# Machado, Oliveira and Fernandes 2009, for complete protanopia and deuteranopia, on linear RGB.
_BLINDNESS = [
    [[0.1523, 1.0526, -0.2049], [0.1145, 0.7863, 0.0992], [-0.0039, -0.0481, 1.0520]],
    [[0.3673, 0.8606, -0.2280], [0.2801, 0.6725, 0.0474], [-0.0118, 0.0429, 0.9689]],
]


@pytest.mark.parametrize("matrix", _BLINDNESS)
def test_colours_stay_apart_for_the_colour_blind(matrix):
    def least_distance(some):
        linear = (np.array([list(bytes.fromhex(colour[1:])) for colour in some]) / 255) ** 2.2
        seen = 255 * (linear @ np.array(matrix).T).clip(0, 1) ** (1 / 2.2)
        return min(math.dist(*pair) for pair in itertools.combinations(seen, 2))

    meanings = [colours.RIGHT, colours.WRONG, colours.MISSED], [colours.POSITIVE, colours.NEGATIVE]
    assert min(map(least_distance, [colours.PALETTE, *meanings])) > 30
    assert least_distance(TABLEAU_COLORS.values()) < 30  # The usual palette would fail.


@pytest.mark.parametrize("plot", PLOTS)
def test_every_plot_becomes_a_file_and_a_model(stores, plot):
    store = stores["grid" if plot in ("claims", "heatmap", "recovery") else "shapes"]
    figure = sweep.plot(store, plot)
    figure.save("figure.svg")
    texts = [node.text for node in ET.parse("figure.svg").iterfind(".//{*}text")]
    axis = figure.chart.panels[0].x
    assert axis is None or axis.title in texts
    assert not [
        text for text in [*texts, figure.caption] if re.search(r"\b(inf|nan)\b", text or "")
    ]
    model = hv.render(figure.holoviews)
    assert not list(model.select({"type": CustomJS}))  # A page's policy would not let it run.
    for tool in (tools := list(model.select({"type": HoverTool}))):
        assert tool.renderers
        for renderer in tool.renderers:
            assert {column[1:] for _, column in tool.tooltips} <= renderer.data_source.data.keys()
    assert len(tools) >= len(figure.chart.panels)
    legends = {item.label.value for item in model.select({"type": LegendItem})}
    assert legends == {entry.label for entry in figure.chart.legend}
    assert isinstance(eval(figure.code), xr.Dataset | xr.DataArray) or plot == "claims"


def test_a_file_has_each_colours_line_and_points(stores):
    figure = sweep.plot(stores["grid"], x="hosts.count", colour="scenario")
    figure.save("a.svg")
    styles = [node.get("style", "") for node in ET.parse("a.svg").iter()]
    for entry in figure.chart.legend:
        assert sum(f"stroke: {entry.colour}; stroke-width: 0.9" in style for style in styles) == 1
        assert sum(f"fill: {entry.colour}" in style for style in styles) > 1  # One is the legend's.


def test_the_users_own_backend_makes_no_difference(stores):
    sweep.plot(stores["grid"], "distribution").save("a.svg")
    hv.Store.set_current_backend("matplotlib")
    try:
        sweep.plot(stores["grid"], "distribution").save("b.svg")
        assert hv.Store.current_backend == "matplotlib"
    finally:
        hv.Store.set_current_backend("bokeh")
    assert Path("a.svg").read_text() == Path("b.svg").read_text()


def test_files_are_fit_for_print_and_keep_labels_as_text(stores):
    figure = sweep.plot(stores["hostile"], "two")
    for name in ("a.png", "a.svg", "b.svg", "a.pdf"):
        figure.save(name)
    assert Image.open("a.png").info["dpi"] == pytest.approx((300, 300), abs=0.1)
    texts = [node.text for node in ET.parse("a.svg").iterfind(".//{*}text")]
    assert "B   " + TEX.replace("\\\\", "\\") in texts
    assert ET.tostring(ET.parse("a.svg").getroot()) == ET.tostring(ET.parse("b.svg").getroot())


@settings(max_examples=25)
@given(st.data())
def test_any_walk_through_the_selectors_gives_a_figure_and_a_url(stores, data):
    source = Source(stores[data.draw(st.sampled_from(["grid", "shapes"]))])
    view = source.first_view()
    for _ in range(5):
        control = data.draw(st.sampled_from(list(controls(source.design, view, {}))))
        if isinstance(control.options, int):
            values = st.integers(0, control.options)
        else:
            values = st.sampled_from(list(control.options.values()))
            values = st.lists(values, max_size=3) if isinstance(control.value, list) else values
        view = Figure.of(source, control.step(data.draw(values))).view
        assert fit(source.design, View.from_query(view.query())) == view


@pytest.mark.parametrize(
    ("text", "x", "plot"),
    [
        ("", "score", "distribution"),
        ("[scenarios.a]\n[scenarios.b]\nhosts.count = 20", "scenario", "distribution"),
        (
            "[scenarios.a]\n[scenarios.b]\n[vary]\nhosts.count = [20, 30, 40]",
            "hosts_count",
            "means",
        ),
        ("times = [1, 2, 3]", "time", "means"),
    ],
)
def test_a_study_opens_on_what_it_varies(write, text, x, plot):
    design = Design(load(write(text)))
    assert (opening(design).roles["x"], opening(design).plot) == (x, plot)
    assert {"claims", "degrees", "losses"}.isdisjoint(available_plots(design))


@pytest.mark.parametrize(
    ("figure", "message"),
    [
        ('plot = "meens"', "did you mean means?"),
        ('x = "hosts.cuont"', "did you mean hosts_count?"),
        ("at.hosts.count = 31", 'at.hosts_count = "31" is not in this study; choose from 30, 100'),
        ('rule = "strict"', "labels go in at"),
        ('x = "hosts.count"\nat.rule = ["either", "strict"]', "put rule on a role"),
        ('plot = "losses"', 'needs a study with analyses = ["keystones"]'),
        ('plot = "network"\nat.network = 1000', "from 0 to 999"),
        ('x = "rule"\nfacet = "rule"', "is on both x and facet"),
        ('plot = "means"\nbaseline = "base"', "takes no baseline"),
        ('[figures."../up"]', "the name becomes a file's"),
    ],
)
def test_a_mistake_in_a_figure_is_refused_before_the_run(write, figure, message):
    with pytest.raises(sweep.InputError, match=re.escape(message)) as error:
        load(write(f"[vary]\nhosts.count = [30, 100]\n[figures.f]\n{figure}"))
    assert "study.toml [figures." in str(error.value)


def test_figures_take_any_case_and_way_of_writing_a_label(write):
    text = '[vary]\nhosts.count = [30, 100]\n[figures.f]\nX = "Rule"\nColor = "Estimator"\n'
    study = load(write(text + 'at = { Hosts.Count = 1e2, time = "inf" }\nscore = "MCC"'))
    view = fit(Design(study), study.figures["f"])
    assert view.roles == {"x": "rule", "colour": "estimator"}
    assert (view.at["hosts_count"], view.at["time"]) == (("100",), ("equilibrium",))


def test_set_may_take_away_what_a_figure_shows(write):
    path = write('times = [5, 10]\n[figures.f]\nx = "rule"\nat.time = 5')
    assert "f" in load(path, {"times": [7]}).figures
    with pytest.raises(sweep.InputError, match="is not in this study"):
        load(write(path.read_text().replace("= 5", "= 6")), {"networks": 3})


def test_the_shipped_studies_declare_the_papers_figures():
    def declared(paper):
        names = (n for s in shipped() if s.startswith(paper) for n in load(s).figures)
        return {match[1] for name in names if (match := re.match(r"fig(S?\d)", name))}

    assert declared("pinto") == {*"2345", "S2", "S3", "S4", "S5"}
    assert declared("berry-widder") == {*"23456"}
