"""Any input gives a sound result or a message. `--hypothesis-profile fuzz` tries far more."""

import gzip
import io
import json
import re
import resource
import shutil
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import HealthCheck, given, note, settings
from hypothesis import strategies as st

import sweep
from sweep.catalog.estimators import ESTIMATORS
from sweep.catalog.topologies import TOPOLOGIES
from sweep.catalog.variables import SCORES
from sweep.cli.overview import print_status, print_summary
from sweep.engine.blocks import Block
from sweep.engine.plan import Plan
from sweep.formats.tables.files import read_table
from sweep.pipeline.assess import assess
from sweep.pipeline.observe import observe
from sweep.pipeline.simulate import simulate
from sweep.store.location import Location
from sweep.study.files import shipped
from sweep.study.load import load
from sweep.study.overrides import parse_overrides
from sweep.study.settings import SETTINGS
from sweep.study.study import Study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
in_one_folder = settings(suppress_health_check=[*HealthCheck])
NUMBERS = (
    "0 1 2 3 -1 0.5 0.999999 5 30 1e-9 1e-30 1e-300 5e-324 1e3 1e9 1e15 -1e15 1e400 nan inf -0.0"
)
numbers = st.sampled_from(NUMBERS.split())
TOKENS = [*NUMBERS.split(), *"\"'[]{}=.,;#\t\n \\\x00é", "", "true", "[]", "{}", '""', "2027-01-02"]
TOKENS += ["base", "all", "mean", "pool", "extends", "values", "9" * 400, "NA", "Total", "1,5"]


@st.composite
def spoiled(draw, texts):
    """With a few words or marks replaced, dropped, doubled or taken from elsewhere in it."""
    parts = re.findall(r'"[^"\n]*"|[\w.-]+|\s+|.', draw(texts))
    places = [n for n, part in enumerate(parts) if part != " "]
    for _ in range(draw(st.integers(1, 3))):
        at, other = draw(st.sampled_from(places)), draw(st.sampled_from(places))
        parts[at] = draw(st.sampled_from([parts[other], parts[at] * 2]) | st.sampled_from(TOKENS))
    return "".join(parts)


@in_one_folder
@given(spoiled(st.sampled_from([re.sub("#.*", "", p.read_text()) for p in shipped().values()])))
def test_a_spoiled_study_loads_or_is_refused_by_name(text):
    Path("study.toml").write_text(text)
    try:
        study = load("study.toml")
    except sweep.InputError as error:
        assert "study.toml" in str(error) or "berry-widder" in str(error)
    else:
        assert Study.from_json(json.loads(json.dumps(study.to_json(), allow_nan=False))) == study


WORDS = [*TOPOLOGIES, "keep", "tied", "per-capacity", "per-partner", "normal", "counts", "relative"]
WORDS += ["analytic", "by", "bh-per-species", "none", "tested"]
distributions = st.builds(
    "{{ {} = [{}, {}]{} }}".format,
    st.sampled_from(["uniform", "normal", "lognormal", "beta", "bimodal"]),
    numbers,
    numbers,
    st.just("")
    | st.builds(", {} = [{}, {}]".format, st.sampled_from(["limits", "rescale"]), numbers, numbers),
)
spells = st.builds("{{ start = {}, duration = {} }}".format, numbers, numbers)
values = numbers | distributions | spells | st.sampled_from(WORDS) | st.text(max_size=5)
# These only make the work longer, which `sweep plan` tells.
LONG = ("hosts.count", "community.species", "inference.permutations", "inference.max_permutations")
assignments = st.tuples(st.sampled_from([key for key in SETTINGS if key not in LONG]), values)


@in_one_folder
@given(
    st.lists(assignments, min_size=40, max_size=40),
    st.sampled_from([*ESTIMATORS]),
    st.sampled_from([2, 3, 6]),
    st.sampled_from([1, 3, 9]),
    st.sampled_from(["0", "1e-9", "30", "equilibrium"]),
)
def test_any_settings_that_are_taken_give_sound_results(tried, estimator, species, hosts, time):
    Path("study.toml").touch()
    taken = [f"estimators={estimator}", f"times={time}", f"community.species={species}"]
    taken, study = [*taken, f"hosts.count={hosts}"], None
    for key, value in tried:
        with suppress(sweep.InputError):
            study = load("study.toml", parse_overrides([*taken, f"{key}={value}"]))
            taken.append(f"{key}={value}")
    if study:
        note(taken)
        own = study.scenarios[0].settings
        simulation = simulate(own, 0, range(1), study.times, ["graph", "keystones"])
        observed = observe(simulation, own)
        table = observed["abundance"]
        results, errors = assess(simulation, table, own, study.estimators[0], ["graph"])
        assert not errors
        assert not (simulation.state < 0).any()
        assert not np.isinf(table).any()
        assert np.isnan(table)[np.isnan(simulation.state)].all()
        counted = ~np.isnan(observed["left_out"])
        assert (np.isnan(table).any(axis=-1).sum(axis=-1) == observed["left_out"])[counted].all()
        for name in (*SCORES, "p_value"):
            assert not (abs(results[name]) > 1 + 1e-12).any()


