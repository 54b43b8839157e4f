import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sweep
from sweep.study.load import load


def test_list(command):
    names = [line.split()[0] for line in command("list").stdout.splitlines()]
    assert {"pinto-base", "partial-pearson", "pearson", "spearman", "random"} <= set(names)


def test_new_writes_the_defaults_and_never_overwrites(command, write):
    command("new", "mine.toml")
    assert load("mine.toml").scenarios == load(write("")).scenarios
    text = Path("mine.toml").read_text()
    assert (
        "choose another name"
        in command("new", "mine.toml", "--from", "pinto-base", status=2).stderr
    )
    assert Path("mine.toml").read_text() == text
    settings, _, examples = text.partition("# [scenarios.exact]")
    uncommented = "\n".join(line.removeprefix("#") for line in examples.splitlines())
    assert len(load(write(f"{settings}[scenarios.exact]{uncommented}")).scenarios) == 12


def test_new_copies_a_study_that_still_works_where_it_lands(command, write):
    write("seed = 3", "kin/parent.toml")
    write("extends = 'parent.toml'\n# A note", "kin/child.toml")
    for source in ("pinto-base", "kin/child.toml"):
        copy = f"elsewhere/{Path(source).stem}.toml"
        command("new", copy, "--from", source)
        assert load(copy) == load(source)
        assert "# " in Path(copy).read_text()


def test_plan_estimates_and_writes_nothing(command, run):
    words = command("plan", "pinto-base", "--set", "networks=256").stdout
    assert list(Path().iterdir()) == []
    for expected in ("networks = 256", "script", "2 tasks, 512 networks", "CPU time", "Memory per"):
        assert expected in words
    run(Path(sweep.study.files.find("pinto-base")).read_text(), networks=256)
    stored = sum(file.stat().st_size for file in Path("store.zarr").rglob("c.*"))
    assert float(words.split()[-2]) * 1e6 == pytest.approx(stored, rel=0.25)
    resumed = command("plan", "pinto-base", "--set", "networks=300", "--store", "store.zarr").stdout
    assert "2 tasks, 88 networks" in resumed


def test_run_prints_results_to_stdout_and_progress_to_stderr(command, write):
    write("", "other.toml")
    done = command("run", "pinto-b*", "other", "--set", "networks=4")
    assert "pinto-base: 8 of 8 networks" in done.stderr
    assert "\x1b" not in done.stderr
    mean = (
        sweep.open("results/pinto-base.zarr").f1.sel(scenario="script", rule="either")[:, 1].mean()
    )
    row = next(
        line for line in done.stdout.splitlines() if line.split()[:2] == ["script", "equilibrium"]
    )
    assert row.split()[3:6] == ["either", "4", f"{float(mean):.3f}"]
    assert sweep.open("results/other.zarr").status.sum() == 4


def test_summary_as_csv(command, run):
    results = run("networks = 9\ntimes = [5, inf]\n[vary]\nhosts.count = [30, 50]").load()
    table = pd.read_csv(io.StringIO(command("summary", "store.zarr", "--csv").stdout))
    assert " ".join(table).startswith("scenario hosts_count time estimator rule n f1 f1_se f1_me")
    assert {"auprc_median", "mcc_se", "pooled_precision", "empty", "redrawn"} <= set(table)
    assert set(table.time) == {5, np.inf}
    np.testing.assert_allclose(table.f1, results.f1.mean("network").values.ravel())
    each = pd.read_csv(
        io.StringIO(command("summary", "store.zarr", "--per-network", "--csv").stdout)
    )
    np.testing.assert_allclose(each.f1, results.f1.values.ravel())
    np.testing.assert_array_equal(each.tn, results.tn.values.ravel())
    assert (
        len(command("summary", "store.zarr", "--per-network").stdout.splitlines()) == len(each) + 1
    )


def test_labels_stay_text(command, run):
    run("title = \"[red]A\\u001b[2J\"\nnetworks = 2\n[scenarios.'=1+1']")
    assert command("summary", "store.zarr", "--csv").stdout.splitlines()[1].startswith("'=1+1,")
    assert command("status", "store.zarr").stdout.startswith("[red]A [2J\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "pinto-bse"], "did you mean pinto-base?"),
        (["run", "pinto-base", "--set", "hosts.cuont=3"], "did you mean hosts.count?"),
        (["run", "pinto-base", "--set", "networks"], "must be KEY=VALUE"),
        (["run", "pinto-base", "--workers", "0"], "--workers"),
        (["run", "pinto-base", "--store", "ftp://bucket/a.zarr"], "must start with s3://"),
        (["summary", "nowhere.zarr"], "There is no store"),
        (["status", "."], "There is no store"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(command, arguments, message):
    done = command(*arguments, status=2)
    assert message in done.stderr
    assert (done.stdout, list(Path().iterdir())) == ("", [])
