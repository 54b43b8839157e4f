import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import sweep
from sweep.analysis.networks import reduce_score
from sweep.analysis.overview import summary_columns
from sweep.store.store import Store

GRID = """
networks = 12
[scenarios.exact]
measurement.noise = 0
[scenarios.noisy]
[vary]
hosts.count = [60, 30]
[axes.richness]
values = ["poor", "rich"]
community.species = [4, 8]
community.density = [0.5, 0.2]
"""


def never(*_, **__):
    pytest.fail("Something was computed")


@given(st.integers(0, 10**6), st.integers(1, 40))
def test_statistics_against_scipy_however_they_are_chunked(seed, chunk):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((3, 40)) < 0.3, np.nan, rng.random((3, 40)))
    results = xr.Dataset({"f1": (("scenario", "network"), values)})
    summary = sweep.summarize(results.chunk(network=chunk, scenario=2)).compute()
    xr.testing.assert_identical(summary, sweep.summarize(results))
    np.testing.assert_allclose(summary.f1, np.nanmean(values, axis=1))
    np.testing.assert_allclose(summary.f1_se, stats.sem(values, axis=1, nan_policy="omit"))
    quartiles = [summary.f1_q25, summary.f1_median, summary.f1_q75]
    np.testing.assert_allclose(quartiles, np.nanquantile(values, [0.25, 0.5, 0.75], axis=1))
    np.testing.assert_array_equal(summary.f1_n, np.isfinite(values).sum(axis=1))


@pytest.mark.filterwarnings("error")
def test_missing_and_empty_networks():
    nan = np.nan
    columns = {"tp": [3, 0, 1, nan], "fp": [1, 0, 0, nan], "precision": [0.75, nan, 1, nan]}
    columns |= {"attempts": [1, 2, 1, nan], "replaced": [0, 6, 3, nan]}
    dims = ("scenario", "network")
    summary = sweep.summarize(xr.Dataset({k: (dims, [v, [nan] * 4]) for k, v in columns.items()}))
    expected = {"n": 3, "precision_n": 2, "precision": 0.875, "pooled_precision": 0.8}
    for name, value in (expected | {"empty": 1 / 3, "redrawn": 1 / 3, "replaced": 3}).items():
        np.testing.assert_array_equal(
            summary[name], [value, 0 if name.endswith(("_n",)) or name == "n" else nan]
        )


def test_a_summary_needs_far_less_memory_than_its_data():
    values = da.random.default_rng(0).random((8000, 8192), chunks=(16, 4096))
    summary = sweep.summarize(xr.Dataset({"f1": (("scenario", "network"), values)}))
    tracemalloc.start()
    means = summary.f1.compute(scheduler="synchronous")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(means, 0.5, atol=0.02)
    assert peak < values.nbytes / 10


def test_cube_makes_each_axis_a_dimension_lazily(run):
    results = run(GRID)
    with dask.config.set(scheduler=never):
        cube, summary = sweep.cube(sweep.open("store.zarr")), sweep.summarize(results)
    assert cube.f1.dims[:4] == ("scenario", "hosts_count", "richness", "network")
    assert cube.hosts_count.values.tolist() == [30, 60]
    place = {"scenario": "noisy", "hosts_count": 60, "richness": "rich"}
    flat = results.sel(scenario="noisy, hosts.count=60, richness=rich")
    for name in ("f1", "abundance", "status", "community_species", "key"):
        np.testing.assert_array_equal(cube[name].sel(place), flat[name])
    np.testing.assert_allclose(sweep.cube(summary).f1.sel(place), flat.f1.mean("network"))
    xr.testing.assert_equal(sweep.summarize(cube).f1, sweep.cube(summary).f1)


