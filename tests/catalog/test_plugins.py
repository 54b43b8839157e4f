"""Users' own estimators and topologies."""

import os
import re
import sys
import threading

import numpy as np
import pytest
from stores import assert_same_bits

import sweep
from sweep.catalog import plugins
from sweep.study.load import load

PACKAGE = """
import pathlib
import numpy as np
import sweep

pathlib.Path("imported").touch()

def strong(table, cut=0.3):
    r = np.corrcoef(table.T)
    return r * (abs(r) > cut)

@sweep.estimator("arrows", "2", directed=True)
def arrows(table):
    return np.triu(np.ones((table.shape[1],) * 2))

def line(species, arcs, generator):
    return np.eye(species, k=1) * (np.arange(species) <= arcs)
"""


def strong(table):
    r = np.corrcoef(table.T)
    return r * (abs(r) > 0.3)


@pytest.fixture(autouse=True)
def _forget(monkeypatch):
    monkeypatch.setattr(plugins, "_defined", {})


@pytest.fixture
def install(write, tmp_path, monkeypatch):
    """A package, laid out as pip does it, that the commands' processes can import."""

    def install(version="1.0"):
        write(PACKAGE, "site/mine.py")
        write(
            f"Metadata-Version: 2.1\nName: mine\nVersion: {version}", "site/mine.dist-info/METADATA"
        )
        points = "[sweep.estimators]\nstrong = mine:strong\narrows = mine:arrows\n"
        write(
            points + "[sweep.topologies]\nline = mine:line", "site/mine.dist-info/entry_points.txt"
        )
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), os.pathsep)

    return install


def test_a_package_adds_through_entry_points(install, write, command, monkeypatch):
    install()
    write(
        'networks = 4\nestimators = [{ name = "strong", cut = 0.2 }, "arrows"]\n'
        'community = { topology = "line", arcs_per_species = 0.5 }'
    )
    assert re.search(r"strong +From a package, version 1.0", command("list").stdout)
    command("new", "copy.toml", "--from", "study.toml")
    assert not os.path.exists("imported")  # noqa: PTH110
    command("run", "study.toml", "--workers", "1")

    # This process has no such package, and reads the store all the same.
    results = sweep.open("results/study.zarr").isel(scenario=0, time=0).load()
    assert "mine" not in sys.modules
    versions = {one["name"]: one["version"] for one in results.attrs["study"]["plugins"]}
    assert versions == {"strong": "1.0", "arrows": "2", "line": "1.0"}
    assert np.argwhere(results.interaction[0].to_numpy()).tolist() == [[n, n + 1] for n in range(5)]
    r = np.corrcoef(results.abundance[0].T) - np.eye(10)
    np.testing.assert_array_equal(results.edge[0, 0], np.sign(r) * (abs(r) > 0.2))
    assert (results.tp + results.fp).sel(estimator="arrows", rule="directed").mean() == 45
    with pytest.raises(sweep.InputError, match=r"needs the topology line at version 1\.0"):
        sweep.replay("results/study.zarr")

    wrong = command("plan", "study.toml", "--set", "estimators=[{name='strong', cat=1}]", status=2)
    assert "does not fit strong(table, cut=0.3)" in wrong.stderr
    install("1.1")
    refused = command("run", "study.toml", status=2).stderr
    assert 'the estimator strong: version is "1.0" in the store, and "1.1" now' in refused


def test_a_function_reaches_the_workers_and_gives_what_the_built_in_one_does(run):
    shift = 2  # A closure, in a file that workers cannot import.

    @sweep.estimator("mine", version="1")
    def mine(table):
        from scipy import stats

        r = np.corrcoef(table.T).clip(-0.999999, 0.999999)
        t = r * np.sqrt((len(table) - shift) / (1 - r**2))
        return {"association": r, "p_value": 2 * stats.t.sf(abs(t), len(table) - shift)}

    results = run("networks = 5\ninference.test = 'analytic'", estimators=["pearson", mine]).load()
    for name in ("edge", "f1", "auprc", "recovery"):
        np.testing.assert_allclose(*(results[name].sel(estimator=e) for e in ("pearson", "mine")))
    assert sweep.replay("store.zarr", network=3).differs_from_store == []
    plugins._defined.clear()
    again = sweep.replay("store.zarr", network=3)
    assert (again.status.values.tolist(), again.differs_from_store) == ([1, 0], [])


