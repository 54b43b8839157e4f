"""Stores that several studies, or several versions of one, have been run into."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import sweep
from sweep.catalog import plugins
from sweep.study.overrides import parse_overrides

DENSITIES = """
extends = "berry-widder-standard"
networks = 8
analyses = ["keystones"]
community.species = 20
hosts.count = 40
inference = {{ test = "analytic", correction = "none" }}
[vary]
community.arcs_per_species = {}
"""


@pytest.fixture(autouse=True)
def _forget(monkeypatch):
    monkeypatch.setattr(plugins, "_defined", {})


def test_dropped_scenarios_are_kept_but_not_pooled(run, command):
    whole = run(DENSITIES.format([0.5, 1, 2])).load()
    cut, fresh = run(DENSITIES.format([0.5, 2])), run(DENSITIES.format([0.5, 2]), "fresh.zarr")
    assert cut.in_study.values.tolist() == [1, 0, 1]
    np.testing.assert_array_equal(cut.f1, whole.f1)
    for view in (lambda results: results, sweep.cube):
        xr.testing.assert_allclose(*(sweep.graphs(view(ds), pool=True) for ds in (cut, fresh)))
    pooled = [sweep.keystones(ds, [0.1], pool=True) for ds in (cut, fresh)]
    xr.testing.assert_allclose(*pooled)
    assert "(pooled)" in command("summary", "store.zarr", "--graph").stdout

    at = {"time": 0, "estimator": 0, "rule": 0}
    groups, labels = whole.f1.isel(at).to_numpy(), whole.scenario.values
    compared = sweep.compare(cut, baseline=labels[0]).isel(at)
    assert float(compared.anova_p) == pytest.approx(stats.f_oneway(*groups[::2]).pvalue)
    assert np.isfinite(compared.difference).all()
    by_axis = sweep.compare(sweep.cube(cut), baseline={"community_arcs_per_species": 0.5})
    assert float(by_axis.anova_p.isel(at)) == pytest.approx(float(compared.anova_p))

    # To ask for a dropped one is to have it counted.
    compared = sweep.compare(cut, baseline=labels[1]).isel(at)
    assert float(compared.anova_p) == pytest.approx(stats.f_oneway(*groups).pvalue)
    alone = [sweep.graphs(ds.isel(scenario=[1]), pool=True) for ds in (cut, whole)]
    xr.testing.assert_allclose(*alone)
    assert "in_study" not in run(DENSITIES.format([0.5, 1, 2])).coords


@pytest.mark.parametrize("order", ["ABA", "BAB", "ABCBA"])
def test_the_recorded_runs_give_the_store_again(run, write, client, order):
    studies = {
        "A": "networks = 9",
        "B": "networks = 3\nestimators = ['partial-spearman']",
        "C": "networks = 5\n[scenarios.base]\n[scenarios.few]\nhosts.count = 30",
    }
    for name in order:
        results = run(f"title = '{name}'\n{studies[name]}")
    for recipe in results.attrs["study"]["recipes"]:
        for name, text in recipe["files"].items():
            write(text, name)
        changes = parse_overrides(recipe["overrides"])
        again = sweep.run(recipe["study"], "again.zarr", set=changes, client=client, progress=False)
    xr.testing.assert_equal(again, results)


def strong(table, cut=0.3):
    r = np.corrcoef(table.T)
    return r * (abs(r) > cut)


@pytest.mark.parametrize(
    "mistake", [{"version": "0"}, {"version": "1", "signed": False}, {"version": "1"}]
)
def test_an_estimator_with_no_result_can_be_corrected(run, mistake):
    text = "networks = 3\nestimators = ['partial-pearson', {{ name = 'mine', cut = {} }}]"
    sweep.estimator("mine", **mistake)(lambda table, cut: 1 / 0)
    with pytest.raises(sweep.SweepError, match="ZeroDivisionError"):
        run(text.format(0.1))
    sweep.estimator("mine", "1")(strong)
    xr.testing.assert_identical(run(text.format(0.3)), run(text.format(0.3), "fresh.zarr"))

    sweep.estimator("mine", "2")(strong)
    with pytest.raises(sweep.InputError, match='version is "1" in the store'):
        run(text.format(0.3))


def test_so_can_one_that_applied_to_nothing(run):
    text = "networks = 3\nestimators = ['partial-pearson', 'mine']"
    sweep.estimator("mine", "1", scale="counts")(strong)
    assert (run(text).status.sel(estimator="mine") == 2).all()
    sweep.estimator("mine", "2")(strong)
    xr.testing.assert_equal(run(text), run(text, "fresh.zarr"))


def test_so_can_a_topology_and_a_scenario(run):
    text = "networks = 3\n[scenarios.base]\n[scenarios.row]\ncommunity.topology = 'row'\n"
    sweep.topology("row", "1")(lambda species, arcs, generator: 1 / 0)
    with pytest.raises(sweep.SweepError, match="ZeroDivisionError"):
        run(text)
    sweep.topology("row", "2")(lambda species, arcs, generator: np.eye(species, k=1))
    text += "community.density = 0.1"
    xr.testing.assert_equal(run(text), run(text, "fresh.zarr"))
    with pytest.raises(sweep.InputError, match=r"scenario row: hosts\.count"):
        run(text + "\nhosts.count = 50")
