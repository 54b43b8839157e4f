"""Chunks that are sound, but of another age than `status`, as in a backup taken during a run."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from stores import chunks

import sweep
from sweep.catalog.variables import VARIABLES, Status
from sweep.exchange.export import export
from sweep.exchange.score import score
from sweep.plotting.source import Source
from sweep.store.array import StoredArray, one
from sweep.store.location import Location
from sweep.store.store import Store

KEPT = Path(__file__).parents[1] / "kept"
RESULTS = [name for name in VARIABLES if name != "status"]
SMALL = """
hosts.count = 30
inference.test = "analytic"
vary.measurement.noise = [0.01, 0.1]
"""
EVERY_VARIABLE = """
times = [20, "equilibrium"]
analyses = ["keystones"]
estimators = ["pearson", { name = "neighbourhood", subsamples = 3, penalties = 4 }]
inference = { test = "analytic", correction = "none", level = 0.5 }
community.species = 6
hosts.count = 30
"""
RIGHT_GAPS = """
networks = 4
times = [0, 5, "equilibrium"]
analyses = ["keystones"]
estimators = ["partial-spearman", "mutual-information", "neighbourhood"]
community.species = 4
hosts.count = 12
inference.permutations = 19

[scenarios.no-edges]
inference.level = 1e-12
[scenarios.no-arcs]
community.density = 0
[scenarios.window]
dynamics.sampling_window = 4
[scenarios.one-host]
hosts.count = 1
[scenarios.never-found]
community = { density = 1, strength = { uniform = [50, 60] } }
[scenarios.never-found-nor-applies]
community = { density = 1, strength = { uniform = [50, 60] } }
hosts.count = 2
[scenarios.nothing-to-test]
hosts.occupancy = 0.05
dynamics.on_extinction = "keep"
inference.min_prevalence = 1
"""


def damage(store):
    return Store.open(store).damage()


def put_back(store, old, names):
    """Overwrite these variables' chunks with their old selves, and give the keys that changed."""
    location, now = Location.of(store), chunks(store)
    keys = {key for key in old if Path(key).parent.name in names and old[key] != now[key]}
    assert keys
    for key in keys:
        location.request(lambda objects, key=key: objects.put(key, old[key]))
    return keys


def repair(client, store, study="study.toml", **overrides):
    return sweep.run(study, store, set=overrides, client=client, verify=True, progress=False)


@pytest.fixture(scope="module")
def grown(client, tmp_path_factory):
    """A folder with a study and its store of five networks, and the store's chunks at two."""
    folder = tmp_path_factory.mktemp("grown")
    (folder / "study.toml").write_text(EVERY_VARIABLE)
    paths = folder / "study.toml", folder / "store.zarr"
    sweep.run(*paths, set={"networks": 2}, client=client, progress=False)
    old = chunks(paths[1])
    sweep.run(*paths, set={"networks": 5}, client=client, progress=False)
    return folder, old


@pytest.mark.parametrize("name", RESULTS)
def test_an_old_chunk_of_any_one_variable_is_noticed_and_repaired(grown, client, name):
    folder, old = grown
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    keys = put_back("store.zarr", old, [name])
    with pytest.raises(sweep.SweepError, match=rf"{name} has a damaged.*older than.*--verify"):
        sweep.open("store.zarr")[name].compute()
    assert {chunk.key for chunk in damage("store.zarr")} >= keys
    repair(client, "store.zarr", networks=1)
    assert chunks("store.zarr") == chunks(folder / "store.zarr")


def test_old_chunks_of_all_variables_do_not_excuse_each_other(grown):
    folder, old = grown
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    keys = put_back("store.zarr", old, RESULTS)
    assert {chunk.key for chunk in damage("store.zarr")} >= keys
    results = sweep.open("store.zarr")
    for name in RESULTS:
        with pytest.raises(sweep.SweepError, match="older than"):
            results[name][:, 4].compute()


def test_every_reader_notices_and_the_repair_gives_a_fresh_run(run, command, client, store):
    run(SMALL, store, networks=20)
    old = chunks(store)
    run(SMALL, store, networks=60)
    keys = put_back(store, old, RESULTS)

    lines = command("status", store, "--verify", status=1).stdout.splitlines()
    assert {line.partition(" is older than `status`")[0] for line in lines} == {
        f"{store}/{key}" for key in keys
    }
    assert "older than `status`" in command("summary", store, status=1).stderr
    for read in (
        lambda: sweep.summarize(sweep.open(store)).f1.compute(),
        lambda: Source(store).read(["f1"], [1], {"rule": ["either"]}),
        lambda: Source(store).network(1, 40, ["abundance"], {}),
        lambda: export(store, Path("tables"), [], [], None),
    ):
        with pytest.raises(sweep.SweepError, match="older than `status`"):
            read()

    repair(client, store, networks=20)
    run(SMALL, "fresh.zarr", networks=60)
    assert chunks(store) == chunks("fresh.zarr")


