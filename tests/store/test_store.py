import json
import re
import shutil
import warnings
from functools import partial
from pathlib import Path

import hypothesis.strategies as st
import numpy as np
import pytest
import xarray as xr
import zarr
from hypothesis import given
from stores import assert_same_bits, chunks, stamps

import sweep
from sweep.catalog.variables import Home, variables
from sweep.engine.plan import Plan
from sweep.store.fence import Fence
from sweep.store.lease import Lease
from sweep.store.location import Location
from sweep.store.store import Store
from sweep.study.load import load

ROOT, DETAIL = (
    tuple(name for name, variable in variables(()).items() if variable.home is home)
    for home in (Home.ROOT, Home.DETAIL)
)

SMALL = (
    "networks = 20\ntimes = [20, 'equilibrium']\nhosts.count = 40\ninference.test = 'analytic'\n"
)
UNLIKE = SMALL + "[scenarios.base]\n[scenarios.big]\nhosts.count = 1500\ncommunity.species = 12\n"


def test_plain_xarray_reads_it_without_warnings(run):
    ours = run(UNLIKE, detail=5)
    with warnings.catch_warnings(action="error"):
        root = xr.open_zarr("store.zarr", consolidated=False).load()
        big = xr.open_zarr("store.zarr", group=f"detail/{ours.key.values[1]}", consolidated=False)
    assert set(root) == set(ROOT)
    assert set(big) == set(DETAIL)
    assert root.hosts_count.values.tolist() == [40, 1500]
    assert root.scenario.values.tolist() == ["base", "big"]
    assert big.abundance.shape == (5, 2, 1500, 12)
    for name in ROOT:
        np.testing.assert_array_equal(root[name], ours[name])
    for name in DETAIL:
        np.testing.assert_array_equal(big[name], ours[name][1, :5])
    for file in Path("store.zarr").rglob("zarr.json"):
        json.loads(file.read_text(), parse_constant=pytest.fail)
    assert root.attrs["study"]["times"] == [20, "equilibrium"]
    assert root.attrs["software"][0]["numpy"] == np.__version__
    assert root.status.flag_meanings == "not_run done does_not_apply no_network_found error"


def test_a_scenarios_group_has_its_label_and_coordinates_as_the_store_grows(run):
    def group(path=""):
        with warnings.catch_warnings(action="error"):
            return xr.open_zarr("store.zarr", group=f"detail/{key}{path}", consolidated=False)

    text = SMALL + "analyses = ['graph']\ndetail = 25\ncommunity.species = 4\n"
    text += "community.names = ['a', 'b', 'c', 'd']\n"
    key = run(text).key.item()
    assert group().scenario == "base"
    assert group().time.values.tolist() == [20, np.inf]
    assert group().species_name.values.tolist() == ["a", "b", "c", "d"]

    estimators = [{"name": "partial-pearson", "label": "renamed"}, "spearman"]
    ours = run(text + "[scenarios.named]", networks=30, estimators=estimators).sel(scenario="named")
    for theirs in (group(), group("/nodes")):
        assert theirs.scenario == "named"
        assert set(theirs.dims) <= set(theirs.coords)
        for name, values in theirs.items():
            same = ours[name].sel(network=theirs.network).drop_vars(["scenario", "key"])
            xr.testing.assert_equal(values, same)

    # A new label alone computes nothing, and still reaches the group.
    run(text + "[scenarios.last]", estimators=["partial-pearson"])
    assert group().scenario == "last"
    assert group().estimator.values.tolist() == ["partial-pearson", "spearman"]


def test_chunks_shaped_for_many_scenarios_hold_what_the_usual_ones_do(run):
    text = "detail = 0\nhosts.count = 20\ncommunity.species = 3\ninference.test = 'analytic'\n"
    levels = f"vary.inference.level = {[n / 200 for n in range(1, 71)]}"
    run(text + levels, networks=2)
    assert Store.open("store.zarr").array("status").chunks == (64, 1024, 1)
    grown = run(text + "vary.inference.level = [0.5]", networks=1100)  # Now past one chunk.
    usual = run(text + "vary.inference.level = [0.5]", "usual.zarr", networks=1100)
    assert Store.open("usual.zarr").array("status").chunks == (16, 4096, 1)
    for name in ROOT:
        np.testing.assert_array_equal(grown[name].sel(scenario=usual.scenario), usual[name])
    assert Store.open("store.zarr").damage() == []


