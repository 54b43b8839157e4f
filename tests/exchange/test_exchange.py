"""`sweep export` and `sweep score`. tests/backends has the round trip through R."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from stores import chunks

import sweep
from sweep.exchange.export import export
from sweep.exchange.score import score
from sweep.formats.network_files import read_network

STUDY = """
networks = 6
detail = 2
times = [20.5, "equilibrium"]
estimators = ["pearson"]
analyses = ["graph"]
inference.test = "analytic"
hosts.count = 60

[scenarios.base]
[scenarios.same]
[scenarios."a/b"]
community = { species = 4, names = ["E. coli", "=2+2", "5-7N15", "Dorea sp"] }
[scenarios.hopeless]
community.capacity = [1e-4, 1, 1, 1, 1, 1, 1, 1, 1, 1]
"""
NAMES = ["E. coli", "5-7N15", "Dorea"]


def answer(folder="tables", into="out", only=lambda path: True, sign=1):
    """Pearson's test by SciPy, as an edge list in another order."""
    Path(into).mkdir(exist_ok=True)
    for path in filter(only, Path(folder).glob("*.tsv")):
        table = pd.read_csv(path, sep="\t", index_col=0).astype("f4").astype(float).iloc[:, ::-1]
        first, second = np.triu_indices(table.shape[1], 1)
        r, p = stats.pearsonr(table.to_numpy()[:, first], table.to_numpy()[:, second])
        edges = {"source": table.columns[first], "target": table.columns[second]}
        pd.DataFrame(edges | {"weight": sign * r, "p.value": p}).to_csv(
            Path(into, f"{path.stem}.csv")
        )


def add(name="scipy", folder="out", store="store.zarr", directed=False, threshold=None):
    return score(store, name, Path(folder), "1", directed, threshold)


def assert_as_built_in(store):
    results = sweep.open(store).load()
    for values in results.values():
        if "estimator" in values.dims:
            ours, theirs = (values.sel(estimator=e, drop=True) for e in ("pearson", "scipy"))
            xr.testing.assert_allclose(ours, theirs, rtol=1e-6)


def test_a_round_trip_gives_what_the_built_in_estimator_does(run, command, store):
    results = run(STUDY, store)
    assert "Wrote 24 table(s)" in command("export", store, "tables").stdout
    index = pd.read_csv("tables/index.csv").set_index(["scenario", "network", "time"])
    table = pd.read_csv(Path("tables", index.file["a/b", 5, "20.5"]), sep="\t", index_col=0)
    assert list(table) == ["E. coli", "'=2+2", "5-7N15", "Dorea sp"]
    np.testing.assert_array_equal(table.astype("f4"), sweep.replay(store, "a/b", 5).abundance[0])

    answer()
    done = command("score", store, "--estimator", "scipy", "--from", "out", "--version", "1.2")
    assert "scipy: 12 network(s) added, and 0 have no file" in done.stdout
    assert_as_built_in(store)
    assert "Complete" in command("status", store, "--verify").stdout
    assert sweep.replay(store, "base", 1).differs_from_store == []
    assert sweep.plot(store, "network", at={"estimator": "scipy"}).chart.panels
    assert run(STUDY, store, networks=7).status[0, 6].values.tolist() == [1, 0]
    assert results.attrs["study"]["plugins"] == []


def test_results_can_come_in_parts_but_never_change(run):
    run(STUDY)
    export("store.zarr", Path("tables"), [], [], None)
    answer(only=lambda path: "network1" in path.name or "network4" in path.name)
    assert (add().added, sweep.open("store.zarr").f1[0, :, 0, 1, 0].count()) == (4, 2)
    answer()
    assert (add().known, add().known, add().missing) == (4, 12, 0)
    assert_as_built_in("store.zarr")

    before = chunks("store.zarr")
    answer(sign=-1)
    with pytest.raises(sweep.InputError, match="already has scipy, which gave other results"):
        add()
    with pytest.raises(sweep.InputError, match="already has an estimator called pearson"):
        add("pearson")
    sorted(Path("out").iterdir())[-1].write_text("source,target\nsp1,sp77")
    with pytest.raises(sweep.InputError, match="line 2: 'sp77' is no species of this table"):
        add("other")
    assert chunks("store.zarr") == before


def test_results_for_another_store_or_with_no_selection_are_refused(run):
    run("networks = 2")
    run("networks = 2\nseed = 1", "other.zarr")
    export("store.zarr", Path("tables"), [], [], None)
    Path("out").mkdir()
    with pytest.raises(sweep.InputError, match="has no results"):
        add()
    for path in Path("tables").glob("*.tsv"):
        pd.read_csv(path, sep="\t", index_col=0).corr().to_csv(Path("out", path.name), sep="\t")
    with pytest.raises(sweep.InputError, match="is it another store's"):
        add(store="other.zarr")
    with pytest.raises(sweep.InputError, match="Every file links nearly every pair"):
        add()
    add(threshold=0.2)
    with pytest.raises(sweep.InputError, match=r"has threshold = 0\.2, and not 0\.3"):
        add(threshold=0.3)
    results = sweep.open("store.zarr").sel(estimator="scipy")
    assert ((results.edge != 0) == (abs(results.association) > 0.2)).all()
    with pytest.raises(sweep.InputError, match="within the store"):
        export("store.zarr", Path("store.zarr/tables"), [], [], None)