def test_gaps_that_a_run_leaves_are_not_taken_for_damage(run):
    results = run(RIGHT_GAPS).load()
    assert damage("store.zarr") == []

    def has_gap(name, scenario):
        values = results[name].sel(scenario=scenario)
        within = {*values.dims} - {"network", "time", "estimator"}
        is_done = results.status.sel(scenario=scenario) == Status.DONE.value
        return (values.isnull().all(within) & is_done).any()

    assert all(has_gap(name, "no-edges") for name in ("precision", "mcc", "recovery", "p_value"))
    assert all(has_gap(name, "no-arcs") for name in ("f1", "sensitivity", "auprc"))
    assert all(has_gap(name, "window") for name in ("tp", "left_out", "abundance", "edge"))
    assert all(has_gap(name, "nothing-to-test") for name in ("association", "host_similarity"))
    assert (results.status.sel(scenario="never-found") == Status.NO_NETWORK_FOUND.value).all()
    for scenario in ("one-host", "never-found-nor-applies"):
        assert (results.status.sel(scenario=scenario) == Status.DOES_NOT_APPLY.value).all()
    assert results.interaction.sel(scenario="never-found-nor-applies").isnull().all()
    # A part of a cell may be empty where the whole is not.
    assert sweep.open("store.zarr").association.isel(species=0, partner=0).isnull().all()


def test_results_that_arrive_during_a_read_are_not_taken_for_damage(run, monkeypatch):
    run(SMALL, networks=2, estimators=["pearson", "spearman"])
    results = run(SMALL, networks=4, estimators="pearson")
    decode, runs = StoredArray.decode, [lambda: run(SMALL, networks=4, estimators="spearman")]

    def decode_after_a_run(*arguments):
        if runs:
            runs.pop()()
        return decode(*arguments)

    monkeypatch.setattr(StoredArray, "decode", decode_after_a_run)
    late = results.tp.sel(estimator="spearman", network=3)
    assert late.compute(scheduler="synchronous").isnull().all()
    assert late.notnull().all()


def test_a_repair_keeps_the_outside_results_that_an_old_chunk_holds(run, client):
    run(SMALL, networks=3, times=[20, 30])
    export("store.zarr", Path("tables"), [], ["20"], None)
    Path("out").mkdir()

    def add(pattern):
        for table in Path("tables").glob(pattern):
            Path("out", f"{table.stem}.csv").write_text("source,target,weight\nsp0,sp1,1\n")
        score("store.zarr", "theirs", Path("out"), "1", False, None)
        return chunks("store.zarr")

    old, whole = add("*network0*.tsv"), add("*.tsv")
    assert damage("store.zarr") == []  # Though there are no files for the second time.
    put_back("store.zarr", old, ["tp", "edge"])
    status = repair(client, "store.zarr", networks=3, times=[20, 30]).status
    assert status.sel(estimator="theirs").values.tolist() == [[1, 4, 4]] * 2
    assert add("*.tsv") == whole


def test_outside_results_do_not_stand_for_a_simulation_that_is_not_stored(run):
    both = "hosts.count = 30\n[scenarios.base]\n[scenarios.same]"
    run("hosts.count = 30", networks=2)
    run(both, networks=1)
    export("store.zarr", Path("tables"), [], [], None)
    Path("out").mkdir()
    for table in Path("tables").glob("*.tsv"):
        Path("out", f"{table.stem}.csv").write_text("source,target,weight\nsp0,sp1,1\n")
    score("store.zarr", "theirs", Path("out"), "1", False, None)
    assert damage("store.zarr") == []
    assert run(both, networks=2).attempts.notnull().all()


def test_a_store_of_the_released_version_is_checked_and_repaired(client):
    shutil.unpack_archive(KEPT / "format-1-model-1.tar.xz", "store.zarr")
    store, before = Store.open("store.zarr"), sweep.open("store.zarr")[["tp", "edge"]].load()
    column = before.estimator.values.tolist().index("pearson")
    for array in (store.stored_array("tp"), store.detail(0).array("edge")):
        # This is the chunk as it was when the store had one network.
        region = {"network": one(0), "estimator": one(column)}
        for key, content in array.encode(region, array.as_stored(array.read(region))).items():
            Path("store.zarr", key).write_bytes(content)
        with pytest.raises(sweep.SweepError, match="older than"):
            sweep.open("store.zarr")[array.name].compute()
    after = repair(client, "store.zarr", KEPT / "study.toml", estimators="pearson")
    xr.testing.assert_equal(after[["tp", "edge"]], before)


def test_results_that_an_old_manifest_does_not_describe_never_take_new_labels(run):
    base = "networks = 3\nhosts.count = 30\ninference.test = 'analytic'\n[scenarios.base]\n"
    for store in ("store.zarr", "fresh.zarr"):
        run(base, store)
    old = Path("store.zarr/zarr.json").read_bytes()
    run(base + "[scenarios.lost]\nhosts.count = 40", estimators=["partial-pearson", "spearman"])
    Path("store.zarr/zarr.json").write_bytes(old)

    other = base.replace("[scenarios.base]\n", "[scenarios.other]\nhosts.count = 50")
    ours, fresh = (run(other, s, estimators="pearson") for s in ("store.zarr", "fresh.zarr"))
    xr.testing.assert_equal(ours, fresh)
    assert np.array_equal(ours.status.sum("network"), [[3, 0], [0, 3]])
