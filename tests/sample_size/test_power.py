"""`sweep power`, checked on fresh networks and on tables from known settings."""

import json
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stores import stamps

import sweep
from sweep.cli.power import answer_as_json, print_answer
from sweep.formats.tables.table import Table
from sweep.sample_size.curves import Curve, Targets
from sweep.sample_size.fitting import fit_study
from sweep.sample_size.search import Search
from sweep.store.location import Location
from sweep.study.load import load
from sweep.survey.choices import choose

STUDY = 'networks = 300\nestimators = ["partial-pearson", "pearson"]\ninference.test = "analytic"\n'


@pytest.fixture
def search(write, client):
    def search(text, targets, most=640):
        own = Search(write(text), Location.of("power.zarr"), {}, targets, "either")
        return answer_as_json(own.run(most, lambda _: nullcontext(client)), None)

    return search


def test_fresh_networks_reach_the_targets_at_the_number_given_and_not_far_below(search, run):
    results = search(STUDY, (0.2, 0.6))["results"]
    before = stamps("power.zarr")
    assert search(STUDY, (0.2, 0.6))["results"] == results
    assert {
        k: v for k, v in stamps("power.zarr").items() if k.name.startswith("c.")
    }.items() <= before.items()
    for one in results:
        assert one["low"] <= one["hosts"] <= one["high"] < 1.6 * one["low"]
        counts = [round(0.7 * one["low"]), one["hosts"], round(1.2 * one["high"])]
        text = f"seed = 99\ndetail = 0\n{STUDY}[vary]\nhosts.count = {counts}"
        fresh = run(text, f"{one['estimator']}.zarr", networks=1000).sel(
            estimator=one["estimator"], rule="either"
        )
        fewer, there, more = fresh.sensitivity.mean("network").to_numpy().ravel()
        assert fewer < 0.2 < more
        assert there == pytest.approx(0.2, abs=0.03)
        assert fresh.precision[1].mean() > 0.6
    assert sweep.plot("power.zarr").chart.panels[0].x.title == "Hosts sampled"


def test_where_no_number_will_do_it_gives_the_ceiling(search, capsys):
    text = 'networks = 40\nestimators = ["partial-pearson", "sparcc"]\n[vary]\nhosts.count = [50]\n'
    found = search(text + "measurement.noise = [0.01, 0.1]", (0.95, 0.9), most=100)
    one = found["results"][0]
    assert (one["scenario"], one["hosts"], one["own"]["hosts"]) == (
        "measurement.noise=0.01",
        None,
        50,
    )
    assert one["ceiling"]["sensitivity"]["sensitivity"] == one["curve"][-1]["sensitivity"]
    print_answer(found, as_json=False)
    said = capsys.readouterr().out
    assert "no number up to 100 reaches both. The ceilings are sensitivity 0." in said
    assert "it does not apply" in said


def test_the_interval_covers_a_known_crossing():
    hosts, covered = np.array([10, 20, 40, 48, 57, 68, 80, 160]), 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        scores = (
            0.5
            + 0.2 * np.log(hosts / 55)[:, None]
            + rng.normal(0, 0.15, 50)
            + rng.normal(0, 0.03, (8, 50))
        )
        low, high = Curve(
            hosts, scores, np.ones((8, 50)), np.zeros((8, 50)), Targets(0.5, 0.5)
        ).interval()
        covered += low <= 55 <= high
    assert 88 <= covered < 100


def test_a_narrow_window_between_rungs_is_looked_into():
    def curve(precision):
        scores = (
            np.array(values)[:, None].repeat(3, 1) for values in ([0.3, 0.6], precision, [0, 0])
        )
        return Curve(np.array([40, 90]), *scores, Targets(0.5, 0.7))

    assert (curve([0.9, 0.65]).next_hosts(), curve([0.6, 0.5]).next_hosts()) == (60, None)


KNOWN = """
extends = "berry-widder-standard"
networks = 1
[community]
species = 40
arcs_per_species = 0
capacity = {capacity}
[hosts]
count = 600
occupancy = {occupancy}
capacity_sd = 0.8
[measurement]
scale = "counts"
reads = {{ lognormal = [8, 0.6] }}
"""


def test_a_fit_finds_the_settings_that_made_the_table(run, write):
    rng = np.random.default_rng(0)
    capacity, occupancy = rng.lognormal(2, 1.3, 40).round(3), rng.uniform(0.15, 0.9, 40).round(3)
    counts = run(KNOWN.format(capacity=capacity.tolist(), occupancy=occupancy.tolist())).abundance
    counts = counts.to_numpy()[0, 0, 0].astype(float)
    table = Table("t.csv", "", [*map(str, range(600))], [f'a "{n}" b' for n in range(40)], counts)
    result = fit_study(table, choose(table, None, None, {}), None)
    study = load(write(result.text, "fitted.toml"))
    fitted = study.scenarios[0].settings
    assert (fitted.community.names, fitted.hosts.count) == (tuple(table.taxa), 600)
    assert np.abs(np.array(fitted.hosts.occupancy) - occupancy).mean() < 0.05
    assert np.corrcoef(np.log([fitted.community.capacity, capacity]))[0, 1] > 0.98
    assert fitted.hosts.capacity_sd == pytest.approx(0.8, abs=0.2)
    assert fitted.measurement.reads.parameters == pytest.approx((8, 0.6), abs=0.07)
    for real, simulated in result.comparison.values():
        assert simulated == pytest.approx(real, rel=0.08)


def test_the_command_fits_a_table_and_says_what_to_expect_of_it(command):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(3, 1, (30, 12))) * (rng.random((30, 12)) < 0.8)
    pd.DataFrame(counts).add_prefix("OTU").to_csv("mine.csv")
    line = (
        "power",
        "--like",
        "mine.csv",
        "--max-hosts",
        "20",
        "--set",
        "networks=4",
        "--workers",
        "1",
    )
    found = json.loads(command(*line, "--json").stdout)
    assert [one["scenario"] for one in found["results"]][-2:] == ["dense-strong", "no-arcs"]
    assert {one["own"]["hosts"] for one in found["results"]} == {30}
    assert found["results"][0]["curve"][-1]["hosts"] == 20
    stored = sweep.open("results/like-mine-power.zarr").sel(scenario="no-arcs, hosts.count=30")
    assert found["results"][-1]["own"]["false_edges"] == stored.fp.sel(rule="either").mean()

    said = command(*line).stdout
    for words in (
        "yours  simulated",
        "cannot tell how dense or strong",
        "your own number of samples",
    ):
        assert words in said
    Path("like-mine.toml").write_text("# Mine now")
    assert "exists, with another study" in command(*line, status=2).stderr