def test_padding_and_networks_beyond_detail_are_nan(run):
    results = run(UNLIKE, detail=5)
    assert results.abundance.dims == ("scenario", "network", "time", "host", "species")
    base = results.sel(scenario="base").load()
    assert base.abundance[:5, :, :40, :10].notnull().all()
    assert base.abundance.count() == 5 * 2 * 40 * 10
    assert base.edge.count() == 5 * 2 * 10 * 10
    assert base.f1.count() == 20 * 2 * 4
    for where in [
        (1, slice(1, None, 3)),
        (slice(None), 4, 0, slice(None, None, -7)),
        ([1, 0], [3, 9]),
    ]:
        np.testing.assert_array_equal(results.abundance[where], results.abundance.compute()[where])


def test_no_detail_means_no_groups(run):
    assert run(SMALL, detail=0).abundance.isnull().all()
    assert [file.name for file in Path("store.zarr/detail").iterdir()] == ["zarr.json"]


def test_a_slice_reads_only_its_own_chunks_and_damage_is_never_data(run):
    results = run(UNLIKE, networks=70)
    wanted = results.abundance.sel(scenario="big", network=69)
    expected = wanted.values
    block = 69 // results.attrs["blocks"][1]
    assert block > 0
    for name, content in chunks("store.zarr").items():
        if name != f"detail/{results.key.values[1]}/abundance/c.{block}.0.0.0":
            Path("store.zarr", name).write_bytes(bytes([content[0] ^ 1]) + content[1:])
    np.testing.assert_array_equal(sweep.open("store.zarr").abundance[1, 69], expected)
    with pytest.raises(sweep.SweepError, match="f1 has a damaged chunk"):
        results.f1.load()


def test_running_again_touches_nothing(run):
    run(UNLIKE)
    before = stamps("store.zarr")
    run(UNLIKE)
    run(UNLIKE, networks=3)
    assert stamps("store.zarr") == before


def test_a_grown_store_has_the_bits_of_one_run_at_once(run):
    estimators = ["partial-pearson", "spearman"]
    run(SMALL)
    run(UNLIKE, networks=40)
    full_block = next(Path("store.zarr/detail").glob("*/abundance/c.1.*")).with_name("c.0.0.0.0")
    written = full_block.stat().st_mtime_ns
    run(UNLIKE, networks=30, estimators=estimators)
    run(UNLIKE, networks=75, estimators=estimators)
    assert full_block.stat().st_mtime_ns == written
    run(UNLIKE, "once.zarr", networks=75, estimators=estimators)
    assert_same_bits("store.zarr", "once.zarr")
    assert xr.open_zarr("store.zarr", consolidated=False).f1.shape == (2, 75, 2, 2, 4)


def test_a_smaller_study_deletes_nothing_and_what_is_not_run_is_nan(run):
    first = run(SMALL).load()
    results = run(SMALL + "[scenarios.other]\nhosts.count = 30", networks=5, estimators="pearson")
    assert results.scenario.values.tolist() == ["base", "other"]
    np.testing.assert_array_equal(results.f1[:1, :, :, :1], first.f1)
    assert results.status.sum("network").values.tolist() == [[20, 0], [0, 5]]
    assert (results.tp.notnull() == (results.status == 1)).all()
    assert (results.edge.notnull() == (results.status == 1)).all()


def test_a_scenario_is_its_settings_not_its_label_or_place(run, write):
    first = run(SMALL).load()
    grid = "title = 'New'\n" + SMALL + "[vary]\nhosts.count = [30, 40]"
    plan = Plan(load(write(grid)), Location.of("store.zarr"))
    assert [job.settings.hosts.count for block in plan.blocks for job in block.jobs] == [30]
    results = run(grid)
    assert results.title == "New"
    assert results.scenario.values.tolist() == ["hosts.count=40", "hosts.count=30"]
    np.testing.assert_array_equal(results.f1.sel(scenario="hosts.count=40"), first.f1[0])


def test_two_labels_for_the_same_settings_share_their_detail(run):
    run(SMALL)
    results = run(SMALL + "[scenarios.base]\n[scenarios.same]\nmeasurement.noise = 0.01")
    assert len(set(results.key.values)) == 1
    assert (results.status == 1).all()
    np.testing.assert_array_equal(results.f1[0], results.f1[1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed is 0 in the store, and 1 now"),
        ({"times": [20]}, r'times is \[20, "equilibrium"\] in the store'),
        ({"detail": 3}, "detail is unset in the store"),
        ({"hosts.count": 41}, "scenario base: hosts.count is 40 in the store, and 41 now"),
        ({"estimators": [{"name": "pearson", "label": "partial-pearson"}]}, "estimator partial-pe"),
    ],
)
def test_a_change_to_stored_results_is_refused(run, change, message):
    run(SMALL)
    before = stamps("store.zarr")
    with pytest.raises(sweep.InputError, match=f"(?s){message}.*another --store"):
        run(SMALL, **change)
    assert stamps("store.zarr") == before


