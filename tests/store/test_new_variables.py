"""Stores that were written before a variable existed, and stores from a later release."""

import runpy
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import xarray as xr
from dask_programs import scheduler, worker
from distributed import Client
from stores import assert_same_bits, stamps

import sweep
from sweep.catalog import plugins
from sweep.catalog.variables import VARIABLES
from sweep.engine.plan import Plan
from sweep.store.location import Location
from sweep.store.store import Store
from sweep.study.load import load

KEPT = Path(__file__).parents[1] / "kept"
STUDY = """
networks = 5
detail = 3
estimators = ["pearson", "spearman"]
inference.test = "analytic"
hosts.count = 30
vary.measurement.noise = [0.01, 0.1]
"""
# A later release's score, which has no value for a network with no edges.
NEW_SCORE = """
import numpy as np
from sweep.catalog.variables import VARIABLES, Variable

def positive_share(comparison):
    edges = np.count_nonzero(comparison.edge, axis=(1, 2))
    return (comparison.edge > 0).sum(axis=(1, 2)) / np.where(edges, edges, np.nan)

RECORD = Variable("Share of positive edges", ("time", "estimator"), function="later:positive_share")
VARIABLES["positive_share"] = RECORD
"""


@contextmanager
def without(name):
    """Within this, the driver is of a release that lacks the variable."""
    with patch.dict(VARIABLES):
        del VARIABLES[name]
        yield


@pytest.mark.parametrize("name", ["mcc", "replaced", "p_value", "interaction"])
def test_an_older_store_opens_whole_and_grows_to_the_bits_of_a_fresh_run(run, name):
    with without(name):
        run(STUDY)
    assert name not in sweep.open("store.zarr").load()
    assert Store.open("store.zarr").damage() == []
    assert sweep.replay("store.zarr", "measurement.noise=0.1", 1).differs_from_store == []

    run(STUDY, networks=7)
    run(STUDY, "fresh.zarr", networks=7)
    assert_same_bits("store.zarr", "fresh.zarr")
    assert Store.open("store.zarr").manifest == Store.open("fresh.zarr").manifest
    written = stamps("store.zarr")
    run(STUDY, networks=7)
    assert stamps("store.zarr") == written


def test_filling_in_changes_no_stored_result_and_goes_by_estimator(run):
    with without("mcc"):
        run(STUDY)
    # This stands for a result that other versions of the libraries gave.
    f1 = Store.open("store.zarr").stored_array("f1")
    for key, content in f1.encode({}, f1.read({}) / 2).items():
        Path("store.zarr", key).write_bytes(content)
    before = sweep.open("store.zarr").load()

    after = run(STUDY, estimators="spearman").load()
    xr.testing.assert_equal(after[list(before)], before)
    assert after.mcc.sel(estimator="spearman").notnull().any()
    assert after.mcc.sel(estimator="pearson").isnull().all()
    assert Store.open("store.zarr").damage() == []
    xr.testing.assert_equal(run(STUDY).mcc, run(STUDY, "fresh.zarr").mcc)


def test_filling_in_that_was_cut_short_carries_on_from_there(run):
    with without("auprc"):
        run(STUDY)
    assert Plan(load("study.toml"), Location.of("store.zarr")).networks == 10
    with patch("sweep.engine.run.record_filled"):
        run(STUDY, estimators="pearson")
    (block,) = Plan(load("study.toml"), Location.of("store.zarr")).blocks
    assert [list(job.methods) for job in block.jobs] == [[1], [1]]


def test_a_failure_holds_filling_back_only_if_it_is_on_a_stored_network(run, monkeypatch):
    def fussy(table):
        if len(table) == 31 or Path(off).exists():
            raise ValueError("not this one")
        return {"association": np.corrcoef(table.T), "edge": abs(np.corrcoef(table.T)) > 0.4}

    def unfilled_after_a_run():
        with pytest.raises(sweep.SweepError, match="not this one"):
            run("networks = 2\nestimators = ['fussy']\nvary.hosts.count = [30, 31]")
        return Store.open("store.zarr").manifest.contents.unfilled

    off = Path("off").resolve()
    monkeypatch.setattr(plugins, "_defined", {})
    sweep.estimator("fussy", "1")(fussy)
    with without("auprc"):
        unfilled_after_a_run()
    off.touch()
    assert unfilled_after_a_run() == {0: ("auprc",)}
    assert sweep.open("store.zarr").auprc.isnull().all()
    off.unlink()
    assert unfilled_after_a_run() == {}
    assert sweep.open("store.zarr").auprc[0].notnull().all()


def test_a_new_large_array_is_filled_in_only_where_detail_is_kept(run):
    with without("p_value"):
        run(STUDY, detail=0)
    assert Plan(load("study.toml", {"detail": 0}), Location.of("store.zarr")).tasks == 0


def test_a_store_with_a_variable_that_this_release_lacks_opens_but_does_not_grow(run):
    whole = run(STUDY).load()
    written = stamps("store.zarr")
    with without("mcc"):
        xr.testing.assert_identical(sweep.open("store.zarr").load(), whole)
        with pytest.raises(sweep.InputError, match=r"its variable mcc .* upgrade glv-sweep"):
            run(STUDY, networks=6)
    assert stamps("store.zarr") == written


def test_a_released_store_gains_a_new_score(write, monkeypatch):
    monkeypatch.setattr(plugins, "_defined", {})
    sweep.estimator("strong-pairs", "1")(runpy.run_path(KEPT / "users.py")["strong_pairs"])
    shutil.unpack_archive(KEPT / "format-1-users.tar.xz", "kept.zarr")
    before = sweep.open("kept.zarr").load()
    monkeypatch.setitem(VARIABLES, "positive_share", None)  # So that the test takes it out again.
    runpy.run_path(write(NEW_SCORE, "later.py"))
    xr.testing.assert_identical(sweep.open("kept.zarr").load(), before)
    assert Store.open("kept.zarr").damage() == []

    with (
        scheduler() as (_, address),
        worker(address, "--preload", "later"),
        Client(address, set_as_default=False) as client,
    ):
        grown, fresh = (
            sweep.run(KEPT / "users.toml", store, set={"networks": 4}, client=client).load()
            for store in ("kept.zarr", "fresh.zarr")
        )
    assert Store.open("kept.zarr").damage() == []
    xr.testing.assert_equal(grown[list(before)].sel(network=before.network), before)
    ours = grown.sel(estimator=fresh.estimator)
    xr.testing.assert_equal(ours.sel(network=3), fresh.sel(network=3))
    xr.testing.assert_equal(ours.positive_share, fresh.positive_share)
    edges = fresh.edge.sel(network=[0, 1])
    share = (edges > 0).sum(["species", "partner"]) / (edges != 0).sum(["species", "partner"])
    np.testing.assert_array_equal(ours.positive_share.sel(network=[0, 1]), share)
    # The outside program's networks cannot be computed again.
    assert grown.positive_share.sel(estimator="theirs").isnull().all()
