"""Stores that earlier versions wrote. Run as a script, this file adds that of this version."""

import runpy
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import sweep
from sweep.catalog import plugins
from sweep.catalog.estimators import ESTIMATORS
from sweep.catalog.models import MODELS
from sweep.catalog.topologies import TOPOLOGIES
from sweep.catalog.variables import VARIABLES
from sweep.study.load import load
from sweep.versions import FORMAT_VERSION, MODEL_VERSION

KEPT = Path(__file__).parents[1] / "kept"
# The sum grows with any of these versions, and with each new estimator, model and variable.
PARTS = sum(part.version for part in [*ESTIMATORS.values(), *MODELS.values()]) + len(VARIABLES)
CURRENT = KEPT / f"format-{FORMAT_VERSION}-model-{MODEL_VERSION}-parts-{PARTS}.tar.xz"
FIRST = KEPT / "format-1-model-1.tar.xz"
USERS = KEPT / "format-1-users.tar.xz"  # Made by users.py, under release 0.1.0.
CHANGED = ["normalised-spearman", "steady-state"]  # Since the first.


def unpacked(archive, folder="kept.zarr"):
    shutil.unpack_archive(archive, folder)
    return folder


def opened_whole(store):
    """Open a store, and check each of its arrays against what plain xarray reads."""
    ours = sweep.open(store).load()
    root, seen = xr.open_zarr(store, consolidated=False), set()
    for name, theirs in root.variables.items():
        np.testing.assert_array_equal(ours[name], theirs, name)
    for row, key in enumerate(root.key.values):
        for group in (f"detail/{key}", f"detail/{key}/nodes"):
            for name, theirs in xr.open_zarr(store, group=group, consolidated=False).items():
                np.testing.assert_array_equal(ours[name][row][*map(slice, theirs.shape)], theirs)
                seen.add(name)
    assert seen | set(root) == set(ours)
    return ours


@pytest.mark.parametrize(
    "archive", sorted({*KEPT.glob("*model*.xz"), CURRENT}), ids=lambda path: path.name
)
def test_a_kept_store_opens_whole(archive, command):
    ours = opened_whole(store := unpacked(archive))
    assert [name for name in ours if ours[name].isnull().all()] == []
    assert ours.species_name.sel(scenario="base")[2] == "É. coli"
    assert len(sweep.claims(ours)) == 2
    assert len(sweep.plot(store, "all").table) == 6
    assert "No chunk is damaged.\nComplete." in command("status", store, "--verify").stdout


def test_a_released_store_with_users_results_opens_replays_and_grows(client, command, monkeypatch):
    before = opened_whole(store := unpacked(USERS))
    assert before.estimator.values.tolist() == ["pearson", "strong-pairs", "theirs"]
    assert (before.status == 1).all()
    assert (before.tp + before.fp).sel(estimator="theirs", rule="either").isin(1).all()
    assert "No chunk is damaged.\nComplete." in command("status", store, "--verify").stdout

    users = runpy.run_path(KEPT / "users.py")
    monkeypatch.setattr(plugins, "_defined", {})
    sweep.estimator("strong-pairs", version="1")(users["strong_pairs"])
    with warnings.catch_warnings(action="ignore"):  # Another processor may give other last bits.
        replayed = sweep.replay(store, "measurement.noise=0.1", 1)
    for name in ("abundance", "association", "f1", "inferred_nodes", "keystoneness"):
        ours, stored = (
            values.isel(estimator=[0, 1], missing_dims="ignore")
            for values in (replayed[name], before[name][1, 1])
        )
        np.testing.assert_allclose(ours, stored, 1e-3, 1e-5, err_msg=name)

    for path in (store, "fresh.zarr"):
        sweep.run(KEPT / "users.toml", path, set={"networks": 5}, client=client)
        users["add_outside_scores"](path)
    grown, fresh = opened_whole(store), opened_whole("fresh.zarr")
    assert grown.format_version == FORMAT_VERSION
    xr.testing.assert_equal(grown.sel(network=before.network), before)
    xr.testing.assert_equal(grown.sel(network=[3, 4]), fresh.sel(network=[3, 4]))
    group = xr.open_zarr(store, group=f"detail/{grown.key.values[1]}", consolidated=False)
    assert group.scenario == "measurement.noise=0.1"
    assert group.estimator.values.tolist() == grown.estimator.values.tolist()
    assert "No chunk is damaged.\nComplete." in command("status", store, "--verify").stdout