@pytest.mark.parametrize("version", ["model", "format"])
def test_another_version_is_refused(run, version):
    run(SMALL)
    root = Path("store.zarr/zarr.json")
    root.write_text(re.sub(rf'("{version}_version": )\d', r"\g<1>9", root.read_text()))
    with pytest.raises(sweep.InputError, match=f"{version} version.* 9"):
        run(SMALL)


@pytest.mark.parametrize("kind", ["file", "folder", "hidden", "zarr"])
def test_a_path_that_holds_something_else_is_never_written_to(run, kind):
    place = Path("mine/data")
    place.parent.mkdir()
    if kind == "file":
        place.write_text("precious")
    elif kind == "zarr":
        xr.Dataset({"f1": ("x", [1.0])}).to_zarr(place, consolidated=False)
    else:
        place.mkdir()
        (place / ("notes.txt" if kind == "folder" else ".keep")).write_text("precious")
    before = stamps("mine")
    with pytest.raises(sweep.InputError, match="not a sweep store"):
        run(SMALL, place)
    assert stamps("mine") == before


def test_a_copy_opens_and_resumes(run):
    run(SMALL)
    shutil.copytree("store.zarr", "copy of it #1 100%.zarr")
    run(SMALL, networks=30)
    run(SMALL, "copy of it #1 100%.zarr", networks=30)
    assert_same_bits("store.zarr", "copy of it #1 100%.zarr")


@pytest.mark.parametrize("writes_done", [1, 4, 15, 30, 45])
def test_a_half_grown_store_opens_and_is_finished(run, monkeypatch, writes_done):
    run(SMALL)
    write, calls = Fence._rename_into_place, iter(range(99))

    def failing(*arguments):
        if next(calls) == writes_done:
            raise KeyboardInterrupt
        write(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Fence, "_rename_into_place", failing)
        with pytest.raises(KeyboardInterrupt):
            run(UNLIKE, networks=25)
    assert sweep.open("store.zarr").status.sum() == 20
    run(SMALL)
    assert xr.open_zarr("store.zarr", consolidated=False).f1.shape[:2] == (2, 25)
    run(UNLIKE, networks=25)
    run(UNLIKE, "once.zarr", networks=25)
    assert_same_bits("store.zarr", "once.zarr")


def test_status_is_made_first_and_filled_in_last(run, monkeypatch):
    order, write = [], Fence._rename_into_place
    monkeypatch.setattr(Fence, "_rename_into_place", lambda *a: (order.append(a[1]), write(*a)))
    run(SMALL)
    first, *results, last = (
        name for key in order if "/c." in key and (name := key.split("/")[0]) in ROOT
    )
    assert first == last == "status"
    assert sorted([*results, last]) == sorted(ROOT)


def test_a_smaller_study_never_shortens_a_chunk_that_it_shares(run):
    first = run(SMALL).load()
    results = run(
        SMALL + "[scenarios.base]\n[scenarios.same]\nmeasurement.noise = 0.01", networks=5
    )
    np.testing.assert_array_equal(results.abundance[0], first.abundance[0])


def test_a_second_run_is_refused(run):
    run(SMALL)
    with Lease(Location.of("store.zarr")), pytest.raises(sweep.InputError, match="another run"):
        run(SMALL, networks=21)
    assert run(SMALL, networks=21).sizes["network"] == 21


@pytest.mark.parametrize("opener", [sweep.open, partial(xr.open_zarr, consolidated=False)])
def test_a_users_export_is_not_taken_for_a_store(run, opener):
    run(SMALL)
    opener("store.zarr")[["f1"]].to_zarr("export.zarr", consolidated=False)
    before = stamps("export.zarr")
    for use in (sweep.open, partial(run, SMALL)):
        with pytest.raises(sweep.InputError, match="not a sweep store"):
            use("export.zarr")
    assert stamps("export.zarr") == before


@pytest.mark.parametrize("left", [["runs/store#1"], ["runs/store", "zarr.json#1"]])
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_run_killed_in_its_first_writes_is_no_obstacle(run, left):
    Path("store.zarr/runs").mkdir(parents=True)
    for name in left:
        Path("store.zarr", name).touch()
    run(SMALL)
    assert xr.open_zarr("store.zarr", consolidated=False).status.sum() == 20


@given(st.data())
def test_any_slice_reads_as_zarr_reads_it(stores, data):
    name = data.draw(st.sampled_from(["f1", "status", "auprc"]))
    ours = Store.open(stores["grid"]).array(name)
    forwards = (st.slices(n).filter(lambda part: (part.step or 1) > 0) for n in ours.shape)
    choices = (st.integers(-n, n - 1) | some for n, some in zip(ours.shape, forwards, strict=True))
    where = tuple(map(data.draw, choices))[: data.draw(st.integers(0, ours.ndim))]
    np.testing.assert_array_equal(
        ours[where], zarr.open_array(stores["grid"], path=name)[where], strict=True
    )