def test_a_host_that_cannot_be_followed_is_refused_and_not_waited_for():
    rock_paper_scissors = [[0, 1, -1], [-1, 0, 1], [1, -1, 0]]  # A billion cycles a unit of time.
    with pytest.raises(sweep.InputError, match="limit of 1,666,666 steps"):
        sweep.integrate([1, 1, 1], [1e9] * 3, rock_paper_scissors, [5e8, 1e9, 1.2e9], [175])


COUNTS = np.random.default_rng(0).negative_binomial(1, 0.02, (9, 6))
FRAME = pd.DataFrame(COUNTS).add_prefix("OTU").rename("Sample{}".format).rename_axis("sample_id")
SAVED = [FRAME.to_csv(), FRAME.T.to_csv(sep="\t"), (FRAME / 7).to_csv(sep=";", decimal=",")]


@in_one_folder
@given(spoiled(st.sampled_from(SAVED)), st.sampled_from([None, *ESTIMATORS]))
def test_a_spoiled_table_gives_a_network_or_a_message(text, estimator):
    Path("table.csv").write_text(text)
    try:
        network = sweep.infer("table.csv", estimator, max_permutations=2000)
    except sweep.InputError as error:
        assert len(str(error).split()) > 5
    else:
        assert not ((network.p_value <= 0) | (network.p_value > 1)).any()
        assert not np.isinf(network.association).any()


@in_one_folder
@given(st.sampled_from(SAVED[:2]), st.integers(0, COUNTS.size - 1), st.sampled_from(TOKENS))
def test_one_spoiled_cell_never_changes_another(text, place, token):
    cell = [*re.finditer(r"(?<=[,\t])\d+", text)][place]
    Path("table.csv").write_text(text[: cell.start()] + token + text[cell.end() :])
    with suppress(sweep.InputError):
        table = read_table(Path("table.csv"))
        assert (table.samples, table.taxa) == ([*FRAME.index], [*FRAME])
        assert (table.values != COUNTS).sum() <= 1


def damaged(content, how, share):
    at = int(share * len(content))
    flipped = bytes(byte ^ 4 for byte in content[at : at + 1])
    return {
        "cut": content[:at],
        "flipped": content[:at] + flipped + content[at + 1 :],
        "zeroed": bytes(len(content)),
        "doubled": content * 2,
    }[how]


damages = st.sampled_from(["cut", "flipped", "zeroed", "doubled"])
shares = st.integers(0, 999).map(lambda n: n / 1000)


@pytest.fixture(scope="module")
def binary_tables(tmp_path_factory):
    import biom
    import h5py

    folder = tmp_path_factory.mktemp("tables")
    table = biom.Table(COUNTS.T, FRAME.columns, FRAME.index)
    with h5py.File(folder / "hdf5", "w") as file:
        table.to_hdf5(file, "a test")
    FRAME.to_excel(folder / "book.xlsx")
    files = [path.read_bytes() for path in sorted(folder.iterdir())]
    return [*files, table.to_json("a test").encode(), gzip.compress(SAVED[0].encode())]


@in_one_folder
@given(st.integers(0, 3), damages, shares)
def test_a_damaged_file_of_any_format_is_read_or_refused(binary_tables, kind, how, share):
    Path("table").write_bytes(damaged(binary_tables[kind], how, share))
    with suppress(sweep.InputError):
        table = read_table(Path("table"))
        assert kind in (1, 2) or (table.values == COUNTS).all()  # BIOM has no checksum.