def test_results_change_only_with_a_version(client):
    """If this fails and the change is meant, raise a version and keep a new store."""
    now = sweep.run(KEPT / "study.toml", "now.zarr", client=client, progress=False).load()
    first = sweep.open(unpacked(FIRST, "first.zarr")).drop_sel(estimator=CHANGED)
    for before in (sweep.open(unpacked(CURRENT)).load(), first.load()):
        same = now.sel(estimator=before.estimator)
        for name in before:  # Another kind of processor agrees only to the solver's tolerance.
            np.testing.assert_allclose(same[name], before[name], 1e-3, 1e-5, err_msg=name)


def test_a_store_with_a_changed_estimator_grows_in_all_but_that(client):
    before = sweep.open(store := unpacked(FIRST)).load()

    def grown(estimators):
        changes = {"networks": 4, "estimators": estimators}
        return sweep.run(KEPT / "study.toml", store, set=changes, client=client, verify=True).load()

    with pytest.raises(sweep.InputError, match="version of estimator steady-state is 1 in the"):
        grown(["pearson", "steady-state"])
    after = grown(["pearson", {"name": "steady-state", "label": "new"}])
    assert after.status.sel(estimator=["pearson", "new"]).isin([1, 2]).all()
    assert (after.status.sel(estimator=CHANGED, network=3) == 0).all()
    old = after.sel(estimator=before.estimator, network=before.network)
    xr.testing.assert_equal(old.f1, before.f1)
    # A chunk that is filled up is computed again, perhaps with other versions of the libraries.
    xr.testing.assert_allclose(old.p_value, before.p_value, rtol=1e-9, atol=0)
    with pytest.raises(sweep.InputError, match="version of estimator steady-state is 1 in the"):
        grown(["steady-state"])

    replayed = sweep.replay(store, "base", infer=True)
    assert replayed.f1.sel(estimator=CHANGED).isnull().all()
    assert replayed.f1.sel(estimator=["pearson", "new"]).notnull().all()


def test_a_released_store_with_no_changed_estimator_is_recorded_as_before(run):
    run('networks = 1\nestimators = ["pearson", "steady-state"]')
    stored = xr.open_zarr("store.zarr", consolidated=False).attrs["study"]["estimators"]
    assert stored[0] == {"name": "pearson", "label": "pearson"}
    assert stored[1]["estimator_version"] == ESTIMATORS["steady-state"].version


def test_a_kept_store_grows(client):
    before = sweep.open(store := unpacked(CURRENT)).load()
    grown = sweep.run(KEPT / "study.toml", store, set={"networks": 4}, client=client)
    assert grown.status.isin([1, 2]).all()
    xr.testing.assert_allclose(grown.f1[:, :3], before.f1)


def test_the_kept_study_has_a_little_of_everything():
    study, stored = load(KEPT / "study.toml"), sweep.open(unpacked(CURRENT))
    assert len(study.estimators) == 16 <= len(ESTIMATORS)
    assert len({s.settings.community.topology.name for s in study.scenarios} & {*TOPOLOGIES}) == 6
    assert [name for name in VARIABLES if stored[name].isnull().all()] == []


if __name__ == "__main__":
    assert not CURRENT.exists(), "A kept store is never replaced; raise a version first"
    with tempfile.TemporaryDirectory() as folder:
        sweep.run(KEPT / "study.toml", folder)
        shutil.make_archive(str(CURRENT).removesuffix(".tar.xz"), "xztar", folder)