@pytest.mark.parametrize("form", ["list", "matrix", "unsigned"])
def test_the_truth_scores_one_when_read_with_its_directions(run, form):
    truth = run("networks = 1").interaction[0, 0].to_numpy()
    export("store.zarr", Path("tables"), ["base"], ["equilibrium"], 1)
    path = Path(shutil.copytree("tables", "out"), next(Path("tables").glob("*.tsv")).name)
    names = np.array([f"sp{n}" for n in range(10)])
    target, source = truth.nonzero()
    edges = pd.DataFrame({"from": names[source], "to": names[target], "weight": truth[truth != 0]})
    written = {"list": edges, "unsigned": edges[["from", "to"]]}
    written.get(form, pd.DataFrame(truth, names, names).iloc[::-1]).to_csv(path, sep="\t")
    if form != "unsigned":
        with pytest.raises(sweep.InputError, match="add --directed"):
            add()
    add(directed=True)
    assert (
        sweep.open("store.zarr").f1.sel(estimator="scipy", rule=["directed", "strongest"]).min()
        == 1
    )


@pytest.mark.parametrize(
    "text",
    [
        "source\ttarget\tweight\nE. coli\tDorea\t-0.5\nDorea\t5-7N15\t0.25\n",
        "from,to,weight,sign\nE. coli,Dorea,0.5,negative\nDorea,5-7N15,0.25,+\n",
        '"","from","to","rho"\n"1","E..coli","Dorea",-0.5\n"2","Dorea","X5.7N15",0.25\n',
        '"Var1" "Var2" "value"\n"1" "E. coli" "Dorea" -0.5\n"2" "Dorea" "5-7N15" 2.5e-01\n',
        "\ufeffMy edges;;\r\n\r\nSOURCE;Target;Weight\r\ne. coli;Dorea"
        ";-0,5\r\n;;\r\nDorea;5-7N15;0,25\r\n",
        "# made by hand, today\nsource,target,weight,\nE. coli, Dorea ,−0.5,\n"
        "Dorea,E. coli,-0.5,\nDorea,5-7N15,.25,\n",
        "E..coli\tX5.7N15\tDorea\nE..coli\t1\t0\t-0.5\nX5.7N15\t0\t1\t0.25\nDorea\t-0.5\t0.25\t1\n",
        "Dorea,E. coli,5-7N15\nNA,-0.5,0.25\nNA,NA,0\nNA,NA,NA\n",
    ],
)  # fmt: skip
def test_a_network_as_programs_and_people_save_it(write, text):
    found = read_network(write(text, "one.txt"), NAMES, False)
    assert found.matrices["association"].tolist() == [[0, 0, -0.5], [0, 0, 0.25], [-0.5, 0.25, 0]]
    assert found.is_signed


@pytest.mark.parametrize("text", ["", "source\ttarget\tweight\n", '"","from","to"\n', '""\n'])
def test_no_edges_is_a_result(write, text):
    assert not read_network(write(text, "one.txt"), NAMES, False).matrices["association"].any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "source,target,weight\nDorea,E. coli,high",
            "line 2: 'high' under 'weight' for 'Dorea' must be",
        ),
        ("source,target,strength\nDorea,E. coli,-1", "the column 'strength' is not known"),
        ("source,target,weight,prob\nDorea,E. coli,1,0.9", "the column 'prob' is not known"),
        ("source,target,weight,cor\nDorea,E. coli,1,-1", "'cor' is a second one"),
        ("source,target,p\nDorea,E. coli,3", "must lie between 0 and 1"),
        ("source,target,weight\nDorea,E. coli,1\nDorea,5-7N15", "line 3: it has 2 cells"),
        ("Dorea,E. coli,0.5\n", "must be an edge list whose header has source and target"),
        ("source;target;weight\nDorea;E. coli;0,5\nDorea;5-7N15;1.234", "with a comma"),
    ],
)
def test_a_mistake_is_named_with_its_place(write, text, message):
    with pytest.raises(sweep.InputError, match=message):
        read_network(write(text, "one.txt"), NAMES, False)


def test_a_network_that_only_one_of_two_labels_has_tried_is_marked_as_not_found(run):
    hopeless = "community.capacity = [1e-4, 1, 1, 1, 1, 1, 1, 1, 1, 1]\n"
    base = "hosts.count = 30\n[scenarios.base]\n"
    run(f"{base}[scenarios.a]\n{hopeless}[scenarios.b]\n{hopeless}", networks=1)
    run(f"{base}[scenarios.b]\n{hopeless}", networks=2)
    export("store.zarr", Path("tables"), [], [], None)
    answer()
    add()
    status = sweep.open("store.zarr").load().status.sel(estimator="scipy")
    assert status.sel(scenario=["a", "b"]).values.tolist() == [[3, 0], [3, 3]]