def test_random_ones_repeat_and_take_options(run):
    @sweep.estimator("dice", "1", signed=False, scale="absolute")
    def dice(table, generator, share=0.5):
        return np.outer(*[generator.random(table.shape[1]) < share] * 2)

    @sweep.topology("star", "1")
    def star(species, arcs, generator, centre=0):
        matrix = np.zeros((species, species), bool)
        matrix[generator.choice(np.delete(range(species), centre), arcs, False), centre] = True
        return matrix

    text = "networks = 3\nestimators = [{ name = 'dice', share = 0.9 }]\n[community]\n"
    text += "density = 0.05\ntopology = { name = 'star', centre = 3 }\n"
    results = run(text + "[vary]\nmeasurement.scale = ['absolute', 'relative']")
    run(text + "[vary]\nmeasurement.scale = ['absolute', 'relative']", "again.zarr")
    assert_same_bits("store.zarr", "again.zarr")
    assert results.status[:, 0, 0].values.tolist() == [1, 2]
    assert np.unique(np.nonzero(results.interaction.to_numpy())[-1]).tolist() == [3]


def test_a_failure_costs_only_that_estimator_that_network(run, command):
    text = "networks = 6\ntimes = [50, 'equilibrium']\nestimators = ['partial-pearson', 'frail']"

    def define(bad):
        @sweep.estimator("frail", "1")
        def frail(table):
            return strong(table) / (1 // (table[0, 0] not in bad))

    define([])
    whole = run(text, "whole.zarr")
    define(whole.abundance[0, [2, 4], 1, 0, 0].values.tolist())
    with pytest.raises(sweep.SweepError, match=r"2 estimate\(s\) failed"):
        run(text)
    results = sweep.open("store.zarr").isel(scenario=0)
    assert results.status.T.values.tolist() == [[1] * 6, [1, 1, 4, 1, 4, 1]]
    assert results.f1.where(results.status == 1).equals(results.f1)
    assert results.f1.equals(whole.f1[0].where(results.status == 1))
    report = command("status", "store.zarr").stdout
    assert "frail failed on 2 networks, first on 2, with ZeroDivisionError" in report
    with pytest.warns(RuntimeWarning, match="(?s)frail failed.*in frail"):
        assert sweep.replay("store.zarr", network=2).status.values.tolist() == [1, 4]
    define([])
    run(text)
    assert_same_bits("store.zarr", "whole.zarr")


def test_finished_results_stay_whatever_the_function_does_later(run):
    def define(estimate, place):
        sweep.estimator("mine", "1")(estimate)
        sweep.topology("row", "1")(lambda species, arcs, _: np.eye(species, k=place))

    text = "estimators = ['mine', 'pearson']\ncommunity = { topology = 'row', density = 0.1 }"
    define(strong, 1)
    first = run(text, networks=3).load()
    define(lambda table: sys.exit(3), 1)
    with pytest.raises(sweep.SweepError, match="mine failed on network 3, with SystemExit"):
        run(text, networks=4)
    define(lambda table: -strong(table), 1)
    last = run(text, networks=5).load()
    assert (last.status == 1).all()
    assert last.isel(network=slice(3)).equals(first)
    define(strong, -1)
    with pytest.raises(sweep.InputError, match="now gives other networks than those stored"):
        run(text, networks=6)
    assert sweep.open("store.zarr").isel(network=slice(5)).equals(last)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (np.ones((3, 3)), r"must be \(10, 10\)"),
        (np.tri(10), "directed=True"),
        ({"weights": np.eye(10)}, "a dict with association"),
        ({"association": np.eye(10), "p_value": np.full((10, 10), 2)}, "between 0 and 1"),
        (None, r"has the shape \(\)"),
    ],
)
def test_a_wrong_answer_is_named(run, answer, message):
    wrong = sweep.estimator("wrong", "1")(lambda table: answer)
    with pytest.raises(sweep.SweepError, match=message):
        run("networks = 1", estimators=[wrong])


def test_mistakes_in_defining_one(run, write):
    for arguments, message in [(("pearson", "1"), "built-in"), (("My One", "1"), "must be of a-z")]:
        with pytest.raises(sweep.InputError, match=message):
            sweep.estimator(*arguments)
    with pytest.raises(sweep.InputError, match=r"decorate it with @sweep\.estimator"):
        load(write(""), {"estimators": [len]})
    lock = threading.Lock()
    with pytest.raises(sweep.InputError, match="cannot be sent to workers"):
        run("", estimators=[sweep.estimator("locked", "1")(lambda table: lock)])
    short = sweep.topology("short", "1")(lambda species, arcs, generator: np.eye(species, k=1))
    with pytest.raises(sweep.SweepError, match="placed 9 arcs, and must place exactly 22"):
        run("networks = 1", **{"community.topology": short})
