"""A Dataset after it has been opened: when its store changes, and when it is saved or sent."""

import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from servers import KEY, SECRET

import sweep
from sweep.plotting.source import Source
from sweep.store.location import ID_FILE, Location

SMALL = """
title = "É. coli"
networks = 3
hosts.count = 30
inference.test = "analytic"
"""
GRID = SMALL + "[vary]\nmeasurement.noise = [0.01, 0.1]"


def contents(store):
    location = Location.of(store)
    listing = location.request(lambda objects: objects.list().collect())
    return {entry["path"]: location.read(entry["path"]) for entry in listing}


def remove(store):
    location = Location.of(store)
    if location.is_remote:
        location.each(location.delete, contents(store))
    else:
        shutil.rmtree(store)


def overwrite(store, objects):
    for key, content in objects.items():
        Location.of(store).request(lambda there, key=key, content=content: there.put(key, content))


def assert_refused(results, message):
    for name in ("f1", "status", "abundance"):
        with pytest.raises(sweep.SweepError, match=f"{message} since it was opened.*sweep.open"):
            results[name].compute()


def test_a_store_that_is_deleted_or_made_anew_is_an_error(run, store):
    results = run(SMALL, store)
    remove(store)
    assert_refused(results, "moved or deleted")
    again = run(SMALL, store, seed=1)
    assert_refused(results, "replaced")
    # The same study might not have got as far yet.
    remove(store)
    run(SMALL, store, seed=1)
    assert_refused(again, "replaced")


def test_a_store_that_is_half_deleted_is_an_error(run, store):
    results, location = run(SMALL, store), Location.of(store)
    location.each(location.delete, [key for key in contents(store) if key != "zarr.json"])
    assert_refused(results, "moved or deleted")


def test_a_store_that_is_moved_is_an_error_until_it_is_back(run):
    results = run(SMALL)
    expected = results.compute()
    Path("store.zarr").rename("elsewhere.zarr")
    assert_refused(results, "moved or deleted")
    Path("elsewhere.zarr").rename("store.zarr")
    xr.testing.assert_identical(results.compute(), expected)


@pytest.mark.parametrize(
    ("store", "changes"),
    [
        ("bucket", {"estimators": "spearman", "networks": 4}),
        ("folder", {"estimators": "pearson", "networks": 3}),
        ("folder", {"estimators": "pearson", "networks": 4, "hosts.count": 31}),
    ],
    indirect=["store"],
)
def test_a_copy_that_grew_in_another_way_is_another_store(run, store, changes):
    run(SMALL, "copy.zarr")
    if not Location.of(store).is_remote:
        Path(store).mkdir()
    overwrite(store, contents("copy.zarr"))
    more = SMALL + "[scenarios.more]\nmeasurement.noise = 0.5"
    results = run(more, store, estimators="pearson", networks=4)
    run(more, "copy.zarr", **changes)
    overwrite(store, contents("copy.zarr"))
    assert contents(store)[ID_FILE] == contents("copy.zarr")[ID_FILE]
    assert_refused(results, "replaced")


def test_a_copy_with_another_version_of_a_function_is_another_store(run, monkeypatch):
    monkeypatch.setattr("sweep.catalog.plugins._defined", {})
    run(SMALL)
    shutil.copytree("store.zarr", "copy.zarr")
    sweep.estimator("mine", "1")(lambda table: np.eye(table.shape[1])[::-1])
    results = run(SMALL, estimators="mine")
    sweep.estimator("mine", "2")(lambda table: -np.eye(table.shape[1])[::-1])
    run(SMALL, "copy.zarr", estimators="mine")
    shutil.copytree("copy.zarr", "store.zarr", dirs_exist_ok=True)
    assert_refused(results, "replaced")


def test_a_store_that_grows_or_takes_new_labels_still_reads(run, store):
    results = run(SMALL, store)
    expected = results.compute()
    grid = SMALL + "[vary]\nmeasurement.noise = [0.5, 0.01]"
    grown = run(grid, store, networks=5, estimators=["pearson", "partial-pearson"])
    assert "base" not in grown.scenario
    xr.testing.assert_identical(results.compute(), expected)


def test_a_change_of_working_directory_changes_nothing(run):
    results = run(SMALL)
    expected = results.compute()
    Path("other").mkdir()
    os.chdir("other")
    assert not run(SMALL, seed=1).f1.equals(expected.f1)
    xr.testing.assert_identical(results.compute(), expected)


def test_the_explorers_source_never_mixes_two_stores(run):
    run(SMALL)
    source = Source("store.zarr")
    before = source.read(["f1"], [0], {})
    remove("store.zarr")
    run(SMALL)
    xr.testing.assert_identical(source.read(["f1"], [0], {}), before)
    remove("store.zarr")
    after = run(SMALL, seed=1)
    with pytest.raises(sweep.SweepError, match="replaced"):
        source.read(["f1"], [0], {})
    source.refresh()
    np.testing.assert_array_equal(source.read(["f1"], [0], {}).f1, after.f1)


def test_a_pickle_stays_lazy_and_has_no_credentials(run, store):
    results = run(GRID, store)
    for dataset in (results, sweep.cube(results)):
        expected, content = dataset.compute(), pickle.dumps(dataset)
        assert KEY.encode() not in content
        assert SECRET.encode() not in content
        assert pickle.loads(content).f1.chunks
        xr.testing.assert_identical(pickle.loads(content), expected)
    remove(store)
    assert_refused(pickle.loads(content), "moved or deleted")


def test_netcdf_holds_a_store_its_summary_and_their_cubes(run):
    results = run(GRID)
    summary = sweep.summarize(results[["f1", "status"]])
    for dataset in (summary, sweep.cube(summary), sweep.cube(results), results):
        dataset.to_netcdf("saved.nc")
        saved = xr.load_dataset("saved.nc")
        xr.testing.assert_equal(saved, dataset)
        assert saved.title == "É. coli"
    for name in ("study", "software"):
        assert json.loads(saved.attrs[name]) == results.attrs[name]
    xr.testing.assert_identical(sweep.cube(sweep.summarize(saved)).f1, sweep.cube(summary).f1)


def test_an_inferred_network_is_saved_and_pickled():
    counts = np.random.default_rng(0).poisson(20, (12, 5))
    network = sweep.infer(pd.DataFrame(counts, columns=[*"abcdé"]), "spearman", test="analytic")
    xr.testing.assert_identical(pickle.loads(pickle.dumps(network)), network)
    network.to_netcdf("saved.nc")
    saved = xr.load_dataset("saved.nc")
    xr.testing.assert_equal(saved, network)
    assert saved.attrs["warnings"] == network.attrs["warnings"]


def test_lazy_reductions_are_pickled(run):
    results = run(GRID, analyses=["graph"])
    summary = sweep.summarize(results)
    for dataset in (
        summary,
        sweep.cube(summary),
        sweep.compare(results, baseline="measurement.noise=0.01"),
        sweep.graphs(results),
    ):
        xr.testing.assert_identical(pickle.loads(pickle.dumps(dataset)).load(), dataset.load())


def test_claims_are_tested_on_results_that_were_saved_as_netcdf(run):
    results = run(SMALL + "claims.some = { above = 0 }")
    results.to_netcdf("saved.nc")
    pd.testing.assert_frame_equal(sweep.claims(xr.load_dataset("saved.nc")), sweep.claims(results))