def test_cube_of_a_store_that_grew_unevenly(run):
    assert sweep.cube(run("networks = 3")).sizes["scenario"] == 1
    run("networks = 3\n[vary]\nhosts.count = [30, 300]")
    cube = sweep.cube(run("networks = 3\n[vary]\nmeasurement.noise = [0.01, 0.1]"))
    assert cube.status.dims == ("hosts_count", "measurement_noise", "network", "estimator")
    assert cube.status[..., 0, 0].values.tolist() == [[1, 0], [1, 1]]
    assert cube.tp.sel(hosts_count=30, measurement_noise=0.1).isnull().all()
    with pytest.raises(sweep.InputError, match="same place"):
        sweep.cube(sweep.open("store.zarr").isel(scenario=[0, 0]))


def test_a_setting_changed_between_runs_becomes_an_axis(run, command):
    run("networks = 3\n[vary]\nhosts.count = [30, 40]")
    results = run("networks = 3\nmeasurement.noise = 0.1\n[vary]\nhosts.count = [50]")
    assert sweep.cube(results).status[..., 0, 0].values.tolist() == [[1, 0], [1, 0], [0, 1]]
    assert "measurement noise" in command("summary", "store.zarr").stdout


def test_a_renamed_axis_leaves_nothing_behind(run, caplog):
    caplog.set_level("WARNING")
    run("networks = 3\n[scenarios.x]\n[axes.size]\nvalues = [5, 8]\ncommunity.species = [5, 8]")
    results = run("networks = 3\n[axes.rich]\nvalues = [1, 2, 3]\ncommunity.species = [5, 8, 9]")
    assert '"x, size=5" is now called "rich=1", and 1 more' in caplog.text
    assert sweep.cube(results).attempts.dims == ("rich", "network")
    assert set(xr.open_zarr("store.zarr", consolidated=False).coords) <= set(results.coords)


def test_python_mistakes_are_explained(run):
    results = run("networks = 2\n[scenarios.a]\n[scenarios.b]")
    for call, message in [
        (lambda: sweep.summarize(results.f1), r'ds\[\["f1"\]\]'),
        (lambda: sweep.summarize(results.isel(network=[])), "no values along network"),
        (lambda: sweep.cube(results.isel(scenario=[])), "no values along scenario"),
        (lambda: sweep.replay(results), "by its path"),
        (lambda: sweep.replay("store.zarr"), "name one, like 'a'"),
        (lambda: sweep.open("store"), "did you mean .*store.zarr"),
        (lambda: sweep.run("pinto-base", set="networks=3"), "must be a dict"),
        (lambda: sweep.run("pinto-base", client="here"), "must be a Dask Client"),
    ]:
        with pytest.raises(sweep.InputError, match=message):
            call()
    assert sweep.replay("store.zarr", results.scenario[1], results.network[1]).scenario == "b"
    sweep.summarize(results).to_netcdf("summary.nc")


def test_the_command_and_summarize_agree_however_small_their_batches(run, monkeypatch):
    summary = sweep.summarize(run("times = [5, inf]\n" + GRID).load())
    monkeypatch.setattr("sweep.analysis.reductions._VALUES_AT_ONCE", 3 * 12)
    xr.testing.assert_equal(sweep.summarize(sweep.open("store.zarr")[["f1"]]).f1, summary.f1)
    columns = summary_columns(Store.open("store.zarr"))
    assert {"f1_median", "auprc_se", "left_out", "not_found"} <= columns.keys()
    for name in columns.keys() & summary.data_vars:
        expected = summary[name].broadcast_like(summary.f1).transpose(*summary.f1.dims)
        np.testing.assert_array_equal(columns[name], expected.values.ravel(), err_msg=name)


def test_a_score_is_reduced_to_its_mean_interval_and_quantiles():
    values = np.random.default_rng(0).random((2, 30))
    values[0, :5] = np.nan
    reduced = reduce_score(xr.DataArray(values, dims=("scenario", "network")), {"q05": 0.05})
    expected = stats.ttest_1samp(values, 0, axis=1, nan_policy="omit").confidence_interval()
    np.testing.assert_allclose([reduced.low, reduced.high], expected)
    np.testing.assert_allclose(reduced.q05, np.nanquantile(values, 0.05, axis=1))
    assert reduced.n.values.tolist() == [25, 30]