@pytest.fixture(scope="module")
def sound(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    (folder / "study.toml").write_text("networks = 3\nvary.hosts.count = [20, 30]")
    results = sweep.run(folder / "study.toml", folder / "store", client=client, progress=False)
    return folder, results.load()


@settings(in_one_folder, max_examples=settings().max_examples // 5)
@given(st.data(), damages | st.just("deleted"), shares)
def test_a_damaged_store_gives_the_same_numbers_or_a_message(sound, client, data, how, share):
    folder, before = sound
    shutil.rmtree("store", ignore_errors=True)
    shutil.copytree(folder / "store", "store")
    files = st.sampled_from(sorted(path for path in Path("store").rglob("*") if path.is_file()))
    vital = st.sampled_from(["zarr.json", "runs/store", "runs/leases/1", "status/c.0.0.0"])
    file = data.draw(files | vital.map(Path("store").joinpath))
    file.unlink() if how == "deleted" else file.write_bytes(damaged(file.read_bytes(), how, share))
    for read in (print_summary, print_status):
        with suppress(sweep.SweepError):
            read("store", False)
    with suppress(sweep.SweepError):
        now = sweep.open("store").load()
        xr.testing.assert_equal(now.drop_vars("status"), before.drop_vars("status"))
        assert now.status.all() or (file.parent.name, how) == ("status", "deleted")  # Not run.
    if file.parent.name != "leases":  # A lease that cannot be read is watched for some seconds.
        with suppress(*[sweep.SweepError] * (str(file) in ("store/zarr.json", "store/runs/store"))):
            repaired = sweep.run(folder / "study.toml", "store", client=client, verify=True)
            xr.testing.assert_equal(repaired.load(), before)


def test_a_workbook_that_fails_its_checksum_is_refused(binary_tables):
    start = (
        zipfile.ZipFile(io.BytesIO(book := binary_tables[0]))
        .getinfo("xl/worksheets/sheet1.xml")
        .header_offset
    )
    for at in range(start + 60, start + 400):
        Path("table").write_bytes(damaged(book, "flipped", at / len(book)))
        with suppress(sweep.InputError):
            assert (read_table(Path("table")).values == COUNTS).all()


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


GRID = "".join(
    f"vary.hosts.{key}_sd = {[n / 1000 for n in range(1000)]}\n"
    for key in ("growth", "capacity", "initial")
)


@pytest.mark.parametrize("verb", ["plan", "run", "power"])
@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("hosts.count = 1_000_000_000", "1,000,000"),
        ("hosts.count = 1_000_000\ncommunity.species = 5000", "250,000,000"),
        ("networks = 1e9", "10,000,000"),
        (GRID, "100,000"),
        ('extends = "study.toml"', "loop"),
        ("title = " + "[" * 100_000, "not valid TOML"),
    ],
    ids=range(6),
)
def test_a_study_that_cannot_fit_is_refused_under_a_cap(write, verb, text, limit):
    line = [sys.executable, "-m", "sweep", verb, write(text)]
    done = subprocess.run(
        line, capture_output=True, text=True, preexec_fn=cap, env={"OMP_NUM_THREADS": "1"}
    )
    assert done.returncode == 2
    assert limit in done.stderr
    assert not Path("results").exists()


def test_a_study_of_ten_million_tasks_is_planned_without_making_them(write):
    study = load(write("networks = 10_000_000\nhosts.count = 100_000"))
    plan = Plan(study, Location.of("none"))
    with patch("sweep.engine.blocks.Block", wraps=Block) as made:
        assert (plan.tasks, plan.networks, made.call_count) == (10**7, 10**7, 1)


@pytest.mark.parametrize(
    ("key", "old", "new"), [("f1", b'"little"', b'"big"'), ("tp", b'"int32"', b'"int16"')]
)
def test_metadata_that_would_mislead_xarray_is_restored(run, command, key, old, new):
    run("networks = 2")
    sound = (file := Path("store.zarr", key, "zarr.json")).read_bytes()
    file.write_bytes(sound.replace(old, new))
    assert (
        f"{key}/zarr.json is corrupt"
        in command("status", "store.zarr", "--verify", status=1).stdout
    )
    command("run", "study.toml", "--store", "store.zarr", "--verify")
    assert file.read_bytes() == sound


def test_a_store_whose_mark_or_manifest_is_spoiled_says_which(run):
    run("networks = 2")
    Path("store.zarr/runs/store").unlink()
    with pytest.raises(sweep.InputError, match="has no file runs/store"):
        sweep.open("store.zarr")
    Path("store.zarr/runs/store").touch()
    assert sweep.open("store.zarr").f1.notnull().all()
    Path("store.zarr/zarr.json").write_text("{")
    with pytest.raises(sweep.SweepError, match=r"zarr\.json is damaged"):
        sweep.open("store.zarr")


def test_a_scenario_that_a_grown_study_left_behind_is_not_damage(run, command):
    run("networks = 2\nvary.hosts.count = [20, 30]")
    run("networks = 9\nestimators = ['spearman']\nvary.hosts.count = [20]")
    assert "No chunk is damaged" in command("status", "store.zarr", "--verify").stdout
